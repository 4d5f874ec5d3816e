// When the agent runs its periodic tasks, serves the network and sleeps. Pure logic.
#pragma once

#include "base/backoff.hpp"

#include <algorithm>

namespace isoshmem {

class AgentSchedule {
public:
    /// The longest that a batch stays open, and that a request waits once the program has stopped serving.
    /// Each tick interrupts the program if the two share a core, so it is no shorter than that calls for.
    static constexpr Clock::duration tick = std::chrono::microseconds(800);

    /// Ticking goes on for this long after the last activity, so that steady traffic never rings the
    /// doorbell.
    static constexpr Clock::duration linger = std::chrono::milliseconds(2);

    /// Between polls for something that is expected soon and raises no event. Linux adds up to 50 µs.
    static constexpr Clock::duration short_sleep = std::chrono::microseconds(10);

    static constexpr Clock::duration heartbeat_interval = std::chrono::seconds(1);

    explicit AgentSchedule(Clock::time_point now)
        : last_busy_(now), next_heartbeat_(now + heartbeat_interval) {}

    // Each is true once an interval.
    bool take_tick(Clock::time_point now) { return take(next_tick_, now, tick); }
    bool take_heartbeat(Clock::time_point now) { return take(next_heartbeat_, now, heartbeat_interval); }

    struct Situation {
        bool has_work = false;             ///< some channel needs ticks
        bool program_polled = false;       ///< a thread of the program has begun to serve since the last plan
        bool program_polls = false;        ///< one is serving now
        bool connecting = false;           ///< the service worker's lock may be held for long
        bool has_deferred_signals = false; ///< one leaves when a poll finds that its put is complete
        bool has_events = true;            ///< traffic can end a sleep
        bool has_served = false;           ///< the agent has found traffic since the last plan
    };

    struct Plan {
        bool serves;           ///< it serves the network first, and traffic ends the sleep
        Clock::duration sleep; ///< at most
        bool is_long;          ///< the program must ring the doorbell if it has work for the agent

        bool operator==(const Plan&) const = default;
    };

    /// While the program serves, the agent stays off the worker's descriptor, since being woken for each
    /// message would slow both of them.
    Plan plan(Clock::time_point now, const Situation& situation) {
        if (situation.has_work || situation.program_polled) {
            last_busy_ = now;
        }
        const bool serves = !situation.program_polled && !situation.program_polls && !situation.connecting;
        Plan plan{serves, serves ? next_tick_ - now : tick, false};
        if (now - last_busy_ >= linger) {
            plan = {serves, next_heartbeat_ - now, true};
        }
        last_served_ = situation.has_served ? now : last_served_;
        if (situation.has_deferred_signals || (serves && !situation.has_events)) {
            const bool soon = situation.has_deferred_signals || now - last_served_ < linger;
            plan.sleep = std::min(plan.sleep, soon ? short_sleep : tick);
        }
        return plan;
    }

    /// How long to sleep on finding that the program holds the worker. One that holds it again and again with
    /// no urgent sends is streaming. It serves at each tick itself, and interruptions would only slow it.
    Clock::duration after_finding_worker_held(Clock::time_point now, bool has_sent_urgently) {
        const bool streams = !has_sent_urgently && now - last_found_held_ < 2 * linger;
        retry_ = streams ? std::min(2 * retry_, tick) : first_retry;
        last_found_held_ = now;
        return retry_;
    }

    /// Whatever batch has ended a long sleep gets a whole tick to fill.
    void woke_from_long_sleep(Clock::time_point now) { next_tick_ = now + tick; }

private:
    static constexpr Clock::duration first_retry = tick / 8;

    static bool take(Clock::time_point& next, Clock::time_point now, Clock::duration interval) {
        const bool is_due = now >= next;
        next = is_due ? now + interval : next;
        return is_due;
    }

    Clock::time_point last_busy_;
    Clock::time_point last_served_;
    Clock::time_point last_found_held_;
    Clock::duration retry_ = first_retry;
    Clock::time_point next_tick_;
    Clock::time_point next_heartbeat_;
};

} // namespace isoshmem
