// What remote calls and storage need of the containers' private parts.
#pragma once

#include "../hash_table/key_operations.hpp"

namespace shmem::detail {

struct access {
    template <class K, class V, class Hash>
    static auto& table_of(const key_operations<K, V, Hash>& keys) {
        return *keys.table_;
    }

    static const team_block& block_of(const auto& array) { return array.block_; }
    static auto& exchange_of(auto& aggregator) { return aggregator.exchange_; }
    static auto& lists_of(auto& multimap) { return multimap.lists_; }

    /// All that this member has of an array, halos included.
    template <class Array>
    static auto elements_of(Array& array) {
        return array.own_elements();
    }

    /// Collective. An array like this one, of another size.
    template <class Array>
    static Array resized(const Array& array, auto... extents) {
        return Array(array.team(), extents..., array.how_);
    }
};

} // namespace shmem::detail
