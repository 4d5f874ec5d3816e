// The program's own memory, registered for a while. Thread-safe. An int result is 0 or a SHMEMX_ERR_ code.
#pragma once

#include "runtime/job.hpp"

namespace isoshmem {

class Buffers {
public:
    Buffers(Job& job) : job_(job) {}

    /// Checks that the memory can be written, and registers it if that is `wanted` and the job can use it.
    int admit(std::span<std::byte> bytes, bool wanted, Registry::Registration& registration) const;

    /// Waits for the transfers that may be using a registration, and ends it.
    void retire(Registry::Registration registration) const;

    /// Completes what this PE has under way, whichever thread and context it belongs to.
    void complete_all_transfers() const;

    // For the buffers that the program registers itself. They may overlap each other and any segment.
    int add(std::span<std::byte> bytes);
    void remove(const void* base);

private:
    Job& job_;
    std::mutex mutex_;
    std::multimap<const void*, Registry::Registration> added_;
};

} // namespace isoshmem
