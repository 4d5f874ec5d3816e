#include "runtime/departure.hpp"

#include "collectives/collectives.hpp"
#include "diagnostics/diagnostics.hpp"
#include "diagnostics/profiler.hpp"

#include <condition_variable>
#include <thread>

namespace isoshmem {

using namespace std::chrono_literals;

namespace {

constexpr auto sampling_interval = 400ms;
constexpr int samples_before_notice = 25;

[[noreturn]] void blame_for_leaving(int pe, std::string_view others) {
    set_reporting_pe(pe);
    current_call = {"exit"};
    abort_job(fmt::format(
        "this PE left with status 0 and without shmem_finalize, while {}. Let every PE run to the "
        "end, or call shmem_global_exit.",
        others));
}

/// Samples the other PEs' statuses, from a thread of its own, for as long as it lives.
class LeaversWatch {
public:
    LeaversWatch(Context& context, bool gives_notice)
        : context_(context), me_(context.terms().layout.my_pe()), gives_notice_(gives_notice),
          thread_([this](const std::stop_token& stop) { run(stop); }) {}

private:
    void run(const std::stop_token& stop) noexcept {
        std::mutex mutex;
        std::condition_variable_any never_notified;
        std::unique_lock lock(mutex);
        std::vector<PeStatus> before;
        for (int sample = 1;
             !never_notified.wait_for(lock, stop, sampling_interval, [&] { return stop.stop_requested(); });
             ++sample) {
            if (a_lower_pe_has_left()) {
                return;
            }
            std::vector<PeStatus> now(static_cast<std::size_t>(context_.pes().size()));
            for (int pe = 0; PeStatus & status : now) {
                status = status_of(pe++);
            }
            if (!before.empty()) {
                judge(before, now);
            }
            before = std::move(now);
            if (sample == samples_before_notice && gives_notice_) {
                report("this PE is exiting without shmem_finalize, and waits for the others. If they are "
                       "polling for something from it, the job will not end.");
            }
        }
    }

    PeStatus status_of(int pe) {
        PeStatus status{};
        get(context_, &status, {Segment::control, offsetof(ControlSegment, status)}, sizeof status, pe,
            Mode::blocking);
        status.routine.back() = '\0';
        return status;
    }

    // One watcher is enough. Looking downwards, all leavers together read each status once.
    bool a_lower_pe_has_left() {
        for (int pe = me_ - 1; pe >= 0; --pe) {
            if (status_of(pe).has_left != 0) {
                return true;
            }
        }
        return false;
    }

    void judge(const std::vector<PeStatus>& before, const std::vector<PeStatus>& now) const {
        std::optional<std::size_t> blocked;
        bool all_blocked = true;
        for (std::size_t pe = 0; pe < now.size(); ++pe) {
            const PeStatus& status = now[pe];
            if (status.has_left != 0) {
                continue;
            }
            const bool stuck =
                status.wait != 0 && status.wait == before[pe].wait && status.looks != before[pe].looks;
            if (stuck && status.needs_every_pe != 0) {
                blame_for_leaving(me_, fmt::format("PE {} needs it in {}", pe, status.routine.data()));
            }
            blocked = stuck && !blocked ? pe : blocked;
            all_blocked = all_blocked && stuck;
        }
        if (all_blocked && blocked) {
            blame_for_leaving(me_, fmt::format("all remaining PEs are waiting, PE {} in {}", *blocked,
                                               now[*blocked].routine.data()));
        }
    }

    Context& context_;
    int me_;
    bool gives_notice_;
    std::jthread thread_;
};

/// The lowest PE that is exiting, and the lowest that called finalize; n_pes for none.
struct Attendance {
    int exiting;
    int finalizing;

    static Attendance merged(Attendance left, Attendance right) {
        return {std::min(left.exiting, right.exiting), std::min(left.finalizing, right.finalizing)};
    }
};

} // namespace

void depart(Runtime& runtime, Departure departure) {
    runtime.quiet_all();
    runtime.device_heap().close_mates_heaps();
    Group& everyone = runtime.last_meeting();
    std::optional<LeaversWatch> watch;
    if (departure != Departure::finalize) {
        runtime.waiting().announce_leaving();
        if (everyone.size() > 1) {
            watch.emplace(runtime.default_context(), departure == Departure::exit);
        }
    }
    const int me = everyone.rank();
    const int none = everyone.size();
    const Attendance attendance = reduce_value(
        everyone, Signature::Kind::finalize,
        Attendance{departure == Departure::exit ? me : none, departure == Departure::finalize ? me : none});
    watch.reset();
    if (attendance.exiting != none && attendance.finalizing != none) {
        blame_for_leaving(attendance.exiting,
                          fmt::format("PE {} needs it in shmem_finalize", attendance.finalizing));
    }
    if (Diagnostics* const diagnostics = Diagnostics::instance()) {
        diagnostics->stop_seeking_deadlocks();
    }
    if (Profiler* const profiler = Profiler::instance()) {
        profiler->finish(everyone);
    }
    if (runtime.job().network) {
        runtime.job().network->close();
    }
}

} // namespace isoshmem
