// An alltoall of short blocks between nodes: the leaders relay them by Bruck's algorithm.
#pragma once

#include "collectives/algorithms/pipeline.hpp"

namespace isoshmem {

/// Replaces the block for each member with the block from it. All blocks fit in one piece.
class Relay final : public Pipeline {
public:
    Relay(Group& members, std::span<std::byte> blocks)
        : Pipeline(members, blocks.data(), blocks.data(), blocks.size(), Spread::unstage),
          block_size_(blocks.size() / static_cast<std::size_t>(members.size())),
          slot_size_(block_size_ * members.shape().most_on_a_node * members.shape().most_on_a_node) {}

private:
    Task between_nodes(const Piece& piece, int lane) override {
        if (lane != 0) {
            co_return;
        }
        slots_.resize(slot_size_ * static_cast<std::size_t>(group.n_node_groups()));
        for_each_pair(+1, [&](int slot, int peer, int other, std::size_t offset) {
            std::memcpy(block(slot, peer, other), piece.source_of(peer) + offset, block_size_);
        });
        std::vector<std::byte> sent;
        std::vector<std::byte> received;
        const std::vector<Hop> hops = alltoall_schedule(group.my_node_group(), group.n_node_groups());
        for (const Hop hop : hops) {
            sent.clear();
            for (int slot = 0; slot < group.n_node_groups(); ++slot) {
                sent.insert(sent.end(), block(slot, 0, 0),
                            block(slot, 0, 0) + (hop.carries(slot) ? slot_size_ : 0));
            }
            received.resize(sent.size());
            Messages<2> messages(group);
            messages.receive(group.rank_in(hop.from, 0), received);
            messages.send(group.rank_in(hop.to, 0), sent);
            co_await messages.all_done();
            const std::byte* next = received.data();
            for (int slot = 0; slot < group.n_node_groups(); ++slot) {
                if (hop.carries(slot)) {
                    std::copy_n(std::exchange(next, next + slot_size_), slot_size_, block(slot, 0, 0));
                }
            }
        }
        for_each_pair(-1, [&](int slot, int peer, int other, std::size_t offset) {
            std::memcpy(piece.dest_of(peer) + offset, block(slot, other, peer), block_size_);
        });
    }

    // Slot i is for the node group i ahead before it travels, and from the node group i behind afterwards.
    void for_each_pair(int direction, const auto& visit) {
        for (int slot = 0; slot < group.n_node_groups(); ++slot) {
            const int node_group =
                (group.my_node_group() + direction * slot + group.n_node_groups()) % group.n_node_groups();
            for (int peer = 0; peer < group.local_size(); ++peer) {
                for (int other = 0; other < group.size_of(node_group); ++other) {
                    visit(slot, peer, other,
                          static_cast<std::size_t>(group.rank_in(node_group, other)) * block_size_);
                }
            }
        }
    }

    std::byte* block(int slot, int sender, int receiver) {
        const int pair = sender * group.largest_node_group() + receiver;
        return slots_.data() + static_cast<std::size_t>(slot) * slot_size_ +
               static_cast<std::size_t>(pair) * block_size_;
    }

    std::size_t block_size_;
    std::size_t slot_size_; ///< for all blocks between two node groups, as if both were the largest
    std::vector<std::byte> slots_;
};

} // namespace isoshmem
