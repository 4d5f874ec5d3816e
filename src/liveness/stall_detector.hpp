// Finds waits that can never end: because a PE has left, has died, or (under the checker) because all are
// waiting.
//
// Each PE keeps its WaitStatus up to date during long waits. A thread samples all statuses on the lowest PE
// that is exiting without finalize, and under the checker on PE 0 from its first wait or long poll.
#pragma once

#include "base/thread.hpp"
#include "context/context.hpp"
#include "liveness/wait_status.hpp"

#include <set>

namespace isoshmem {

class StallDetector final : LongWaitObserver {
public:
    /// `context` is the default one. `foreign_threads` are those of PMIx and the fabric.
    StallDetector(Context& context, std::set<pid_t> foreign_threads);
    StallDetector(const StallDetector&) = delete;
    StallDetector& operator=(const StallDetector&) = delete;
    ~StallDetector();

    /// The checker sets this. It says what the calling thread waits for, or nothing if that wait is sure to
    /// end.
    std::function<std::optional<std::string>()> describe_wait;

    /// Late delivery sets this. It says whether any operations have been put off.
    std::function<bool()> holds_operations;

    /// The checker calls these: the first for a call that only looks, and the second for one that may change
    /// what a PE sees. `describe` says where the calling thread polls.
    void note_poll(std::string (*describe)());
    void note_change();

    /// And these, around each wait for other PEs. One that serves a polling peer never counts as blocked.
    void note_wait();
    void note_end_of_wait();

    /// For a PE that exits without finalize. With `warns`, it says so if the others go on for long.
    void note_leaving(bool warns);

    /// Afterwards it starts no traffic, whichever threads are still waiting. The peers must still be serving.
    void stop();

private:
    void still_waiting(Awaited awaited, std::uint64_t calls, std::uint64_t traffic) override;
    void long_wait_ended(Awaited awaited) override;
    void check_next_local_peer(std::uint64_t calls) const;
    bool other_threads_can_act() const;
    bool has_drained();
    void withdraw();
    void start_sampling();
    void sample();
    WaitStatus status_of(int pe);

    Context& context_;
    std::set<pid_t> foreign_threads_;
    WaitStatus& status_;

    std::mutex mutex_;
    bool stopped_ = false;
    std::map<pid_t, std::string> blocked_threads_; ///< with what they wait for
    std::uint64_t waits_ = 0;
    Flush drain_;
    bool drain_is_current_ = false; ///< it began after the last thread had stopped

    Clock::time_point interval_start_;
    std::atomic<std::uint64_t> polls_in_interval_ = 0; ///< 0 after a change

    // The sampling thread's.
    StallEvidence evidence_;
    std::uint64_t sampled_wait_ = 0;
    std::atomic<int> samples_to_warning_ = 0;
    std::unique_ptr<PeriodicThread> sampler_;
};

/// Ends the job in the name of a PE that has left. `others` says what the other PEs are doing.
[[noreturn]] void blame_for_leaving(int pe, std::string_view others);

} // namespace isoshmem
