// Which PEs form a node, that is, map each other's memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace isoshmem {

class Layout {
public:
    /// PEs with equal keys share a node. Nodes are numbered in the order of their first PEs.
    Layout(int my_pe, std::span<const std::uint64_t> node_keys);

    int my_pe() const { return my_pe_; }
    int n_pes() const { return static_cast<int>(node_of_.size()); }
    int n_nodes() const { return static_cast<int>(pes_of_.size()); }
    int node_of(int pe) const { return node_of_[static_cast<std::size_t>(pe)]; }
    bool on_my_node(int pe) const { return node_of(pe) == node_of(my_pe_); }

    /// The lowest PE that is not on my node.
    std::optional<int> first_remote_pe() const {
        for (int pe = 0; pe < n_pes(); ++pe) {
            if (!on_my_node(pe)) {
                return pe;
            }
        }
        return std::nullopt;
    }

    /// The PEs of my node in ascending order, myself included.
    std::span<const int> local_pes() const { return pes_of(node_of(my_pe_)); }

    /// Its place among the PEs of its node.
    int local_rank_of(int pe) const { return local_rank_of_[static_cast<std::size_t>(pe)]; }

    /// In ascending order.
    std::span<const int> pes_of(int node) const { return pes_of_[static_cast<std::size_t>(node)]; }

    /// The PE of that node to which I send what any of them could execute.
    int counterpart_on(int node) const {
        return pes_of(node)[static_cast<std::size_t>(local_rank_of(my_pe_)) % pes_of(node).size()];
    }

    /// The PE after me in the ring of my node's PEs.
    int next_local_pe() const {
        return local_pes()[static_cast<std::size_t>(local_rank_of(my_pe_) + 1) % local_pes().size()];
    }

private:
    int my_pe_;
    std::vector<int> node_of_;
    std::vector<int> local_rank_of_;
    std::vector<std::vector<int>> pes_of_;
};

/// Consecutive PEs share a virtual node, and the nodes' sizes differ by at most one.
constexpr int virtual_node_of(int pe, int n_pes, int virtual_nodes) {
    return static_cast<int>(static_cast<long long>(pe) * virtual_nodes / n_pes);
}

} // namespace isoshmem
