// Sparse memory with no name in any file system, which other processes of the same user can open. It is not
// charged to /dev/shm, and it goes when its last user does.
#pragma once

#include "base/descriptor.hpp"

#include <cstdint>

namespace isoshmem {

/// Tells another process where to find a memory file.
struct FileTicket {
    std::int32_t process = 0;
    std::int32_t descriptor = -1;
    std::uint64_t inode = 0;

    explicit operator bool() const { return descriptor >= 0; }
};

Descriptor create_memory_file(const char* name);

void resize_memory_file(const Descriptor& file, std::size_t size);

FileTicket ticket_for(const Descriptor& file);

/// With /proc of another PID namespace a ticket could lead anywhere, so ask this before trusting tickets.
bool leads_to_memory_file(const FileTicket& ticket);

/// Empty if the kernel does not let this process at it, or the file is not the ticket's.
Descriptor open_memory_file(const FileTicket& ticket);

} // namespace isoshmem
