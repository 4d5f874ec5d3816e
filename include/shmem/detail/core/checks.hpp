// Misuse that the C library cannot see: of types, of indices and of handlers.
#pragma once

#include "../../core/error.hpp"

#include <cstdlib>

namespace shmem::detail {

bool is_checked() noexcept;

/// The program's function and line.
std::string call_site();

/// As the compiler spells it. It needs no RTTI.
template <class T>
constexpr std::string_view type_name() noexcept {
    const std::string_view all = __PRETTY_FUNCTION__; // "... [with T = int; ...]" or "... [T = int]"
    const std::size_t start = all.find("T = ") + 4;
    return all.substr(start, std::min(all.find(';', start), all.size() - 1) - start);
}

[[gnu::cold]] void compare_calls(shmem_team_t members, const char* routine, std::string_view type);

/// Whether the thread is running a handler, a remote function or a continuation for an aggregator.
inline thread_local constinit bool is_in_handler = false;

/// The other members would pair it with whichever collective call they make next.
void refuse_collective_in_handler();

/// Collective. Under --check, ends the job unless all members are in this routine with this type.
template <class T>
void check_call(shmem_team_t members, const char* routine) {
    refuse_collective_in_handler();
    if (is_checked()) {
        compare_calls(members, routine, type_name<T>());
    }
}

} // namespace shmem::detail
