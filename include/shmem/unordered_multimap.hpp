// A hash table with any number of values for each key.
#pragma once

#include "detail/core/access.hpp"
#include "detail/hash_table/value_list.hpp"
#include "unordered_map.hpp"

namespace shmem {

/// A key's values lie next to each other at its owner, in the order in which they arrived. Adding one takes
/// constant time on average, however many there are. The guarantees are those of unordered_map.
template <hash_key K, storable V, hash_for<K> Hash = hash<K>>
class unordered_multimap : public detail::distributed {
    using list = detail::value_list<V>;
    using lists = unordered_map<K, typename list::type, Hash>;

public:
    /// The types of a key and of one value.
    ///@{
    using key_type = K;
    using mapped_type = V;
    ///@}

    /// How local() and visitors show a key's values: a `std::span<const V>` for a transferable type, and
    /// otherwise a forward range of `view_t<V>` whose size() counts them.
    using values_view = typename list::view;

    /// Inserts that travel through an aggregator, whose rules apply. Once the multimap is destroyed or
    /// loaded, they throw std::logic_error.
    class batch_type {
    public:
        /// Queues an insert, which is in the multimap by the end of finish.
        void insert(const view_t<K>& key, const view_t<V>& value) { batch_.insert(key, list::of(value)); }

        /// As aggregator::poll.
        void poll() { batch_.poll(); }

        /// Collective. If an owner had no memory for some values, all members throw out_of_memory.
        void finish() { batch_.finish(); }

    private:
        friend unordered_multimap;

        batch_type(lists& target, const aggregator_options& options)
            : batch_(target.batch(concatenate{}, options)) {}

        typename lists::batch_type batch_;
    };

    /// Collective, on the world or on a team. Throws on all members alike.
    ///@{
    unordered_multimap() : unordered_multimap(shmem::team::world()) {}
    explicit unordered_multimap(const shmem::team& members, Hash hash = {})
        : lists_(members, std::move(hash)) {
        enroll(detail::values_of_all(members, detail::fresh_id()).front().value);
    }
    ///@}

    /// The members, and the one that owns a key.
    ///@{
    const shmem::team& team() const noexcept { return lists_.team(); }
    int owner(const view_t<K>& key) const { return lists_.owner(key); }
    ///@}

    /// The number of distinct keys, and whether there are none. Exact after a barrier.
    ///@{
    std::size_t key_count() const { return lists_.size(); }
    bool empty() const { return lists_.empty(); }
    ///@}

    /// Adds a value. True if the key is new. Throws out_of_memory if this PE has no room.
    bool insert(const view_t<K>& key, const view_t<V>& value) { return lists_.append(key, list::of(value)); }

    /// A copy of the key's values, which is empty if the key is not there.
    std::vector<V> find(const view_t<K>& key) const { return values_in(lists_.find(key)); }

    /// The number of the key's values. Unless they are transferable, it fetches them.
    std::size_t count(const view_t<K>& key) const {
        if constexpr (std::is_same_v<values_view, std::span<const V>>) {
            return detail::access::table_of(lists_).read(
                key, [](auto& held, auto at) { return at.found ? held.stored_at(at).size : 0; });
        } else {
            return values_view(lists_.find(key).value_or(typename list::type())).size();
        }
    }

    /// Whether the key has a value.
    bool contains(const view_t<K>& key) const { return lists_.contains(key); }

    /// Erases the key with all its values. False if it is not there.
    bool erase(const view_t<K>& key) { return lists_.erase(key); }

    // The next three travel through a shmem::rpc, whose rules apply.

    /// As insert. It is in the multimap by the end of the rpc's finish.
    void insert_async(const view_t<K>& key, const view_t<V>& value) {
        lists_.visit(key, appender{}, list::of(value));
    }

    /// As find, but many can be under way at once.
    future<std::vector<V>> find_async(const view_t<K>& key) const {
        return lists_.find_async(key).then(&values_in);
    }

    /// As unordered_map::visit_if_exists. It runs `f(values, args...)` or `f(key, values, args...)`, where
    /// `values` is a values_view.
    template <remote_function F, class... Args>
    auto visit_if_exists(const view_t<K>& key, F, Args&&... args) const {
        return const_cast<lists&>(lists_).visit_if_exists(key, viewer<F>{}, args...);
    }

    /// This member's keys, as pairs of a key and its values_view. It is valid until any member next changes
    /// the multimap, so use it between barriers.
    auto local() const { return detail::access::table_of(lists_).template local<&present>(); }

    // The rest is collective.

    /// Opens a batch. One-sided operations may go on meanwhile.
    [[nodiscard]] batch_type batch(const aggregator_options& options = {}) { return {lists_, options}; }

    /// The number of values in all.
    std::size_t value_count() const {
        team().barrier();
        std::size_t count = 0;
        detail::access::table_of(lists_).for_each_own(
            [&](const view_t<K>&, list_view values) { count += values_view(values).size(); });
        return reduce(team(), count);
    }

    /// Makes room for about `count` keys in all.
    void reserve(std::size_t count) { lists_.reserve(count); }

    /// Erases everything and frees its memory.
    void clear() { lists_.clear(); }

private:
    friend detail::access;

    using list_view = view_t<typename list::type>;

    struct appender {
        void operator()(auto& values, list_view more) const { values.append(more); }
    };

    template <class F>
    struct viewer {
        template <class... Args>
            requires std::invocable<F&, values_view, Args...> ||
                     std::invocable<F&, const view_t<K>&, values_view, Args...> ||
                     std::invocable<F&, K, values_view, Args...>
        auto operator()(const view_t<K>& key, sequence_ref<typename list::type>& stored,
                        Args&&... args) const {
            F f{};
            const values_view values(list_view(stored.data(), stored.size()));
            if constexpr (std::invocable<F&, values_view, Args...>) {
                return f(values_view(values), std::forward<Args>(args)...);
            } else if constexpr (std::invocable<F&, const view_t<K>&, values_view, Args...>) {
                return f(key, values_view(values), std::forward<Args>(args)...);
            } else {
                return f(detail::copy_of<K>(key), values_view(values), std::forward<Args>(args)...);
            }
        }
    };

    static std::vector<V> values_in(std::optional<typename list::type> found) {
        return found ? list::values_in(*std::move(found)) : std::vector<V>();
    }

    static auto present(const detail::entry<K, typename list::type>& e, const detail::strays& found) {
        return std::pair<decltype(e.key.view()), values_view>(e.key.view(found),
                                                              values_view(e.value.view(found)));
    }

    lists lists_;
};

} // namespace shmem
