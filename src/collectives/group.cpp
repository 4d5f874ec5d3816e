#include "collectives/group.hpp"

#include <numeric>

namespace isoshmem {

Group::Group(const GroupResources& resources, PeRange members, std::uint64_t key,
             SyncSlotTable::Claim sync_slot)
    : resources_(resources), members_(std::move(members)), key_(key),
      rank_(members_.rank_of(context().layout().my_pe())),
      forced_(context().transport().settings.collective_algorithm),
      has_every_pe_(size() == context().pes().size()), slot_(std::move(sync_slot)) {
    const Layout& layout = context().layout();
    std::vector<int> by_node(static_cast<std::size_t>(layout.n_nodes()), -1);
    const auto node_group = [&](int rank) -> int& {
        return by_node[static_cast<std::size_t>(layout.node_of(members_.pe(rank)))];
    };
    std::vector<int> sizes;
    bool is_consecutive = true;
    for (int rank = 0; rank < size(); ++rank) {
        if (node_group(rank) < 0) {
            node_group(rank) = static_cast<int>(sizes.size());
            sizes.push_back(0);
        }
        is_consecutive = is_consecutive && node_group(rank) + 1 == std::ssize(sizes);
        ++sizes[static_cast<std::size_t>(node_group(rank))];
    }
    if (!is_consecutive) {
        ranks_by_node_.resize(static_cast<std::size_t>(size()));
        std::iota(ranks_by_node_.begin(), ranks_by_node_.end(), 0);
        std::ranges::stable_sort(ranks_by_node_, {}, node_group);
    }
    starts_.resize(sizes.size() + 1);
    std::partial_sum(sizes.begin(), sizes.end(), starts_.begin() + 1);
    shape_ = {static_cast<std::size_t>(size()), sizes.size(),
              static_cast<std::size_t>(std::ranges::max(sizes)), is_consecutive};
    smallest_node_group_ = std::ranges::min(sizes);
    my_node_group_ = node_group(rank_);
    slots_.resize(static_cast<std::size_t>(size_of(my_node_group_)));
    local_rank_ = peer_of(rank_);
    slots_[static_cast<std::size_t>(local_rank_)] = resources_.sync_slots.find(layout.my_pe(), slot_);
}

int Group::node_group_of(int rank) const {
    const auto node_of = [&](int member) { return context().layout().node_of(members_.pe(member)); };
    int node_group = 0;
    while (node_of(rank_in(node_group, 0)) != node_of(rank)) {
        ++node_group;
    }
    return node_group;
}

int Group::peer_of(int rank) const {
    int peer = 0;
    while (rank_of_peer(peer) != rank) {
        ++peer;
    }
    return peer;
}

Task Group::sync_local_peers() {
    const bool are_few = slots_.size() <= most_flat_pes;
    auto have_posted = are_few ? exchange() : meet_leader();
    co_await have_posted;
    if (!are_few && is_leader()) {
        release();
    }
}

void Group::finish(Task& task) {
    while (!task.advance()) {
        context().progress().wait_until(task.innermost_condition(), awaited_);
    }
}

// Local peers may still be watching this last post when the sync slot is reused. They read only its round,
// which never goes back, so that is harmless.
void Group::leave() {
    await_requests();
    begin({Signature::Kind::destroy});
    start_round(local_size(), {});
    post();
    for (const SyncSlotView& peer : slots_) {
        const std::atomic_ref round(peer.post(round_).round);
        context().progress().wait_until(
            [&] { return round.load(std::memory_order_acquire) >= peer.base + round_; }, awaited_);
    }
}

void Group::report_disagreement(int pe, std::optional<Signature> theirs) const {
    abort_job(
        fmt::format("this PE is in {}, but PE {} is in {}. All PEs must call the same collectives in the "
                    "same order, with the same sizes.",
                    signature_.describe(), pe,
                    theirs ? theirs->describe() : "another collective, or one of another size"));
}

} // namespace isoshmem
