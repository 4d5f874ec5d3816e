// Teams: groups that the program makes by splitting others.
#pragma once

#include "collectives/group.hpp"

namespace isoshmem {

class Team {
public:
    Team(const GroupResources& resources, PeRange members, std::uint64_t key, SyncSlotTable::Claim sync_slot)
        : group_(resources, std::move(members), key, std::move(sync_slot)) {}

    Group& group() { return group_; }
    const PeRange& members() const { return group_.members(); }

    /// Collective. Makes a team from each range of PEs, which this PE is in; sibling teams are
    /// disjoint and have the same position in the list. Gives nothing, on every member, unless all are
    /// `able`.
    std::optional<std::vector<std::unique_ptr<Team>>> split(std::span<const PeRange> my_teams, bool able);

    /// Collective. The members that pass the same colour, in the order of their keys and then of their ranks.
    /// Nothing for a negative colour.
    std::optional<PeRange> members_of_color(int color, int key);

    int num_contexts = 0; ///< only remembered: contexts are not reserved

private:
    Group group_;
    std::uint64_t splits_ = 0;
};

/// The row and the column of a rank, when `size` ranks are laid out in rows of `width`.
std::array<Progression, 2> row_and_column(int rank, int size, int width);

} // namespace isoshmem
