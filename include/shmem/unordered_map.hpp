// A hash table that is spread over a team.
#pragma once

#include "detail/key_operations.hpp"

namespace shmem {

/// For a key that is there already: its value stays.
struct keep_old {
    template <class V>
    V operator()(V old, const V&) const {
        return old;
    }
};

/// For a key that is there already: its value is replaced.
struct keep_new {
    template <class V>
    V operator()(const V&, V offered) const {
        return offered;
    }
};

/// Each key has an owner, which follows from its hash. The table grows as it needs to.
///
/// Operations on one key are one-sided and atomic: they need no help from the owner, and take effect at one
/// moment between call and return, whatever other members do. One that throws has changed nothing. On each
/// PE, one thread at a time may use the map. Callbacks run under a lock, so they must not use it or
/// communicate.
///
/// It also has the members of detail::key_operations: team, owner, size, empty, contains, erase, erase_all,
/// reserve and clear.
template <hash_key K, storable V, hash_for<K> Hash = hash<K>>
class unordered_map : public detail::key_operations<K, V, Hash> {
    using base = detail::key_operations<K, V, Hash>;
    using table = typename base::table;
    using base::table_;
    using shard = typename table::shard_type;
    using position = typename table::position;

public:
    using mapped_type = V;

    /// Inserts that travel through an aggregator, whose rules apply. It must not outlive the map.
    class batch_type {
    public:
        /// Queues an insert, which is in the map by the end of finish.
        void insert(const view_t<K>& key, const view_t<V>& value) { batch_.push(key, value); }

        /// As aggregator::poll.
        void poll() { batch_.poll(); }

        /// Collective. Returns when all members' inserts are in the map, and may be followed by more. If an
        /// owner had no memory for some, all members throw out_of_memory.
        void finish() { batch_.finish(); }

    private:
        friend unordered_map;

        template <class Combine>
        batch_type(table& target, Combine combine, const aggregator_options& options)
            : batch_(target, options,
                     [combine = std::move(combine)](shard& held, position at, std::uint64_t place,
                                                    const auto& item, int) mutable {
                         merge(held, at, place, item.first, item.second, combine);
                     }) {}

        detail::table_batch<table, V> batch_;
    };

    /// Collective, on the world or on a team. Throws on all members alike.
    unordered_map() : unordered_map(shmem::team::world()) {}
    explicit unordered_map(const shmem::team& members, Hash hash = {})
        : base(members, "shmem::unordered_map", std::move(hash)) {}

    /// A copy of the value, or nothing if the key is not there.
    std::optional<V> find(const view_t<K>& key) const {
        return table_->read(key, [](shard& held, position at) {
            return at.found ? std::optional<V>(held.value_at(at)) : std::nullopt;
        });
    }

    /// A copy of the value. Throws std::out_of_range if the key is not there.
    V at(const view_t<K>& key) const {
        std::optional<V> value = find(key);
        if (!value) {
            detail::raise<std::out_of_range>("shmem::unordered_map::at: the key is not in the map.");
        }
        return *std::move(value);
    }

    /// These three give true if the key is new, and throw out_of_memory if this PE has no room for it. If the
    /// key is there, insert leaves its value alone.
    bool insert(const view_t<K>& key, const view_t<V>& value) { return table_->insert(key, value); }

    /// If the key is there, its value is replaced.
    bool insert_or_assign(const view_t<K>& key, const view_t<V>& value) {
        return insert_or_combine(key, value, keep_new{});
    }

    /// If the key is there, its value becomes `combine(old, value)`.
    template <combiner<V> Combine>
    bool insert_or_combine(const view_t<K>& key, const view_t<V>& value, Combine combine) {
        return table_->write(key, [&](shard& held, position at, std::uint64_t place) {
            merge(held, at, place, key, value, combine);
            return !at.found;
        });
    }

    /// Calls `change` here, on a copy of the value, and stores the result. False if the key is not there.
    template <std::invocable<V&> Change>
    bool update(const view_t<K>& key, Change change) {
        return table_->write(key, [&](shard& held, position at, std::uint64_t) {
            if (at.found) {
                V value = held.value_at(at);
                std::invoke(change, value);
                held.assign(at, value);
            }
            return at.found;
        });
    }

    /// This member's entries, as pairs of key and value. Strings and vectors appear as views; other values
    /// can be changed. It is valid until any member next changes the map, so use it between barriers.
    auto local() { return table_->template local<&present>(); }
    auto local() const { return table_->template local<&present_const>(); }

    // The rest is collective.

    /// Opens a batch. The owner runs `combine(old, value)` for a key that is there already. One-sided
    /// operations may go on meanwhile.
    template <combiner<V> Combine = keep_old>
    [[nodiscard]] batch_type batch(Combine combine = {}, const aggregator_options& options = {}) {
        return {*table_, std::move(combine), options};
    }

    /// Looks up each member's keys through an aggregator. The results are in the order of the keys.
    template <detail::key_range<K> Keys>
    [[nodiscard]] std::vector<std::optional<V>> find_all(Keys&& keys) const {
        return detail::find_all<std::optional<V>>(*table_, keys, &detail::copy_of<V>);
    }

    /// Erases the entries for which `doomed(key, value)` holds, and returns their number in all.
    template <std::predicate<view_t<K>, view_t<V>> Predicate>
    std::size_t erase_if(Predicate doomed) {
        return table_->erase_if([&](const entry& e) { return doomed(e.key.view(), e.value.view()); });
    }

private:
    using entry = typename table::entry_type;

    static auto present(entry& e) {
        using key = decltype(std::as_const(e).key.view());
        return std::pair<key, decltype(e.value.view())>(e.key.view(), e.value.view());
    }

    static auto present_const(const entry& e) {
        return std::pair<decltype(e.key.view()), decltype(e.value.view())>(e.key.view(), e.value.view());
    }

    template <class Combine>
    static void merge(shard& held, position at, std::uint64_t place, const view_t<K>& key,
                      const view_t<V>& value, Combine& combine) {
        if (!at.found) {
            held.insert(at, key, place, value);
        } else if constexpr (std::is_same_v<Combine, keep_new>) {
            held.assign(at, value);
        } else if constexpr (!std::is_same_v<Combine, keep_old>) {
            held.assign(at, static_cast<V>(combine(held.value_at(at), detail::copy_of<V>(value))));
        }
    }
};

} // namespace shmem
