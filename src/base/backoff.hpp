// How a thread passes the time until its next poll: it spins, then yields, then sleeps.
#pragma once

#include <sched.h>

#include <atomic>
#include <chrono>
#include <cstdint>

namespace isoshmem {

using Clock = std::chrono::steady_clock;

inline void cpu_relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/// Takes the cache line away from other cores. GCC's built-in does so only for a -march that has the
/// instruction.
inline void prefetch_for_writing(const std::byte* address) {
#if defined(__x86_64__)
    __asm__ volatile("prefetchw %0" : : "m"(*address));
#else
    __builtin_prefetch(address, 1);
#endif
}

class Backoff {
public:
    /// Whether a poll is a load, or takes a system call.
    enum class PollCost { quick, slow };

    /// On an oversubscribed core the awaited thread may need this very core, so spinning is skipped.
    explicit Backoff(bool oversubscribed, PollCost cost = PollCost::slow)
        : oversubscribed_(oversubscribed),
          polls_(cost == PollCost::quick && !oversubscribed ? 0 : eager_polls) {}

    void pause() {
        if (++polls_ <= eager_polls) {
            return;
        }
        if (polls_ % polls_per_clock_reading == 0 || asleep()) {
            read_clock();
        }
        if (phase_ != Phase::spin || oversubscribed_) {
            give_way();
        } else {
            cpu_relax();
        }
    }

    /// Something happened, so more is likely to happen soon.
    void restart() { *this = Backoff(oversubscribed_); }

    bool asleep() const { return phase_ == Phase::sleep; }

private:
    enum class Phase { spin, yield, sleep };
    static constexpr unsigned polls_per_clock_reading = 64;

    /// A pause instruction, or reading the clock, takes a good part of a cache line's trip between cores.
    static constexpr unsigned eager_polls = 256;

    void read_clock();
    void give_way() const;

    bool oversubscribed_;
    std::uint64_t polls_;
    Phase phase_ = Phase::spin;
    Clock::time_point start_;
    Clock::duration waited_{};
};

/// A lock for short sections that are rarely contended: one atomic instruction to take, a store to release.
class SpinLock {
public:
    // The acquire pairs with the release in unlock.
    bool try_lock() { return !held_.exchange(true, std::memory_order_acquire); }

    void lock() {
        while (!try_lock()) {
            wait_until_free();
        }
    }

    void unlock() { held_.store(false, std::memory_order_release); }

private:
    void wait_until_free() const;

    std::atomic<bool> held_ = false;
};

} // namespace isoshmem
