// Where the program's static data lies. A linker may split it into any number of ranges.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace isoshmem {

/// Adjacent pages of the executable that are all of one kind.
struct ImageRange {
    enum class Kind : std::uint8_t {
        writable,
        relocated, ///< read-only, but the loader has stored addresses there, which differ between PEs
        constant,  ///< the same in every PE
    };

    Kind kind = Kind::constant;
    std::span<std::byte> pages;
    std::size_t file_offset = 0; ///< in the file that local peers map; constants are not in it
};

/// Pages that start with the contents of the executable's file, and not as zeros.
struct ImageExtent {
    std::span<std::byte> pages;
    std::size_t offset = 0; ///< in that file
};

struct Executable {
    std::vector<ImageRange> ranges; ///< by kind and by falling size; the first is writable
    std::vector<ImageExtent> from_file;
    std::size_t shared_size = 0; ///< of all ranges but the constants
    std::uint64_t identity = 0;  ///< equal for executables with the same build ID and layout

    /// The range that holds the address, or null.
    const ImageRange* range_at(const void* address) const;
};

const Executable& this_executable();

/// Whether the range is within a shared library's variable that the linker has moved into the executable's
/// static data, as it does when the executable names the variable.
bool is_in_adopted_variable(std::span<const std::byte> range);

} // namespace isoshmem
