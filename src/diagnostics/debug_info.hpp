// What the program's symbols and debug information say about an address. Thread-safe.
//
// libdw is loaded on first use. Without it, or without debug information, the answers are only poorer.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace isoshmem {

struct SourcePlace {
    std::string function; ///< may be empty
    std::string file;     ///< the source file, or if the line is 0, the binary and an offset in it
    int line = 0;

    /// Such as "main (ring.c:12)".
    std::string describe() const;
};

/// The calls that a return address stands for, from the innermost of those that were inlined. Never empty.
std::vector<SourcePlace> places_of(const void* return_address);

struct Variable {
    std::span<const std::byte> bytes;
    std::string name;
};

/// The executable's static variable that covers an address, or null.
const Variable* variable_at(const void* address);

} // namespace isoshmem
