// A set of keys that is spread over a team.
#pragma once

#include "detail/table_batch.hpp"

namespace shmem {

/// An unordered_map without values. Its operations have the same guarantees and costs.
template <hash_key K, hash_for<K> Hash = hash<K>>
class unordered_set {
    using table = detail::hash_table<K, detail::nothing, Hash>;

public:
    using key_type = K;

    /// Inserts that travel through an aggregator, whose rules apply. It must not outlive the set.
    class batch_type {
    public:
        /// Queues an insert, which is in the set by the end of finish.
        void insert(const view_t<K>& key) { batch_.push(key, {}); }

        /// As aggregator::poll.
        void poll() { batch_.poll(); }

        /// Collective. If an owner had no memory for some keys, all members throw out_of_memory.
        void finish() { batch_.finish(); }

    private:
        friend unordered_set;

        batch_type(table& target, const aggregator_options& options)
            : batch_(target, options, [](auto& held, auto at, std::uint64_t place, const auto& item, int) {
                  if (!at.found) {
                      held.insert(at, item.first, place, {});
                  }
              }) {}

        detail::table_batch<table, detail::nothing> batch_;
    };

    /// Collective, on the world or on a team. Throws on all members alike.
    unordered_set() : unordered_set(shmem::team::world()) {}
    explicit unordered_set(const shmem::team& members, Hash hash = {})
        : table_(std::make_unique<table>(members, "shmem::unordered_set", std::move(hash))) {}

    /// The members, and the one that owns a key.
    const shmem::team& team() const noexcept { return table_->members(); }
    int owner(const view_t<K>& key) const { return table_->owner(key); }

    /// Not collective: it asks every member. Exact after a barrier, until a member changes the set.
    std::size_t size() const { return table_->size(); }
    bool empty() const { return size() == 0; }

    /// Whether the key is there.
    bool contains(const view_t<K>& key) const { return table_->contains(key); }

    /// Of the members that insert a new key, or erase one that is there, exactly one gets true.
    bool insert(const view_t<K>& key) { return table_->insert(key, {}); }
    bool erase(const view_t<K>& key) { return table_->erase(key); }

    /// This member's keys. It is valid until any member next changes the set, so use it between barriers.
    auto local() const { return table_->template local<&present>(); }

    // The rest is collective.

    /// Opens a batch. One-sided operations may go on meanwhile.
    [[nodiscard]] batch_type batch(const aggregator_options& options = {}) { return {*table_, options}; }

    /// Looks up each member's keys through an aggregator. The results are in the order of the keys.
    template <detail::key_range<K> Keys>
    [[nodiscard]] std::vector<bool> contains_all(Keys&& keys) const {
        return detail::find_all<bool>(*table_, keys, [](detail::nothing) { return true; });
    }

    /// Erases each member's keys through an aggregator.
    template <detail::key_range<K> Keys>
    void erase_all(Keys&& keys) {
        detail::erase_all(*table_, keys);
    }

    /// Erases the keys for which `doomed(key)` holds, and returns their number in all.
    template <std::predicate<view_t<K>> Predicate>
    std::size_t erase_if(Predicate doomed) {
        return table_->erase_if([&](const entry& e) { return doomed(e.key.view()); });
    }

    /// Makes room for about `count` keys in all.
    void reserve(std::size_t count) { table_->reserve(count); }

    /// Erases everything and frees its memory.
    void clear() { table_->clear(); }

private:
    using entry = typename table::entry_type;

    static decltype(auto) present(const entry& e) { return e.key.view(); }

    std::unique_ptr<table> table_; // apart, so that batches and views survive a move
};

} // namespace shmem
