// A hash table that is spread over a team.
#pragma once

#include "collectives/operators.hpp"
#include "detail/hash_table/key_operations.hpp"
#include "detail/types/compound_assignment.hpp"

namespace shmem {

/// For a key that is there already: its value stays.
struct keep_old {
    /// The old value.
    template <class V>
    V operator()(V old, const V&) const {
        return old;
    }
};

/// For a key that is there already: its value is replaced.
struct keep_new {
    /// The new value.
    template <class V>
    V operator()(const V&, V offered) const {
        return offered;
    }
};

/// For a key that is there already, with a string or vector: the new elements are added at its end. A batch
/// and insert_or_combine do that in place, in a time that depends only on the new elements.
struct concatenate {
    /// The two joined.
    template <class V>
    V operator()(V old, const V& more) const
        requires detail::is_sequence<V>
    {
        old.insert(old.end(), more.begin(), more.end());
        return old;
    }
};

/// Each key has an owner, which follows from its hash. The table grows as it needs to.
///
/// Operations on one key are one-sided and atomic: they need no help from the owner, and take effect at one
/// moment between call and return, whatever other members do. One that throws has changed nothing. On each
/// PE, one thread at a time may use the map. Callbacks run under a lock, so using a hash table there throws
/// std::logic_error.
///
/// It also has the members of detail::key_operations: team, owner, size, empty, contains,
/// contains_async, erase, erase_all, reserve and clear.
template <hash_key K, storable V, hash_for<K> Hash = hash<K>>
class unordered_map : public detail::key_operations<K, V, Hash> {
    using base = detail::key_operations<K, V, Hash>;
    using table = typename base::table;
    using base::table_;
    using shard = typename table::shard_type;
    using position = typename table::position;

public:
    /// The type of a value.
    using mapped_type = V;

    /// Inserts that travel through an aggregator, whose rules apply. Once the map is destroyed or loaded,
    /// they throw std::logic_error.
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

    /// What `map[key]` gives. Reading it inserts `V()` if the key is new, and so do `+=` and its kin, `++`
    /// and `--`. Each is one atomic operation. `auto x = map[key]` copies the reference; `V x = map[key]`
    /// reads.
    class reference : public detail::compound_assignment<reference, V, !detail::is_sequence<V>> {
        using operators = detail::compound_assignment<reference, V, !detail::is_sequence<V>>;

    public:
        /// Refers to the same key.
        reference(const reference&) = default;

        /// Refused, as for a global_ref.
        reference(reference&&) = delete;

        /// The type of the value, which can be assigned to.
        ///@{
        using value_type = V;
        static constexpr bool is_writable = true;
        ///@}

        /// A copy of the value.
        ///@{
        V load() const {
            return map_.write(key_, [&](shard& held, position at, std::uint64_t place) {
                return held.value_at(at.found ? at : held.insert(at, key_, place, V()));
            });
        }
        operator V() const { return load(); }
        ///@}

        /// As insert_or_assign.
        ///@{
        const reference& operator=(const view_t<V>& value) const {
            keep_new assign;
            map_.write(key_, [&](shard& held, position at, std::uint64_t place) {
                merge(held, at, place, key_, value, assign);
            });
            return *this;
        }
        // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): storing a key's own value is harmless.
        const reference& operator=(const reference& other) const {
            *this = view_t<V>(other.load());
            return *this;
        }
        ///@}

        using operators::operator+=;

        /// As append, for a string or vector.
        ///@{
        void operator+=(const view_t<V>& elements) const
            requires detail::is_sequence<V>
        {
            map_.write(key_, [&](shard& held, position at, std::uint64_t place) {
                held.append(at, key_, place, elements);
            });
        }
        template <class Sequence = V>
        void push_back(const typename Sequence::value_type& element) const
            requires detail::is_sequence<V>
        {
            *this += view_t<V>(std::addressof(element), 1);
        }
        ///@}

    private:
        friend unordered_map;
        friend operators;

        reference(table& map, const view_t<K>& key) : map_(map), key_(detail::copy_of<K>(key)) {}

