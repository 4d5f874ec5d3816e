// Pipes and events, on descriptors that have one owner.
#pragma once

#include "base/descriptor.hpp"
#include "oshrun/error.hpp"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace isoshmem::oshrun {

/// Passes on the result of a system call that fails only when the machine runs short of something.
inline int checked(int result, const char* call) {
    if (result < 0) {
        throw Error(status_failed,
                    "{} failed: {}. Start fewer PEs, or raise the limits that ulimit -a shows.", call,
                    std::strerror(errno));
    }
    return result;
}

struct Pipe {
    Descriptor reader;
    Descriptor writer;
};

/// A pipe whose reader never blocks. Neither end survives exec.
inline Pipe open_pipe() {
    int ends[2];
    checked(pipe2(ends, O_CLOEXEC), "pipe");
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    return {.reader = Descriptor(ends[0]), .writer = Descriptor(ends[1])};
}

/// Lets one thread wake another out of poll.
class Doorbell {
public:
    int descriptor() const { return event_.number(); }
    void ring() const { eventfd_write(event_.number(), 1); }

    /// Returns whether it has rung since the last call.
    bool answer() const {
        eventfd_t rings = 0;
        return eventfd_read(event_.number(), &rings) == 0;
    }

private:
    Descriptor event_{checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")};
};

} // namespace isoshmem::oshrun
