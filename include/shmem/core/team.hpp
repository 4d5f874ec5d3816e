// A set of PEs, numbered from 0.
#pragma once

#include "../detail/core/checks.hpp"
#include "../detail/core/retired_blocks.hpp"

#include <optional>
#include <utility>

namespace shmem {

/// Copies share one team of the library, and the last to go destroys it, which is collective. A container
/// holds a copy, so its team cannot end before it.
class team {
public:
    /// All PEs.
    static team world() { return team(SHMEM_TEAM_WORLD); }

    /// The PEs of this node.
    static team node() { return team(SHMEM_TEAM_SHARED); }

    /// Refers to a team of the C interface, which the caller keeps alive. Throws std::invalid_argument for
    /// SHMEM_TEAM_INVALID.
    explicit team(shmem_team_t handle)
        : handle_(handle), my_pe_(shmem_team_my_pe(handle)), n_pes_(shmem_team_n_pes(handle)) {
        if (handle == SHMEM_TEAM_INVALID) {
            detail::raise<std::invalid_argument>("shmem::team: the handle is SHMEM_TEAM_INVALID.");
        }
    }

    /// This PE's number in the team, the team's size, and its handle for the C interface.
    ///@{
    int my_pe() const noexcept { return my_pe_; }
    int n_pes() const noexcept { return n_pes_; }
    shmem_team_t handle() const noexcept { return handle_; }
    ///@}

    /// The number in the world of this team's `pe`. Throws std::out_of_range.
    int world_pe(int pe) const {
        require_member("shmem::team::world_pe", pe);
        return shmem_team_translate_pe(handle_, pe, SHMEM_TEAM_WORLD);
    }

    /// Collective. The team of `size` PEs from `start`, `stride` apart; nothing for a PE outside it. Throws
    /// shmem::error on all members if it cannot be made, as does split_2d.
    std::optional<team> split(int start, int stride, int size) const {
        shmem_team_t part = SHMEM_TEAM_INVALID;
        if (shmem_team_split_strided(handle_, start, stride, size, nullptr, 0, &part) != 0) {
            detail::raise<error>("shmem::team::split: cannot make a team of ", size, " PEs from ", start,
                                 " with stride ", stride, " out of ", n_pes_,
                                 ". They must all exist, and have fewer than 4,096 teams.");
        }
        return part == SHMEM_TEAM_INVALID ? std::nullopt : std::optional(owning(part));
    }

    /// Collective. The members that pass one color form a team, in the order of their keys and then of their
    /// numbers here. A negative color gives nothing.
    std::optional<team> split_color(int color, int key = 0) const {
        shmem_team_t part = SHMEM_TEAM_INVALID;
        if (shmemx_team_split_color(handle_, color, key, &part) != 0) {
            detail::raise<error>(
                "shmem::team::split_color: cannot make the teams. Each PE must have fewer than 4,096.");
        }
        return part == SHMEM_TEAM_INVALID ? std::nullopt : std::optional(owning(part));
    }

    /// Collective. Lays the PEs out in rows of `columns`, and gives this PE's row and its column.
    std::pair<team, team> split_2d(int columns) const {
        shmem_team_t row = SHMEM_TEAM_INVALID;
        shmem_team_t column = SHMEM_TEAM_INVALID;
        if (shmem_team_split_2d(handle_, columns, nullptr, 0, &row, nullptr, 0, &column) != 0) {
            detail::raise<error>("shmem::team::split_2d: cannot make rows of ", columns,
                                 ". The length must be positive, and each PE have fewer than 4,096 teams.");
        }
        return {owning(row), owning(column)};
    }

    /// Collective. Completes the members' operations on the default context, which all containers use, and
    /// waits for all members.
    void barrier() const {
        detail::refuse_collective_in_handler();
        shmem_quiet();
        shmem_team_sync(handle_);
        detail::retired_blocks::instance().free_released();
    }

    /// Throws std::out_of_range in the name of `routine` unless `pe` is a number in this team.
    void require_member(const char* routine, int pe) const {
        if (pe < 0 || pe >= n_pes_) {
            detail::raise<std::out_of_range>(routine, ": there is no PE ", pe, " in a team of ", n_pes_, ".");
        }
    }

    /// Whether they are the same team of the library, and not just the same PEs.
    friend bool operator==(const team& a, const team& b) noexcept { return a.handle_ == b.handle_; }

private:
    static team owning(shmem_team_t handle) {
        team result(handle);
        result.owner_.reset(handle, detail::collective_deleter<shmem_team_destroy>{});
        return result;
    }

    shmem_team_t handle_;
    int my_pe_;
    int n_pes_;
    std::shared_ptr<isoshmem_team> owner_;
};

/// A barrier of all PEs.
inline void barrier() {
    team::world().barrier();
}

} // namespace shmem
