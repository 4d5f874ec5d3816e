// Times the calls and waits of all threads of a PE, each into a log of its own.
#pragma once

#include "diagnostics/profile/log.hpp"
#include "progress/progress.hpp"

#include <pthread.h>

namespace isoshmem::profile {

class Recorder {
public:
    /// The process has one, made with the arguments of the first call. It is never destroyed, so a profile
    /// goes on across finalize and init, and threads may end at any time.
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

    /// A thread's call, and its hold on its log.
    struct Counting {
        std::unique_lock<SpinLock> lock;
        Log& log;
        FinishedCall& call;
    };

    /// Nothing unless the calling thread is in a call that counts.
    std::optional<Counting> counting();

    /// When the first init was, since the Unix epoch.
    Nanoseconds began() const { return began_; }

    /// All that has been recorded, with the places of the call sites looked up.
    PeProfile snapshot();

    /// A thread's log. It passes to another when the thread ends, so their number is that of the threads
    /// that have lived at one time.
    struct Lane {
        Lane(int n_pes, EventBudget* budget) : log(n_pes, budget) {}

        SpinLock lock; ///< contended only by snapshot
        std::atomic<bool> is_taken = true;
        Log log;
    };

private:
    Recorder(int n_pes, std::optional<std::int64_t> most_events);

    Lane& take_lane();

    /// Steady, but counted from the Unix epoch, so that the PEs of different hosts share a timeline.
    Nanoseconds now() const;

    int n_pes_;
    std::optional<EventBudget> budget_;
    Clock::duration epoch_offset_;
    Nanoseconds began_;
    pthread_key_t lane_key_{};
    std::atomic<bool> recording_ = false;

    std::mutex mutex_;
    std::deque<Lane> lanes_;
    Nanoseconds resumed_ = 0;
    Nanoseconds recorded_ = 0;
};

} // namespace isoshmem::profile
