#include <shmem/detail/core/checks.hpp>

namespace shmem::detail {

bool is_checked() noexcept {
    static const bool checked = [] {
        const char* const setting = std::getenv("SHMEM_CHECK");
        const std::string_view value = setting != nullptr ? setting : "";
        return value == "1" || value == "on";
    }();
    return checked;
}

std::string call_site() {
    char text[200];
    shmemx_call_site(text, sizeof text);
    return text;
}

void compare_calls(shmem_team_t members, const char* routine, std::string_view type) {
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

void refuse_collective_in_handler() {
    if (is_in_handler) {
        raise<std::logic_error>(
            "shmem: a handler, a remote function or a continuation cannot make a collective call.");
    }
}

} // namespace shmem::detail
