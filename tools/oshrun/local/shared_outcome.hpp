// The supervisor's outcome, kept where the guard can read it.
//
// PMIx's server can crash when clients die during a fence, and that must not hide why they died.
#pragma once

#include "oshrun/descriptor.hpp"

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <string_view>

namespace isoshmem::oshrun {

class SharedOutcome {
public:
    /// In memory that a child shares, for the life of the process.
    static SharedOutcome& create() {
        void* const page =
            mmap(nullptr, sizeof(SharedOutcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        checked(page == MAP_FAILED ? -1 : 0, "mmap");
        return *new (page) SharedOutcome;
    }

    /// The writer may die at any point, so the status is set only while the message is whole.
    void write(int status, std::string_view message) {
        status_ = 0;
        message_.at(message.copy(message_.data(), message_.size() - 1)) = '\0';
        status_ = status;
    }

    void note_message_printed() { message_.front() = '\0'; }

    /// Without this, it was a library that made the supervisor exit.
    void note_leaving() { has_left_ = true; }
    bool has_left() const { return has_left_; }

    /// 0 unless the job has failed.
    int status() const { return status_; }
    std::string_view message() const { return message_.data(); }

private:
    std::atomic<int> status_ = 0;
    std::atomic<bool> has_left_ = false;
    std::array<char, 4000> message_{};
};

} // namespace isoshmem::oshrun
