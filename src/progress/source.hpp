// Something that needs polling: a network worker, the mailbox, the non-blocking collectives.
//
// A thread that waits in the library polls the sources itself. While the program computes, the agent serves
// each one at its deadline, or when its descriptor becomes readable.
#pragma once

#include "base/backoff.hpp"

#include <algorithm>

namespace isoshmem {

/// The longest that work waits for the agent. Each wake-up interrupts the program if the two share a core, so
/// it is no shorter than that calls for.
constexpr Clock::duration tick = std::chrono::microseconds(800);

constexpr Clock::time_point never = Clock::time_point::max();

/// When to look again for something that raises no event: the longer nothing has happened, the later.
constexpr Clock::time_point next_poll(Clock::time_point now, Clock::time_point last_activity) {
    return now + std::clamp((now - last_activity) / 4, tick / 16, tick);
}

/// No function waits, and each that gives a bool says whether it has done anything.
class Source {
public:
    Source() = default;
    Source(const Source&) = delete;
    Source& operator=(const Source&) = delete;
    virtual ~Source() = default;

    // For any thread of the program.
    virtual bool poll() = 0;

    /// The thread begins to wait for another PE, perhaps for the answer to something that has not left yet.
    virtual void hurry() {}

    /// The thread will keep polling for a while, or that while is over.
    virtual void set_polling(bool /*is_polling*/) {}

    /// For the agent, each time that it wakes. The source decides whether anything is due.
    virtual bool serve(Clock::time_point now, bool is_readable) = 0;

    /// For the agent, after serve: what it should sleep on, or -1.
    virtual int descriptor() { return -1; }

    /// For any thread. Whoever makes it earlier then calls Agent::wake_by; both are sequentially consistent.
    virtual Clock::time_point deadline() const { return never; }
};

} // namespace isoshmem
