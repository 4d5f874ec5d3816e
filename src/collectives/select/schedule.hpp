// Who sends what to whom, as pure functions of (rank, size). All take a logarithmic number of steps.
//
// The data is thought of as `size` blocks. In each step a rank sends and receives at once, and then merges.
#pragma once

#include <vector>

namespace isoshmem {

/// Blocks first, first + 1, and so on, modulo the size.
struct BlockRange {
    int first = 0;
    int count = 0;

    bool covers(int block, int size) const { return block - first + (block < first ? size : 0) < count; }
    bool operator==(const BlockRange&) const = default;
};

enum class Merge {
    fill,           ///< the blocks arrive in place; none of them is being sent
    replace,        ///< they replace ours after those have been sent
    combine_before, ///< theirs op ours
    combine_after,  ///< ours op theirs
};

constexpr int nobody = -1;

struct Step {
    int to = nobody;
    BlockRange sent{};
    int from = nobody;
    BlockRange received{};
    Merge merge = Merge::fill;
};

using Schedule = std::vector<Step>;

/// Recursive doubling. Every rank combines the same operands in the same order, which is that of the ranks.
/// With no data it is a barrier.
Schedule short_reduce_schedule(int rank, int size);

/// Reduce-scatter, then allgather, on a circulant graph: 2 (size - 1) blocks a rank for any size. Each block
/// is reduced on one rank only, so all get the same bits.
Schedule long_reduce_schedule(int rank, int size);

/// Each rank starts with the block of its own number. size - 1 blocks a rank.
Schedule allgather_schedule(int rank, int size);

/// A binomial tree.
Schedule short_broadcast_schedule(int rank, int size, int root);

/// Scatter, then allgather: at most 2 (size - 1) blocks a rank. The root receives nothing.
Schedule long_broadcast_schedule(int rank, int size, int root);

/// Each rank but the first ends with the combination of all before it.
Schedule exclusive_scan_schedule(int rank, int size);

/// Bruck's all-to-all. Slot i starts with what is meant for rank + i and ends with what came from rank - i.
/// In each step, the slots whose numbers have the bit `distance` set travel that far.
struct Hop {
    int to;
    int from;
    int distance;

    bool carries(int slot) const { return (slot & distance) != 0; }
};

std::vector<Hop> alltoall_schedule(int rank, int size);

} // namespace isoshmem