        std::pair<V, V> apply(auto change, const auto& operand) const {
            return map_.write(key_, [&](shard& held, position at, std::uint64_t place) {
                V old = at.found ? held.value_at(at) : V();
                V changed = old;
                change(changed, operand);
                at.found ? held.assign(at, changed) : void(held.insert(at, key_, place, changed));
                return std::pair(std::move(old), std::move(changed));
            });
        }

        table& map_;
        K key_;
    };

    /// Collective, on the world or on a team. Throws on all members alike.
    ///@{
    unordered_map() : unordered_map(shmem::team::world()) {}
    explicit unordered_map(const shmem::team& members, Hash hash = {})
        : base(members, "shmem::unordered_map", std::move(hash)) {}
    ///@}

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
            table_->block().name().template raise<std::out_of_range>(
                "shmem::unordered_map::at: the ", detail::key_text(key), " is not in the map.");
        }
        return *std::move(value);
    }

    /// A reference to the key's value. Nothing happens until it is used.
    [[nodiscard]] reference operator[](const view_t<K>& key) { return {*table_, key}; }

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

    /// For a string or vector: adds elements at the end of the key's value, in a time that on average depends
    /// only on them. True if the key is new.
    bool append(const view_t<K>& key, const view_t<V>& elements)
        requires detail::is_sequence<V>
    {
        return insert_or_combine(key, elements, concatenate{});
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

    // The next three travel through a shmem::rpc, whose rules apply.

    /// Runs `f(value, args...)` or `f(key, value, args...)` on the key's owner, atomically, after inserting
    /// `V()` if the key is new. `value` is a `V&`, or a `sequence_ref<V>&` if `f` takes that. If `f` has a
    /// result, this gives a future of it. `f` runs under a lock: it may start visits and calls, but must use
    /// no one-sided operation of a hash table.
    template <remote_function F, class... Args>
    auto visit(const view_t<K>& key, F f, Args&&... args) {
        return detail::key_calls<base>::template visit<true>(*this, key, f, args...);
    }

    /// The same, but nothing happens if the key is not there. A result comes in a std::optional.
    template <remote_function F, class... Args>
    auto visit_if_exists(const view_t<K>& key, F f, Args&&... args) {
        return detail::key_calls<base>::template visit<false>(*this, key, f, args...);
    }

    /// As find, but many can be under way at once.
    future<std::optional<V>> find_async(const view_t<K>& key) const {
        return detail::key_calls<base>::find(*this, key);
    }

    /// This member's entries, as pairs of key and value. Strings and vectors appear as views, and serialized
    /// types as copies; transferable values can be changed. It is valid until any member next changes the
    /// map, so use it between barriers.
    ///@{
    auto local() { return table_->template local<&present>(); }
    auto local() const { return table_->template local<&present_const>(); }
    ///@}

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
        return table_->erase_if(
            [&](const view_t<K>& key, const view_t<V>& value) -> bool { return doomed(key, value); });
    }

private:
    using entry = typename table::entry_type;

    static auto present(entry& e, const detail::strays& found) {
        using key = decltype(std::as_const(e).key.view());
        return std::pair<key, decltype(e.value.view())>(e.key.view(found), e.value.view(found));
    }

    static auto present_const(const entry& e, const detail::strays& found) {
        return std::pair<decltype(e.key.view()), decltype(e.value.view())>(e.key.view(found),
                                                                           e.value.view(found));
    }

    template <class Combine>
    static void merge(shard& held, position at, std::uint64_t place, const view_t<K>& key,
                      const view_t<V>& value, Combine& combine) {
        if (!at.found) {
            held.insert(at, key, place, value);
        } else if constexpr (std::is_same_v<Combine, keep_new>) {
            held.assign(at, value);
        } else if constexpr (std::is_same_v<Combine, concatenate>) {
            held.append(at, key, place, value);
        } else if constexpr (!std::is_same_v<Combine, keep_old>) {
            held.assign(at, detail::combined<V>(combine, held.value_at(at), detail::copy_of<V>(value)));
        }
    }
};

} // namespace shmem
