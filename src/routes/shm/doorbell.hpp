// Wakes the agent for a request in its mailbox. It is a pipe, which the other PEs of the node can open.
#pragma once

#include "base/error.hpp"
#include "heap/memory_file.hpp"

#include <array>

namespace isoshmem {

class Doorbell {
public:
    Doorbell() {
        std::array ends{-1, -1};
        if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) == 0) {
            const std::array owners{Descriptor(ends[0]), Descriptor(ends[1])};
            reader_ = owners[0].above_standard_streams();
            writer_ = owners[1].above_standard_streams();
        }
        if (!reader_ || !writer_) {
            fail_with_errno("cannot create a pipe");
        }
    }

    void ring() const { ring(writer_); }

    /// Another process opens this, and rings with the function below.
    SharedFile file() const { return describe_file(writer_); }

    // Only a dead owner can leave the pipe full.
    static void ring(const Descriptor& pipe) {
        [[maybe_unused]] const ssize_t count = write(pipe.number(), "", 1);
    }

    int descriptor() const { return reader_.number(); }

    void silence() const {
        std::array<char, 256> rings{};
        [[maybe_unused]] const ssize_t count = read(reader_.number(), rings.data(), rings.size());
    }

private:
    Descriptor reader_;
    Descriptor writer_;
};

} // namespace isoshmem
