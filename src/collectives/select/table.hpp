// Which algorithm performs a collective. The choice depends only on what all members know alike, and not on
// whether a call blocks, so all make the same.
#pragma once

#include "base/settings.hpp"

#include <algorithm>
#include <array>

namespace isoshmem {

/// The most that a member can write into its sync slot in one round.
constexpr std::size_t post_capacity = kib - 16;

/// The most that a long collective, or one on private memory, moves in one round.
constexpr std::size_t piece_size = 512 * kib;

/// The most PEs of a node that all read each other's posts. For more, it is cheaper to go through a leader.
constexpr std::size_t most_flat_pes = 32;

/// How the members of a group are spread over nodes.
struct GroupShape {
    std::size_t members;
    std::size_t nodes;
    std::size_t most_on_a_node;
    bool has_consecutive_ranks; ///< on each node

    constexpr bool is_flat() const { return nodes == 1 && members <= most_flat_pes; }

    /// A pipeline's pieces are nearly equal. If every PE is alone on its node, it has nothing to overlap.
    constexpr std::size_t piece_of(std::size_t bytes) const {
        const std::size_t pieces = (bytes + piece_size - 1) / piece_size;
        return most_on_a_node == 1 || pieces <= 1 ? bytes
                                                  : round_up((bytes + pieces - 1) / pieces, cache_line);
    }

