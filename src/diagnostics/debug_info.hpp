// What the program's symbols and debug information say about an address. Thread-safe.
//
// libdw is loaded on first use. Without it, or without debug information, the answers are only poorer.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace isoshmem {

struct SourcePlace {
    std::string function; ///< may be empty
    std::string file;     ///< the source file, or if the line is 0, the binary and an offset in it
    int line = 0;
    std::string operation{}; ///< the function of the C++ layer that is called there, if any

    /// Such as "main (ring.c:12)", or "shmem::queue::push in main (ring.cpp:12)".
    std::string describe() const;

    auto operator<=>(const SourcePlace&) const = default;
};

/// An argument of a template.
struct TypeArgument {
    std::string name;
    std::uint64_t identity; ///< the same whichever compiler has named it
};

/// A function, and the place in it.
struct Frame {
    SourcePlace place;
    std::string qualified_name{};             ///< with no template arguments and no parameters
    std::optional<TypeArgument> type{};       ///< the function's first
    std::optional<TypeArgument> class_type{}; ///< its class's first
};

/// The calls that a return address stands for, from the innermost of those that were inlined. Never empty.
std::vector<Frame> frames_of(const void* return_address);

/// The same for the return addresses of another process.
std::vector<SourcePlace> places_in_process(pid_t process, std::span<const void* const> stack);

std::string without_template_arguments(std::string_view name);

/// "long ns::f<long>(int)" becomes "ns::f", as the debug information would have it.
std::string qualified_name_in(std::string_view symbol);

struct Variable {
    std::span<const std::byte> bytes;
    std::string name;
};

/// The executable's static variable that covers an address, or null.
const Variable* variable_at(const void* address);

} // namespace isoshmem
