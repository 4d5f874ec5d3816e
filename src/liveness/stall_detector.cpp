#include "liveness/stall_detector.hpp"

#include "base/pe_groups.hpp"
#include "rma/operations.hpp"

#include <fmt/ranges.h>

#include <csignal>
#include <set>

namespace isoshmem {
namespace {

constexpr std::chrono::milliseconds sampling_interval{400};
constexpr Location status_location{Segment::control, 0};
static_assert(sizeof(WaitStatus) <= Mailbox::offset);

// More than heartbeats and samples of the status explain: the PE is not stuck but moving data.
constexpr std::uint64_t heavy_traffic = 64;

// A PE that polls less often than this is taken to be working in between.
constexpr std::uint64_t least_polls_per_interval = 16;

void publish(std::uint64_t& field, std::uint64_t value) {
    std::atomic_ref(field).store(value, std::memory_order_relaxed);
}

template <std::size_t size>
void publish(std::array<char, size>& field, std::string_view text) {
    field.at(text.copy(field.data(), size - 1)) = '\0';
}

} // namespace

void blame_for_leaving(int pe, std::string_view others) {
    set_reporting_pe(pe);
    current_call = {"exit"};
    abort_job(fmt::format(
        "this PE left with status 0 and without shmem_finalize, while {}. Let every PE run to the "
        "end, or call shmem_global_exit.",
        others));
}

StallDetector::StallDetector(Context& context, std::set<pid_t> foreign_threads)
    : context_(context), foreign_threads_(std::move(foreign_threads)),
      status_(*reinterpret_cast<WaitStatus*>(context.segments().local(status_location))) {
    context.progress().long_wait_observer = this;
}

StallDetector::~StallDetector() {
    stop();
    context_.progress().long_wait_observer = nullptr;
}

void StallDetector::note_leaving(bool warns) {
    const std::scoped_lock lock(mutex_);
    publish(status_.has_left, 1);
    samples_to_warning_ = warns ? int(std::chrono::seconds(10) / sampling_interval) : 0;
    start_sampling();
}

void StallDetector::note_poll(std::string (*describe)()) {
    const Clock::time_point now = Clock::now();
    const std::scoped_lock lock(mutex_);
    if (polls_in_interval_++ == 0) {
        interval_start_ = now;
    }
    if (status_.polling != 0) {
        publish(status_.polls, status_.polls + 1);
    }
    if (now - interval_start_ < sampling_interval) {
        return;
    }
    interval_start_ = now;
    if (polls_in_interval_.exchange(1) < least_polls_per_interval) {
        publish(status_.polling, 0);
    } else if (status_.polling == 0) {
        publish(status_.description, describe());
        publish(status_.polling, ++waits_);
        if (context_.layout().my_pe() == 0) {
            start_sampling();
        }
    }
}

void StallDetector::note_change() {
    if (polls_in_interval_ != 0) {
        const std::scoped_lock lock(mutex_);
        polls_in_interval_ = 0;
        publish(status_.polling, 0);
    }
}

void StallDetector::note_wait() {
    const std::optional<std::string> description = describe_wait();
    const std::scoped_lock lock(mutex_);
    if (description && status_.blocked == 0) {
        publish(status_.description, *description);
        publish(status_.waiting, ++waits_);
        if (context_.layout().my_pe() == 0) {
            start_sampling();
        }
    }
}

void StallDetector::note_end_of_wait() {
    publish(status_.waiting, 0);
}

void StallDetector::stop() {
    std::unique_lock lock(mutex_);
    stopped_ = true;
    const std::unique_ptr<PeriodicThread> joined_on_return = std::move(sampler_);
    lock.unlock();
}

void StallDetector::still_waiting(Awaited awaited, std::uint64_t calls, std::uint64_t traffic) {
    check_next_local_peer(calls);
    if (awaited == Awaited::transfer) {
        return;
    }
    // While it reads debug information, this thread counts as one that can act.
    const std::optional<std::string> description = calls == 1 && describe_wait ? describe_wait() : "";
    const std::scoped_lock lock(mutex_);
    if (calls == 1 && description) {
        blocked_threads_.emplace(this_thread_id(), *description);
    }
    const auto number_wait = [&](std::uint64_t& field) {
        if (field == 0 || traffic >= heavy_traffic) {
            publish(status_.routine, current_call.routine != nullptr ? current_call.routine : "");
            publish(field, ++waits_);
        }
    };
    publish(status_.polls, status_.polls + 1);
    if (awaited == Awaited::every_pe) {
        number_wait(status_.collective);
    }
    // One thread speaks for all. The others poll as often as it does, and withdraw what it says if they wake.
    if (blocked_threads_.empty() || blocked_threads_.begin()->first != this_thread_id()) {
        return;
    }
    if (stopped_ || other_threads_can_act() || (holds_operations && holds_operations())) {
        return withdraw();
    }
    if (has_drained()) {
        std::multiset<std::string_view> waits;
        for (const auto& [thread, text] : blocked_threads_) {
            waits.insert(text);
        }
        if (status_.blocked == 0) {
            publish(status_.description, fmt::format("{}", fmt::join(waits, "; another thread ")));
        }
        publish(status_.may_be_woken, describe_wait && may_be_woken_from_outside() ? 1 : 0);
        number_wait(status_.blocked);
        if (describe_wait && context_.layout().my_pe() == 0) {
            start_sampling();
        }
    }
}

void StallDetector::long_wait_ended(Awaited awaited) {
    if (awaited != Awaited::transfer) {
        const std::scoped_lock lock(mutex_);
        blocked_threads_.erase(this_thread_id());
        publish(status_.collective, 0);
        withdraw();
    }
}

void StallDetector::withdraw() {
    publish(status_.blocked, 0);
    drain_is_current_ = false;
}

// For launchers that let the survivors run on. A second check, a second later, rules out a peer that has just
// ended this very wait and exited.
void StallDetector::check_next_local_peer(std::uint64_t calls) const {
    constexpr std::uint64_t calls_per_check = 16;
    thread_local bool was_missing = false;
    was_missing = was_missing && calls != 1;
    const int pe = context_.layout().next_local_pe();
    if (calls % calls_per_check == 0 && pe != context_.layout().my_pe() &&
        kill(context_.transport().memory.files_of(pe)[Segment::heap].process, 0) != 0 && errno == ESRCH &&
        std::exchange(was_missing, true)) {
        abort_job(fmt::format("PE {} has ended without shmem_finalize. Look for its error.", pe));
    }
}

// Whatever the thread level, another thread may store to what this one waits for. One that is parked may
// still be woken by a signal handler or another process, so only the checker discounts those.
bool StallDetector::other_threads_can_act() const {
    const std::set<pid_t> threads = thread_ids();
    return threads.empty() || std::ranges::any_of(threads, [&](pid_t thread) {
               return !blocked_threads_.contains(thread) && !foreign_threads_.contains(thread) &&
                      !thread_name(thread).starts_with(thread_name_prefix) &&
                      !(describe_wait && is_parked(thread));
           });
}

bool StallDetector::has_drained() {
    Routes& routes = context_.routes();
    if (drain_.is_done() && !std::exchange(drain_is_current_, true)) {
        if (routes.network) {
            Channel& service = routes.network->service();
            service.for_each_link([&](Link& link) { service.confirm(link, true); });
        }
        drain_ = routes.flush_all();
    }
    if (!drain_is_current_ || !drain_.is_done()) {
        return false;
    }
    Mailbox& mailbox = Mailbox::of(context_.segments(), context_.layout().my_pe());
    if (!mailbox.has_served_first(mailbox.tickets_taken())) {
        publish(status_.blocked, 0);
        return false;
    }
    return true;
}

void StallDetector::start_sampling() {
    if (!sampler_ && !stopped_) {
        sampler_ = std::make_unique<PeriodicThread>("stalls", sampling_interval, [this] { sample(); });
    }
}

WaitStatus StallDetector::status_of(int pe) {
    WaitStatus status{};
    get(context_, {pe, status_location, reinterpret_cast<std::byte*>(&status), sizeof status},
        Mode::blocking);
    status.routine.back() = status.description.back() = '\0';
    return status;
}

void StallDetector::sample() {
    const int me = context_.layout().my_pe();
    const WaitStatus mine = status_of(me);
    const bool has_left = mine.has_left != 0;
    // A wait that has only just begun is no reason to disturb the others.
    if (std::exchange(sampled_wait_, mine.waiting) != mine.waiting && !has_left && mine.blocked == 0) {
        evidence_ = {};
        return;
    }
    // One sampler is enough. Searching downwards, all PEs that have left together read each status once.
    for (int pe = me - 1; pe >= 0; --pe) {
        if (status_of(pe).has_left != 0) {
            return;
        }
    }
    std::vector<WaitStatus> statuses;
    for (int pe = 0; pe < context_.layout().n_pes(); ++pe) {
        // A PE that has not left is only after a deadlock, which one running PE rules out.
        if (const WaitStatus& status = statuses.emplace_back(status_of(pe));
            !has_left &&
            ((status.blocked == 0 && status.polling == 0 && status.waiting == 0) || status.has_left != 0)) {
            evidence_ = {};
            return;
        }
    }
    if (const std::optional<Stall> stall = evidence_.add(std::move(statuses))) {
        const char* const routine = evidence_.last_sample()[stall->pe].routine.data();
        if (stall->kind == Stall::Kind::leaver_is_needed) {
            blame_for_leaving(me, fmt::format("PE {} needs it in {}", stall->pe, routine));
        }
        if (stall->kind == Stall::Kind::all_others_blocked) {
            blame_for_leaving(me,
                              fmt::format("all remaining PEs are waiting, PE {} in {}", stall->pe, routine));
        }
        std::vector<std::string> descriptions;
        for (const WaitStatus& status : evidence_.last_sample()) {
            descriptions.emplace_back(status.description.data());
        }
        if (stall->kind == Stall::Kind::deadlock) {
            Launcher::abort(1, "isoshmem: deadlock: every PE is waiting, and nothing is in flight." +
                                   group_alike(descriptions));
        }
        std::fputs(
            fmt::format(
                "isoshmem: warning: possible deadlock: {}. The job goes on.{}\n",
                stall->kind == Stall::Kind::only_polling
                    ? "for seconds every PE has been polling or waiting, and none has sent anything"
                    : "every PE is waiting, and only a signal handler or a child process could end that",
                group_alike(descriptions))
                .c_str(),
            stderr);
    }
    if (samples_to_warning_ > 0 && samples_to_warning_.fetch_sub(1) == 1) {
        report("this PE is exiting without shmem_finalize, and waits for the others. If they are "
               "polling for something from it, the job will not end.");
    }
}

} // namespace isoshmem
