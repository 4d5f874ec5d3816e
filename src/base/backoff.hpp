// How a thread passes the time until its next look: it spins, then yields, then sleeps.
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

class Backoff {
public:
    /// Whether a look is a load, or takes a system call.
    enum class Looks { quick, slow };

    /// On a crowded core the awaited thread may need this very core, so spinning is skipped.
    explicit Backoff(bool crowded, Looks looks = Looks::slow)
        : crowded_(crowded), looks_(looks == Looks::quick && !crowded ? 0 : eager_looks) {}

    void pause() {
        if (++looks_ <= eager_looks) {
            return;
        }
        if (looks_ % looks_per_clock_reading == 0 || asleep()) {
            read_clock();
        }
        if (phase_ != Phase::spin || crowded_) {
            give_way();
        } else {
            cpu_relax();
        }
    }

    /// Something happened, so more is likely to happen soon.
    void restart() { *this = Backoff(crowded_); }

    bool asleep() const { return phase_ == Phase::sleep; }

private:
    enum class Phase { spin, yield, sleep };
    static constexpr unsigned looks_per_clock_reading = 64;

    /// A pause instruction, or a look at the clock, takes a good part of a cache line's trip between cores.
    static constexpr unsigned eager_looks = 256;

    void read_clock();
    void give_way() const;

    bool crowded_;
    std::uint64_t looks_;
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

    /// For an onlooker, so it orders nothing.
    bool is_held() const { return held_.load(std::memory_order_relaxed); }

private:
    void wait_until_free() const;

    std::atomic<bool> held_ = false;
};

} // namespace isoshmem