    /// What one lane carries of such a piece.
    constexpr std::size_t slice_of(std::size_t bytes) const { return piece_of(bytes) / most_on_a_node; }
};

/// `sync` also stands for the library's own reductions of one value, and `alltoalls` has a stride other
/// than 1.
enum class Collective {
    sync,
    broadcast,
    device_broadcast,
    collect,
    alltoall,
    alltoalls,
    reduce,
    reduce_scatter,
    scan
};

namespace selection {

using enum CollectiveAlgorithm;

/// The bytes are those of a member's source, or in an alltoall of one block.
using Condition = bool (*)(const GroupShape& group, std::size_t bytes);

struct Row {
    Collective collective;
    CollectiveAlgorithm algorithm;
    Condition can_run;
    Condition pays;
};

// clang-format off
constexpr bool always(const GroupShape&, std::size_t) { return true; }
constexpr bool one_node(const GroupShape& group, std::size_t) { return group.nodes == 1; }
constexpr bool many_nodes(const GroupShape& group, std::size_t) { return group.nodes > 1; }
constexpr bool consecutive(const GroupShape& group, std::size_t) { return group.has_consecutive_ranks; }
constexpr bool fits_post(const GroupShape&, std::size_t bytes) { return bytes <= post_capacity; }
constexpr bool flat_post(const GroupShape& group, std::size_t bytes) { return group.is_flat() && bytes <= post_capacity; }
constexpr bool flat_short(const GroupShape& group, std::size_t bytes) { return group.is_flat() && bytes <= 32 * kib; }
constexpr bool one_piece(const GroupShape& group, std::size_t bytes) { return group.nodes == 1 && bytes <= piece_size; }
constexpr bool blocks_in_one_piece(const GroupShape& group, std::size_t bytes) { return one_piece(group, bytes * group.members); }
constexpr bool all_flat_short(const GroupShape& group, std::size_t bytes) { return flat_short(group, bytes * group.members); }
constexpr bool short_shares(const GroupShape& group, std::size_t bytes) { return bytes < group.members * kib; }

// Operands that follow an offer in a post are not aligned for every type.
constexpr bool unposted_piece(const GroupShape& group, std::size_t bytes) { return bytes > post_capacity && one_piece(group, bytes); }

// A tree and recursive doubling send everything log(nodes) times, so from some size on scattering is quicker.
constexpr bool long_for_tree(const GroupShape& group, std::size_t bytes) { return group.nodes > 2 && bytes >= 128 * kib; }
constexpr bool slice_long_for_tree(const GroupShape& group, std::size_t bytes) { return long_for_tree(group, group.slice_of(bytes)); }
constexpr bool slice_long_for_doubling(const GroupShape& group, std::size_t bytes) { return group.slice_of(bytes) >= 64 * kib; }

// Bruck's algorithm sends each block log(nodes) / 2 times, which pays while a message's latency dwarfs its size.
constexpr bool tiny_blocks(const GroupShape& group, std::size_t bytes) { return group.members > 2 && bytes <= 512; }
constexpr bool leaders_can_hold(const GroupShape& group, std::size_t bytes) {
    return group.nodes > 1 && bytes * group.members <= piece_size &&
           bytes * group.most_on_a_node * group.most_on_a_node * group.nodes <= 16 * mib;
}

/// A collective takes the first of its rows that can run and pays. Its last row must always do both.
constexpr std::array table = {
    Row{Collective::sync,             flat,      flat_post,           always},
    Row{Collective::sync,             leaders,   always,              always},
    Row{Collective::broadcast,        direct,    one_node,            flat_short},
    Row{Collective::broadcast,        leaders,   fits_post,           always},
    Row{Collective::broadcast,        scatter,   many_nodes,          slice_long_for_tree},
    Row{Collective::broadcast,        pipeline,  always,              always},
    Row{Collective::device_broadcast, scatter,   many_nodes,          long_for_tree},
    Row{Collective::device_broadcast, leaders,   always,              always},
    Row{Collective::collect,          direct,    one_node,            always},
    Row{Collective::collect,          circulant, always,              always},
    Row{Collective::alltoall,         direct,    blocks_in_one_piece, flat_short},
    Row{Collective::alltoall,         bruck,     leaders_can_hold,    tiny_blocks},
    Row{Collective::alltoall,         pairwise,  always,              always},
    Row{Collective::alltoalls,        bruck,     leaders_can_hold,    tiny_blocks},
    Row{Collective::alltoalls,        pairwise,  always,              always},
    Row{Collective::reduce,           flat,      flat_post,           always},
    Row{Collective::reduce,           leaders,   fits_post,           always},
    Row{Collective::reduce,           direct,    unposted_piece,      all_flat_short},
    Row{Collective::reduce,           scatter,   many_nodes,          slice_long_for_doubling},
    Row{Collective::reduce,           pipeline,  always,              always},
    Row{Collective::reduce_scatter,   allreduce, always,              short_shares},
    Row{Collective::reduce_scatter,   pairwise,  always,              always},
    Row{Collective::scan,             flat,      flat_post,           always},
    Row{Collective::scan,             pipeline,  consecutive,         always},
    Row{Collective::scan,             allgather, always,              always},
};
// clang-format on

/// The compiler unrolls the search, which leaves a few comparisons.
template <Collective collective, std::size_t index = 0>
[[gnu::always_inline]] constexpr CollectiveAlgorithm first_that_pays(const GroupShape& group,
                                                                     std::size_t bytes) {
    constexpr Row row = table[index];
    if constexpr (row.collective != collective) {
        return first_that_pays<collective, index + 1>(group, bytes);
    } else if constexpr (index + 1 == table.size() || table.at(index + 1).collective != collective) {
        return row.algorithm;
    } else {
        return row.can_run(group, bytes) && row.pays(group, bytes)
                   ? row.algorithm
                   : first_that_pays<collective, index + 1>(group, bytes);
    }
}

[[gnu::noinline]] inline bool can_perform(CollectiveAlgorithm algorithm, Collective collective,
                                          const GroupShape& group, std::size_t bytes) {
    return std::ranges::any_of(table, [&](const Row& row) {
        return row.collective == collective && row.algorithm == algorithm && row.can_run(group, bytes);
    });
}

} // namespace selection

/// `forced` is taken wherever it can run.
template <Collective collective>
[[gnu::always_inline]] inline CollectiveAlgorithm select_algorithm(const GroupShape& group, std::size_t bytes,
                                                                   CollectiveAlgorithm forced) {
    if (forced != CollectiveAlgorithm::automatic && selection::can_perform(forced, collective, group, bytes))
        [[unlikely]] {
        return forced;
    }
    return selection::first_that_pays<collective>(group, bytes);
}

} // namespace isoshmem
