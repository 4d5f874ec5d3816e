#include "collectives/algorithms/pipeline.hpp"
#include "collectives/collectives.hpp"

namespace isoshmem {
namespace {

Task broadcast_in_lane(Group& group, int lane, std::byte* data, std::size_t size, int roots_node) {
    return run_schedule(group, lane,
                        broadcast_schedule(group.my_node_group(), group.n_node_groups(), roots_node, size),
                        {data, even_blocks(group, size, 1)});
}

Task broadcast_short(Group& group, std::byte* dest, const std::byte* source, std::size_t size, int root) {
    co_await group.meet_leader({source, group.rank() == root ? size : 0});
    if (group.is_leader()) {
        if (group.is_local(root) && root != group.rank()) {
            std::memcpy(group.posted_by(0), group.posted_by(group.peer_of(root)), size);
        }
        if (group.n_node_groups() > 1) {
            co_await broadcast_in_lane(group, 0, group.posted_by(0), size, group.node_group_of(root));
        }
        group.release();
    }
    copy_bytes(dest, group.posted_by(0), dest != nullptr ? size : 0);
}

/// The root's node reads the root's source, and sends from there. On other nodes, each lane receives its
/// slice.
class LongBroadcast final : public Pipeline {
public:
    LongBroadcast(Group& members, std::byte* dest, const std::byte* source, std::size_t size, int root)
        : Pipeline(members, members.is_local(root) ? nullptr : dest,
                   members.rank() == root ? source : nullptr, size,
                   members.is_local(root) ? Spread::nothing : Spread::from_lanes),
          own_dest_(members.rank() == root && dest == source ? nullptr : dest),
          roots_node_(members.node_group_of(root)),
          root_(members.is_local(root) ? members.peer_of(root) : nobody) {}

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
        return broadcast_in_lane(group, lane, data + offset, size, roots_node_);
    }

    std::byte* own_dest_;
    int roots_node_;
    int root_; ///< as a local peer
};

} // namespace

Task broadcast(Group& group, std::byte* dest, const std::byte* source, std::size_t size, int root) {
    group.begin(Signature::of(Signature::Kind::broadcast, size));
    if (size > Post::capacity) {
        LongBroadcast pipeline(group, dest, source, size, root);
        co_await pipeline.run();
    } else if (group.is_flat()) {
        co_await group.exchange({source, group.rank() == root ? size : 0});
        copy_bytes(dest, group.rank() == root ? source : group.posted_by(root), dest != nullptr ? size : 0);
    } else {
        co_await broadcast_short(group, dest, source, size, root);
    }
    if (group.is_leader() && group.n_node_groups() > 1) {
        co_await limit_lead(group);
    }
}

} // namespace isoshmem
