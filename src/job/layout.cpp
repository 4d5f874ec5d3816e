#include "job/layout.hpp"

#include <unordered_map>

namespace isoshmem {

Layout::Layout(int my_pe, std::span<const std::uint64_t> node_keys) : my_pe_(my_pe) {
    std::unordered_map<std::uint64_t, int> numbers;
    node_of_.reserve(node_keys.size());
    for (const std::uint64_t key : node_keys) {
        node_of_.push_back(numbers.try_emplace(key, static_cast<int>(numbers.size())).first->second);
    }
    pes_of_.resize(numbers.size());
    local_rank_of_.reserve(node_keys.size());
    for (int pe = 0; pe < n_pes(); ++pe) {
        std::vector<int>& pes = pes_of_[static_cast<std::size_t>(node_of(pe))];
        local_rank_of_.push_back(static_cast<int>(pes.size()));
        pes.push_back(pe);
    }
}

} // namespace isoshmem
