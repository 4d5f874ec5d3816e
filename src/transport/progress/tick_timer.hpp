// Ends the agent's sleep at its next tick, unless a thread of the program does the tick's work first.
//
// Waking the agent on the program's core costs the program several times as much as setting a timer.
#pragma once

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "transport/progress/agent_schedule.hpp"

#include <sys/timerfd.h>

namespace isoshmem {

inline timespec to_timespec(std::chrono::nanoseconds time) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
    return {seconds.count(), (time - seconds).count()};
}

class TickTimer {
public:
    TickTimer() : timer_(Descriptor(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)).above_standard_streams()) {
        if (!timer_) {
            fail_with_errno("cannot create a timer");
        }
    }

    /// Becomes readable when the tick is due.
    int descriptor() const { return timer_.number(); }

    // For the agent, around its sleep.
    void start(Clock::time_point now) {
        set(now + AgentSchedule::tick);
        started_.store(now, std::memory_order_relaxed);
    }
    void stop() { started_.store(stopped, std::memory_order_relaxed); }

    /// Starts the timer again if half of it has run. The caller then owes the tick's work. Whoever sets the
    /// timer last, it is never more than a tick away, so relaxed operations will do.
    bool try_postpone() {
        Clock::time_point started = started_.load(std::memory_order_relaxed);
        if (started == stopped) {
            return false;
        }
        const Clock::time_point now = Clock::now();
        if (now - started < AgentSchedule::tick / 2 ||
            !started_.compare_exchange_strong(started, now, std::memory_order_relaxed)) {
            return false;
        }
        set(now + AgentSchedule::tick);
        return true;
    }

private:
    static constexpr Clock::time_point stopped{};

    void set(Clock::time_point due) const {
        const itimerspec setting{{}, to_timespec(due.time_since_epoch())};
        timerfd_settime(timer_.number(), TFD_TIMER_ABSTIME, &setting, nullptr);
    }

    Descriptor timer_;
    std::atomic<Clock::time_point> started_ = stopped;
};

} // namespace isoshmem
