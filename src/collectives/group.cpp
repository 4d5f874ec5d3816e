#include "collectives/group.hpp"

namespace isoshmem {

Group::Group(const GroupResources& resources, PeRange members, std::uint64_t key,
             SyncSlotTable::Claim sync_slot)
    : context_(resources.context), members_(members), key_(key),
      rank_(members.rank_of(context_.layout().my_pe())),
      has_every_pe_(members.size() == context_.pes().size()), sync_slots_(resources.sync_slots),
      slot_(std::move(sync_slot)) {
    const Layout& layout = context_.layout();
    for (int rank = 0; rank < size(); ++rank) {
        if (rank == 0 || layout.node_of(members.pe(rank)) != layout.node_of(members.pe(rank - 1))) {
            first_ranks_.push_back(rank);
        }
    }
    first_ranks_.push_back(size());
    for (int node_group = 0; node_group < n_node_groups(); ++node_group) {
        largest_node_group_ = std::max(largest_node_group_, size_of(node_group));
    }
    my_node_group_ = node_group_of(rank_);
    local_rank_ = rank_ - first_rank_of(my_node_group_);
    slots_.resize(static_cast<std::size_t>(size_of(my_node_group_)));
    slots_[static_cast<std::size_t>(local_rank_)] = sync_slots_.find(members.pe(rank_), slot_);
}

int Group::node_group_of(int rank) const {
    return static_cast<int>(std::ranges::upper_bound(first_ranks_, rank) - first_ranks_.begin()) - 1;
}

// Local peers may still be watching this last post when the sync slot is reused. They read only its round,
// which never goes back, so that is harmless.
void Group::leave() {
    begin({Signature::Kind::destroy});
    start_round(local_size());
    post({});
    for (const SyncSlotView& peer : slots_) {
        const std::atomic_ref round(peer.post(round_).round);
        wait_until(
            [&] { return round.load(std::memory_order_acquire) >= peer.base + round_; }); // as in await
    }
}

std::string Group::disagreement(int pe, std::optional<Signature> theirs) const {
    return fmt::format("this PE is in {}, but PE {} is in {}. All PEs must call the same collectives in the "
                       "same order, with the same sizes.",
                       signature_.describe(), pe,
                       theirs ? theirs->describe() : "another collective, or one of another size");
}

} // namespace isoshmem
