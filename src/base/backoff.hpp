// How a thread passes the time until its next look: it spins, then yields, then sleeps.
#pragma once

#include <sched.h>

#include <atomic>
#include <chrono>

namespace isoshmem {

using Clock = std::chrono::steady_clock;

inline void cpu_relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

class Backoff {
public:
    /// On a crowded core the awaited thread may need this very core, so spinning is skipped.
    explicit Backoff(bool crowded) : crowded_(crowded) {}

    void pause() {
        if (++looks_ % looks_per_clock_reading == 0 || asleep()) {
            read_clock();
        }
        if (phase_ == Phase::spin && !crowded_) {
            cpu_relax();
        } else {
            give_way();
        }
    }

    /// Something happened, so more is likely to happen soon.
    void restart() { *this = Backoff(crowded_); }

    bool asleep() const { return phase_ == Phase::sleep; }

private:
    enum class Phase { spin, yield, sleep };
    static constexpr unsigned looks_per_clock_reading = 64;

    void read_clock();
    void give_way() const;

    bool crowded_;
    Phase phase_ = Phase::spin;
    unsigned looks_ = 0;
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
            // The holder often shares this core: it is the PE's agent, or one of its threads.
            do {
                sched_yield();
            } while (held_.load(std::memory_order_relaxed));
        }
    }

    void unlock() { held_.store(false, std::memory_order_release); }

private:
    std::atomic<bool> held_ = false;
};

} // namespace isoshmem
