// Misuse that the C library cannot see: of types, of indices and of handlers.
#pragma once

#include "../../core/error.hpp"

#include <cstdlib>

namespace shmem::detail {

inline bool is_checked() noexcept {
    static const bool checked = [] {
        const char* const setting = std::getenv("SHMEM_CHECK");
        const std::string_view value = setting != nullptr ? setting : "";
        return value == "1" || value == "on";
    }();
    return checked;
}

/// The program's function and line.
inline std::string call_site() {
    char text[200];
    shmemx_call_site(text, sizeof text);
    return text;
}

[[noreturn, gnu::cold, gnu::noinline]] inline void report_overrun(const char* what, std::size_t index,
                                                                  std::size_t size) noexcept {
    shmem::abort(message(what, " ", index, " is not below the size, ", size, ", in ", call_site(), "."));
}

/// Ends the job if the index is out of range.
inline void check_index(const char* what, std::size_t index, std::size_t size) noexcept {
    if (index >= size) [[unlikely]] {
        report_overrun(what, index, size);
    }
}

/// As the compiler spells it. It needs no RTTI.
template <class T>
constexpr std::string_view type_name() noexcept {
    const std::string_view all = __PRETTY_FUNCTION__; // "... [with T = int; ...]" or "... [T = int]"
    const std::size_t start = all.find("T = ") + 4;
    return all.substr(start, std::min(all.find(';', start), all.size() - 1) - start);
}

[[gnu::cold, gnu::noinline]] inline void compare_calls(shmem_team_t members, const char* routine,
                                                       std::string_view type) {
    struct account {
        std::size_t signature;
        char text[392];
    };
    constexpr std::hash<std::string_view> hash;
    constexpr std::size_t longest = 160; // of a type
    account own{hash(routine) * 31 + hash(type), {}};
    message(routine, " on ", type.substr(0, longest), " in ", call_site())
        .copy(own.text, sizeof own.text - 1);
    const int count = shmem_team_n_pes(members);
    const std::unique_ptr<account[]> all(new account[static_cast<std::size_t>(count)]);
    shmemx_allgather(members, all.get(), &own, sizeof own);
    for (int member = 1; member < count; ++member) {
        if (const account& other = all.get()[member]; other.signature != all[0].signature) {
            shmem::abort(
                message("the PEs disagree: PE ", shmem_team_translate_pe(members, 0, SHMEM_TEAM_WORLD),
                        " calls ", all[0].text, ", but PE ",
                        shmem_team_translate_pe(members, member, SHMEM_TEAM_WORLD), " calls ", other.text,
                        ". All members must make the same collective calls, on the same types."));
        }
    }
}

/// Whether the thread is running a handler, a remote function or a continuation for an aggregator.
inline thread_local constinit bool is_in_handler = false;

/// The other members would pair it with whichever collective call they make next.
inline void refuse_collective_in_handler() {
    if (is_in_handler) {
        raise<std::logic_error>(
            "shmem: a handler, a remote function or a continuation cannot make a collective call.");
    }
}

/// Collective. Under --check, ends the job unless all members are in this routine with this type.
template <class T>
void check_call(shmem_team_t members, const char* routine) {
    refuse_collective_in_handler();
    if (is_checked()) {
        compare_calls(members, routine, type_name<T>());
    }
}

} // namespace shmem::detail
