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
    explicit team(shmem_team_t handle);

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
    std::optional<team> split(int start, int stride, int size) const;

    /// Collective. The members that pass one color form a team, in the order of their keys and then of their
    /// numbers here. A negative color gives nothing.
    std::optional<team> split_color(int color, int key = 0) const;

    /// Collective. Lays the PEs out in rows of `columns`, and gives this PE's row and its column.
    std::pair<team, team> split_2d(int columns) const;

    /// Collective. Completes the members' operations on the default context, which all containers use, and
    /// waits for all members.
    void barrier() const;

    /// Throws std::out_of_range in the name of `routine` unless `pe` is a number in this team.
    void require_member(const char* routine, int pe) const;

    /// Whether they are the same team of the library, and not just the same PEs.
    friend bool operator==(const team& a, const team& b) noexcept { return a.handle_ == b.handle_; }

private:
    static team owning(shmem_team_t handle);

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
