#include "collectives/algorithms/pipeline.hpp"
#include "collectives/collectives.hpp"
#include "collectives/node/share.hpp"

namespace isoshmem {
namespace {

Task broadcast_in_lane(Group& group, int lane, bool scatters, std::byte* data, std::size_t size,
                       int roots_node) {
    const auto schedule = scatters ? long_broadcast_schedule : short_broadcast_schedule;
    return run_schedule(group, lane, schedule(group.my_node_group(), group.n_node_groups(), roots_node),
                        {data, even_blocks(group, size, 1)});
}

Task broadcast_by_leaders(Group& group, std::byte* dest, const std::byte* source, std::size_t size,
                          int root) {
    co_await group.meet_leader({source, group.rank() == root ? size : 0});
    if (group.is_leader()) {
        if (group.is_local(root) && root != group.rank()) {
            std::memcpy(group.posted_by(0), group.posted_by(group.peer_of(root)), size);
        }
        if (group.n_node_groups() > 1) {
            co_await broadcast_in_lane(group, 0, false, group.posted_by(0), size, group.node_group_of(root));
        }
        group.release();
    }
    copy_bytes(dest, group.posted_by(0), dest != nullptr ? size : 0);
}

/// The root's node reads the root's source, and sends from there. On other nodes, each lane receives its
/// slice.
class LongBroadcast final : public Pipeline {
public:
    LongBroadcast(Group& members, std::byte* dest, const std::byte* source, std::size_t size, int root,
                  bool scatters)
        : Pipeline(members, members.is_local(root) ? nullptr : dest,
                   members.rank() == root ? source : nullptr, size,
                   members.is_local(root) ? Spread::nothing : Spread::from_lanes),
          own_dest_(dest), roots_node_(members.node_group_of(root)),
          root_(members.is_local(root) ? members.peer_of(root) : nobody), scatters_(scatters) {}

private:
    void within_node(const Piece& piece) override {
        if (root_ != nobody && own_dest_ != nullptr) {
            tend_network();
            copy_bytes(own_dest_ + piece.offset, piece.source_of(root_), piece.size);
        }
    }

    Task between_nodes(const Piece& piece, int lane) override {
        const auto [offset, size] = piece.slice(lane);
        std::byte* const data = root_ != nobody ? const_cast<std::byte*>(piece.source_of(root_))
                                                : piece.dest_of(group.local_rank());
        return broadcast_in_lane(group, lane, scatters_, data + offset, size, roots_node_);
    }

    std::byte* own_dest_;
    int roots_node_;
    int root_; ///< as a local peer
    bool scatters_;
};

Task broadcast_in_steps(Group& group, CollectiveAlgorithm algorithm, std::byte* dest, const std::byte* source,
                        std::size_t size, int root) {
    group.begin(Signature::of(Signature::Kind::broadcast, size));
    if (algorithm == CollectiveAlgorithm::leaders) {
        co_await broadcast_by_leaders(group, dest, source, size, root);
    } else {
        LongBroadcast pipeline(group, dest, source, size, root, algorithm == CollectiveAlgorithm::scatter);
        co_await pipeline.run();
    }
    if (group.is_leader() && group.n_node_groups() > 1) {
        co_await limit_lead(group);
    }
}

} // namespace

[[gnu::flatten]] Task broadcast(Group& group, std::byte* dest, const std::byte* source, std::size_t size,
                                int root, Start start) {
    if (const auto algorithm = group.algorithm_for<Collective::broadcast>(size);
        algorithm != CollectiveAlgorithm::direct) {
        return broadcast_in_steps(group, algorithm, dest, source, size, root);
    }
    return share(group, start,
                 {Signature::of(Signature::Kind::broadcast, size), {source, group.rank() == root ? size : 0}},
                 [=](const Offerer& offers) {
                     if (dest != nullptr) {
                         offers.copy_part(root, dest);
                     }
                 });
}

} // namespace isoshmem
