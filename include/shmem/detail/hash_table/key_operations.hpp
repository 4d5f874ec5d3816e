// The public operations that a map and a set have in common.
#pragma once

#include "../rpc/visit_fwd.hpp"
#include "table_batch.hpp"

namespace shmem::detail {

template <hash_key K, storable V, class Hash>
class key_operations : public distributed {
public:
    /// The type of a key.
    using key_type = K;

    /// The members, and the one that owns a key.
    const shmem::team& team() const noexcept { return table_->members(); }
    int owner(const view_t<K>& key) const { return table_->owner(key); }

    /// Not collective: it asks every member. Exact after a barrier, until a member changes the container.
    std::size_t size() const { return table_->size(); }
    bool empty() const { return size() == 0; }

    /// Whether the key is there.
    bool contains(const view_t<K>& key) const { return table_->contains(key); }

    /// The same through a shmem::rpc, so that many can be under way at once.
    auto contains_async(const view_t<K>& key) const {
        return key_calls<key_operations>::contains(*this, key);
    }

    /// False if the key is not there. Of the members that erase one at once, exactly one gets true.
    bool erase(const view_t<K>& key) { return table_->erase(key); }

    // The rest is collective.

    /// Erases each member's keys through an aggregator.
    template <key_range<K> Keys>
    void erase_all(Keys&& keys) {
        detail::erase_all(*table_, keys);
    }

    /// Makes room for about `count` keys in all, which saves the copying that growth does.
    void reserve(std::size_t count) { table_->reserve(count); }

    /// Erases everything and frees its memory.
    void clear() { table_->clear(); }

protected:
    friend access;

    using table = hash_table<K, V, Hash>;

    key_operations(const shmem::team& members, const char* name, Hash hash)
        : table_(std::make_unique<table>(members, name, std::move(hash))) {
        enroll(table_->id());
    }

    std::unique_ptr<table> table_; // apart, so that batches and views survive a move
};

} // namespace shmem::detail
