// Moves the executable's static data onto a memory file, in place, so that other PEs can map it.
#pragma once

#include "heap/memory_file.hpp"

#include <functional>
#include <span>

namespace isoshmem {

/// Does the move if it has not been done, and says where the file is. There is none if
/// SHMEM_SHARE_STATIC_DATA is off, or if the move is not safe because another thread could write between the
/// copy and the switch. That is why the library calls this as it is loaded, before MPI or OpenMP start
/// theirs. A forked child gets a private copy.
SharedFile share_static_data() noexcept;

enum class StaticDataUsers {
    none,  ///< outside init and finalize
    peers, ///< other PEs may map the file
    nic,   ///< a NIC may hold keys for the pages too, so they must stay in place
};

void note_static_data_users(StaticDataUsers users);

// The rest is for the calls in static_data_calls.hpp.

bool overlaps_shared_static_data(std::span<const std::byte> pages);

enum class Contents { zeros, initial };

/// Gives the shared static data within `pages` these contents, and frees its memory where it can. On failure
/// it returns false and sets errno.
bool reset_static_data(std::span<std::byte> pages, Contents contents);

/// Makes the static data private for good, ahead of a mapping over it. Ends the job if it is
/// too late for that.
void stop_sharing_static_data();

/// For a kind of fork that runs no fork handlers.
pid_t fork_with_private_static_data(const std::function<pid_t()>& fork);

} // namespace isoshmem
