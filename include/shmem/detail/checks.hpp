// What oshrun --check adds to the C++ interface: errors that only types and sizes reveal.
#pragma once

#include "../error.hpp"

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

/// As a default argument, the line of the call. It needs no debug information.
struct call_site {
    const char* file;
    int line;

    static constexpr call_site current(const char* file = __builtin_FILE(),
                                       int line = __builtin_LINE()) noexcept {
        return {file, line};
    }
};

/// An index with the line that passed it, for operator[], which can have no default argument.
struct located_index {
    std::size_t value;
    call_site site;

    located_index(std::size_t index = 0, call_site where = call_site::current()) noexcept
        : value(index), site(where) {}

    /// From a class that converts to an index, such as a global_ref.
    template <class Index>
        requires std::is_class_v<std::remove_cvref_t<Index>> &&
                     (!std::is_same_v<std::remove_cvref_t<Index>, located_index>) &&
                     std::is_convertible_v<Index, std::size_t>
    located_index(Index&& index, call_site where = call_site::current())
        : value(static_cast<std::size_t>(std::forward<Index>(index))), site(where) {}
};

[[gnu::cold, gnu::noinline]] inline void report_overrun(const char* what, std::size_t index, std::size_t size,
                                                        call_site site) noexcept {
    if (is_checked()) {
        shmem::abort(message(what, " ", index, " is not below the size, ", size, ", at ", site.file, ":",
                             site.line, "."));
    }
}

/// Under --check, ends the job if the index is out of range.
inline void check_index(const char* what, located_index index, std::size_t size) noexcept {
    if (index.value >= size) [[unlikely]] {
        report_overrun(what, index.value, size, index.site);
    }
}

/// As the compiler spells it. It needs no RTTI.
template <class T>
std::string_view type_name() noexcept {
    const std::string_view all = __PRETTY_FUNCTION__; // "... [with T = int; ...]" or "... [T = int]"
    const std::size_t start = all.find("T = ") + 4;
    return all.substr(start, std::min(all.find(';', start), all.size() - 1) - start);
}

[[gnu::cold, gnu::noinline]] inline void compare_calls(shmem_team_t members, const char* routine,
                                                       std::string_view type, call_site site) {
    struct account {
        std::size_t signature;
        char text[376];
    };
    constexpr std::hash<std::string_view> hash;
    const std::string_view file = site.file;
    constexpr std::size_t longest = 160; // of a type, and of a path, whose end matters more
    account own{hash(routine) * 31 + hash(type), {}};
    message(routine, " on ", type.substr(0, longest), " at ",
            file.substr(file.size() - std::min(file.size(), longest)), ":", site.line)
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

/// Collective. Under --check, ends the job unless all members are in this routine with this type.
template <class T>
void check_call(shmem_team_t members, const char* routine, call_site site) {
    if (is_checked()) {
        compare_calls(members, routine, type_name<T>(), site);
    }
}

} // namespace shmem::detail
