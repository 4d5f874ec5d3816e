// Times the calls and waits of all threads of a PE, each into a log of its own.
#pragma once

#include "base/biased_lock.hpp"
#include "diagnostics/call_site_cache.hpp"
#include "diagnostics/profile/log.hpp"
#include "progress/progress.hpp"

#include <pthread.h>

namespace isoshmem::profile {

/// What one step of the profiler's costs. Reading the clock around it each time would double that, so this
/// follows the median of a sample.
struct StepCost {
    Nanoseconds time = 0;

    void add_sample(Nanoseconds sample) { time = time + (sample > time ? 1 : 0) - (sample < time ? 1 : 0); }
};

class Recorder {
public:
    /// A thread's log. It passes to another when the thread ends, so their number is that of the threads
    /// that have lived at one time.
    struct Lane {
        Lane(int n_pes, EventBudget* budget) : log(n_pes, budget) {}

        BiasedLock lock; ///< for the log, and contended only by snapshot
        std::atomic<bool> is_taken = true;
        Log log;
        CallSiteCache sites;
        std::uint64_t calls = 0;
        std::uint64_t bytes_under_way = 0; ///< since the last wait
        StepCost entering;
        StepCost counting;
        StepCost leaving;

        /// The memory that a site last used on a PE.
        struct LastUse {
            std::uint64_t changes = 0; ///< of MemoryNames
            int pe = 0;
            Segment segment{};
            std::uint64_t begin = 0;
            std::uint64_t end = 0;
            Cell* volumes = nullptr;
        };
        std::array<LastUse, 256> last_uses;

        FinishedCall call; ///< its start is 0 while it is not timed
        Log::Entry* entry = nullptr;
        bool is_sample = false;
        Nanoseconds own_work_in_call = 0;
    };

    /// The process has one for each size of job, which only init may ask for. It is never destroyed, so a
    /// profile goes on across finalize and init, and threads may end at any time.
    static Recorder& instance(int n_pes, std::optional<std::int64_t> most_events);

    /// A call counts as a whole if it begins while this is on. It starts off.
    void set_recording(bool on);

    /// For a forked child, where the holder of a lock may not exist.
    void abandon() { recording_ = false; }

    // These are about the calling thread. Calls and waits may nest, and only the outermost count.
    void enter_call();
    void leave_call();
    void wait_began(Awaited awaited);
    void wait_ended();

    /// Leaves the calling thread's current call out.
    void ignore_call();

    /// A thread's hold on its log and its call. It is false unless the thread is in a call that counts.
    class Counting {
    public:
        Counting(const Recorder& recorder, std::uint64_t bytes);
        Counting(const Counting&) = delete;
        Counting& operator=(const Counting&) = delete;
        ~Counting();

        explicit operator bool() const { return lane_ != nullptr; }
        Log& log() const { return lane_->log; }
        FinishedCall& call() const { return lane_->call; }

        /// Where operations at a place are counted. `look_up` gives its NamedRange.
        Cell& volumes_at(int pe, Location at, const auto& look_up) const {
            Lane::LastUse& last = lane_->last_uses[(lane_->entry->index * 37 + static_cast<unsigned>(pe)) %
                                                   lane_->last_uses.size()];
            if (const std::uint64_t changes = MemoryNames::changes.load(std::memory_order_relaxed);
                last.changes != changes || last.pe != pe || last.segment != at.segment ||
                at.offset < last.begin || at.offset >= last.end) {
                const NamedRange range = look_up();
                last = {changes, pe, at.segment, range.begin, range.end, &lane_->log.volumes_of(range.name)};
            }
            return *last.volumes;
        }

    private:
        const Recorder& recorder_;
        Lane* lane_;
        Nanoseconds start_ = 0;
    };

    /// When the first init was, since the Unix epoch.
    Nanoseconds began() const { return began_; }

    /// All that has been recorded, with the places of the call sites looked up.
    PeProfile snapshot();

private:
    Recorder(int n_pes, std::optional<std::int64_t> most_events);

    Lane& take_lane();

    /// Steady, but counted from the Unix epoch, so that the PEs of different hosts share a timeline.
    Nanoseconds now() const;

    /// Sets the time of the lane's call, and returns how much of the profiler's own work fell within it.
    Nanoseconds end_timing(Lane& lane) const;

    /// The time since `start`, without that of reading the clock.
    Nanoseconds since(Nanoseconds start) const;

    int n_pes_;
    std::optional<EventBudget> budget_;
    Clock::duration epoch_offset_;
    Nanoseconds began_;
    Nanoseconds clock_cost_ = UINT64_MAX;
    pthread_key_t lane_key_{};
    std::atomic<bool> recording_ = false;

    std::mutex mutex_;
    std::deque<Lane> lanes_;
    Nanoseconds resumed_ = 0;
    Nanoseconds recorded_ = 0;
};

} // namespace isoshmem::profile
