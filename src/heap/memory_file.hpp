// Sparse memory with no name in any file system, which other processes of the same user can open. It is not
// charged to /dev/shm, and it goes when its last user does.
#pragma once

#include "base/descriptor.hpp"

#include <cstdint>

namespace isoshmem {

/// Tells another process where to find a memory file, or a pipe.
struct SharedFile {
    std::int32_t process = 0;
    std::int32_t descriptor = -1;
    std::uint64_t inode = 0;

    explicit operator bool() const { return descriptor >= 0; }
};

Descriptor create_memory_file(const char* name);

void resize_memory_file(const Descriptor& file, std::size_t size);

SharedFile describe_file(const Descriptor& file);

/// With /proc of another PID namespace such a path could lead anywhere, so ask this before trusting any.
bool leads_to_memory_file(const SharedFile& shared);

/// Empty if the kernel does not let this process at it, or the descriptor has come to mean another file.
Descriptor open_shared_file(const SharedFile& shared);

} // namespace isoshmem
