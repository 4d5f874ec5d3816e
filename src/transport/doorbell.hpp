// Wakes the agent, at the price of a system call only when it is in its long sleep.
#pragma once

#include "base/descriptor.hpp"
#include "base/error.hpp"

#include <sys/eventfd.h>

#include <atomic>

namespace isoshmem {

/// The agent announces its sleep and then looks for work; others post work and then look for the
/// announcement. Both sides use sequentially consistent operations, so at least one sees the other.
class Doorbell {
public:
    Doorbell() {
        if (!event_) {
            fail_with_errno("cannot create an event descriptor");
        }
    }

    void ring_if_asleep() {
        if (asleep_.load() && asleep_.exchange(false)) {
            ring();
        }
    }

    void ring() const { eventfd_write(event_.number(), 1); }

    void set_asleep(bool asleep) { asleep_.store(asleep); }
    int descriptor() const { return event_.number(); }

    void silence() const {
        eventfd_t rings = 0;
        eventfd_read(event_.number(), &rings);
    }

private:
    Descriptor event_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    std::atomic<bool> asleep_ = false;
};

} // namespace isoshmem
