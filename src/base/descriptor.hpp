// The owner of a file descriptor.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <utility>

namespace isoshmem {

class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int number) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor() {
        if (number_ >= 0) {
            close(number_);
        }
    }

    /// A copy. If the program was started with a standard stream closed, its output must not land in our
    /// file.
    Descriptor above_standard_streams() const {
        return Descriptor(number_ >= 0 ? fcntl(number_, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1);
    }

    int number() const { return number_; }
    int release() { return std::exchange(number_, -1); }
    explicit operator bool() const { return number_ >= 0; }

private:
    int number_ = -1;
};

} // namespace isoshmem
