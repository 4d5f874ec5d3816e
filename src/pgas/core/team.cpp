#include <shmem/core/team.hpp>

namespace shmem {

team::team(shmem_team_t handle)
    : handle_(handle), my_pe_(shmem_team_my_pe(handle)), n_pes_(shmem_team_n_pes(handle)) {
    if (handle == SHMEM_TEAM_INVALID) {
        detail::raise<std::invalid_argument>("shmem::team: the handle is SHMEM_TEAM_INVALID.");
    }
}

auto team::split(int start, int stride, int size) const -> std::optional<team> {
    shmem_team_t part = SHMEM_TEAM_INVALID;
    if (shmem_team_split_strided(handle_, start, stride, size, nullptr, 0, &part) != 0) {
        detail::raise<error>("shmem::team::split: cannot make a team of ", size, " PEs from ", start,
                             " with stride ", stride, " out of ", n_pes_,
                             ". They must all exist, and have fewer than 4,096 teams.");
    }
    return part == SHMEM_TEAM_INVALID ? std::nullopt : std::optional(owning(part));
}

auto team::split_color(int color, int key) const -> std::optional<team> {
    shmem_team_t part = SHMEM_TEAM_INVALID;
    if (shmemx_team_split_color(handle_, color, key, &part) != 0) {
        detail::raise<error>(
            "shmem::team::split_color: cannot make the teams. Each PE must have fewer than 4,096.");
    }
    return part == SHMEM_TEAM_INVALID ? std::nullopt : std::optional(owning(part));
}

auto team::split_2d(int columns) const -> std::pair<team, team> {
    shmem_team_t row = SHMEM_TEAM_INVALID;
    shmem_team_t column = SHMEM_TEAM_INVALID;
    if (shmem_team_split_2d(handle_, columns, nullptr, 0, &row, nullptr, 0, &column) != 0) {
        detail::raise<error>("shmem::team::split_2d: cannot make rows of ", columns,
                             ". The length must be positive, and each PE have fewer than 4,096 teams.");
    }
    return {owning(row), owning(column)};
}

void team::barrier() const {
    detail::refuse_collective_in_handler();
    shmem_quiet();
    shmem_team_sync(handle_);
    detail::retired_blocks::instance().free_released();
}

void team::require_member(const char* routine, int pe) const {
    if (pe < 0 || pe >= n_pes_) {
        detail::raise<std::out_of_range>(routine, ": there is no PE ", pe, " in a team of ", n_pes_, ".");
    }
}

auto team::owning(shmem_team_t handle) -> team {
    team result(handle);
    result.owner_.reset(handle, detail::collective_deleter<shmem_team_destroy>{});
    return result;
}

} // namespace shmem
