// Moves the executable's static data onto a memory file, in place, so that other PEs can map it.
#pragma once

#include "heap/memory_file.hpp"

namespace isoshmem {

/// Does the move if it has not been done, and says where the file is. There is none if
/// SHMEM_SHARE_STATIC_DATA is off, or if the move is not safe because another thread could write between the
/// copy and the switch. That is why the library calls this as it is loaded, before MPI or OpenMP start
/// theirs. A forked child gets a private copy.
SharedFile share_static_data() noexcept;

} // namespace isoshmem
