// Where the program's static data lies.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace isoshmem {

struct Executable {
    std::span<std::byte> writable;  ///< whole pages: .data and .bss, after RELRO
    std::size_t initialised = 0;    ///< how much of `writable` comes from the file
    std::span<std::byte> read_only; ///< code and constants, which are the same in every PE
    std::uint64_t identity = 0;     ///< equal for executables with the same build ID and layout
};

Executable inspect_executable();

/// Whether the range is within a shared library's variable that the linker has moved into the executable's
/// static data, as it does when the executable names the variable.
bool is_in_adopted_variable(std::span<const std::byte> range);

} // namespace isoshmem
