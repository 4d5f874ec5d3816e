// A set of keys that is spread over a team.
#pragma once

#include "detail/hash_table/key_operations.hpp"

namespace shmem {

/// An unordered_map without values. Its operations have the same guarantees and costs.
///
/// It also has the members of detail::key_operations: team, owner, size, empty, contains,
/// contains_async, erase, erase_all, reserve and clear.
template <hash_key K, hash_for<K> Hash = hash<K>>
class unordered_set : public detail::key_operations<K, detail::nothing, Hash> {
    using base = detail::key_operations<K, detail::nothing, Hash>;
    using table = typename base::table;
    using base::table_;

public:
    /// Inserts that travel through an aggregator, whose rules apply. Once the set is destroyed or loaded,
    /// they throw std::logic_error.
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
    ///@{
    unordered_set() : unordered_set(shmem::team::world()) {}
    explicit unordered_set(const shmem::team& members, Hash hash = {})
        : base(members, "shmem::unordered_set", std::move(hash)) {}
    ///@}

    /// Of the members that insert a new key, exactly one gets true. Throws out_of_memory if this PE has no
    /// room for it.
    bool insert(const view_t<K>& key) { return table_->insert(key, {}); }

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

    /// Erases the keys for which `doomed(key)` holds, and returns their number in all.
    template <std::predicate<view_t<K>> Predicate>
    std::size_t erase_if(Predicate doomed) {
        return table_->erase_if([&](const view_t<K>& key, detail::nothing) -> bool { return doomed(key); });
    }

private:
    using entry = typename table::entry_type;

    static decltype(auto) present(const entry& e, const detail::strays& found) { return e.key.view(found); }
};

} // namespace shmem
