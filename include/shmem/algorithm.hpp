// Collective algorithms on whole containers. Each member works on its own elements.
#pragma once

#include "detail/algorithms/sample_sort.hpp"
#include "sequence.hpp"

namespace shmem {

/// Has a team, and this member's elements as local(): an array, sequence, map, set, queue or Bloom filter.
template <class C>
concept container = requires(C& c) {
    { c.team() } -> std::convertible_to<const team&>;
    { c.local() } -> std::ranges::forward_range;
};

/// How local() shows an element.
template <container C>
using local_reference_t = std::ranges::range_reference_t<decltype(std::declval<C&>().local())>;

/// Calls `visit` on every element, at its owner, between two barriers.
template <container C, std::invocable<local_reference_t<C>> Visit>
void for_each(C& elements, Visit visit) {
    elements.team().barrier();
    for (auto&& element : elements.local()) {
        std::invoke(visit, std::forward<decltype(element)>(element));
    }
    elements.team().barrier();
}

/// The same for an array, with each element's index first.
template <class T, std::invocable<std::size_t, T&> Visit>
void for_each(array<T>& elements, Visit visit) {
    elements.team().barrier();
    const std::span<T> mine = elements.local();
    for (std::size_t i = 0; i < mine.size(); ++i) {
        std::invoke(visit, elements.global_index(i), mine[i]);
    }
    elements.team().barrier();
}

/// Combines `initial` and the projection of every element, and gives all members the same result. Members
/// combine their own elements first, so `op` should commute, except on an array distributed by block.
template <container C, transferable T, combiner<T> Op = std::plus<>, class Projection = std::identity>
    requires std::is_invocable_r_v<T, Projection&, local_reference_t<C>>
[[nodiscard]] T reduce(C& elements, T initial, Op op = {}, Projection project = {}) {
    detail::check_call<T>(elements.team().handle(), "shmem::reduce");
    elements.team().barrier();
    std::optional<T> own;
    auto&& mine = elements.local();
    if (auto next = std::ranges::begin(mine); next != std::ranges::end(mine)) {
        auto total = static_cast<T>(std::invoke(project, *next));
        while (++next != std::ranges::end(mine)) {
            total = detail::combined<T>(op, total, static_cast<T>(std::invoke(project, *next)));
        }
        own = total;
    }
    for (const auto& [partial] : detail::values_of_all(elements.team(), own)) {
        if (partial) {
            initial = detail::combined<T>(op, initial, *partial);
        }
    }
    return initial;
}

/// `Less` orders what `Key` makes of two elements.
template <class Less, class Key, class T>
concept orders_by_key =
    std::strict_weak_order<Less&, std::invoke_result_t<Key&, const T&>, std::invoke_result_t<Key&, const T&>>;

/// Sorts by `key(element)`, with a sample sort, and keeps the distribution. It is not stable. A member needs
/// room for about its elements again; if it has none, all throw and no element is lost. With std::less or
/// std::greater, NaNs go last.
template <class T, class Less = std::less<>, class Key = std::identity>
    requires orders_by_key<Less, Key, T>
void sort(array<T>& elements, Less order = {}, Key key = {}) {
    auto less = detail::order_by<T>(order, key);
    const team& members = elements.team();
    members.barrier();
    const std::span<T> mine = elements.local();
    std::sort(mine.begin(), mine.end(), less);
    const std::vector<std::size_t> cuts = detail::cuts_by_sampling<T>(members, mine, elements.size(), less);

    // Each member learns which piece of each other's elements is its own.
    struct piece {
        std::size_t first;
        std::size_t count;
    };
    std::vector<piece> pieces(cuts.size() - 1);
    for (std::size_t member = 0; member < pieces.size(); ++member) {
        pieces[member] = {cuts[member], cuts[member + 1] - cuts[member]};
    }
    alltoall(members, pieces);
    std::vector<std::size_t> starts(cuts.size());
    std::size_t first_index = 0;
    for (std::size_t member = 0; member < pieces.size(); ++member) {
        starts[member + 1] = starts[member] + pieces[member].count;
        first_index += pieces[member].first;
    }

    const auto merged = detail::room_to_merge<T>(members, starts.back());
    detail::for_each_member(members, [&](int member) {
        const auto [first, count] = pieces[static_cast<std::size_t>(member)];
        if (count != 0) {
            const global_ref<T> source = elements[elements.layout().index_of(member, first)];
            shmem_getmem_nbi(&merged[starts[static_cast<std::size_t>(member)]], source.address(),
                             count * sizeof(T), source.pe());
        }
    });
    members.barrier(); // everything has been read before anything is overwritten
    detail::merge_runs<T>({merged.get(), starts.back()}, starts, less);
    elements.put(first_index, {merged.get(), starts.back()});
    members.barrier();
}

/// The same for a sequence of any type. It is stable, so the result does not depend on the number of members,
/// and it leaves each of them about as many elements.
template <class T, class Less = std::less<>, class Key = std::identity>
    requires orders_by_key<Less, Key, T>
void sort(sequence<T>& elements, Less order = {}, Key key = {}) {
    auto less = detail::order_by<T>(order, key);
    const team members = elements.team();
    const std::span<T> mine = elements.local();
    std::stable_sort(mine.begin(), mine.end(), less);
    std::vector<std::size_t> counts = detail::cuts_by_sampling<T>(members, mine, elements.size(), less);
    std::adjacent_difference(counts.begin(), counts.end(), counts.begin());
    received<T> runs =
        detail::exchange_values(members, std::move(elements).release(), std::span(counts).subspan(1));
    std::partial_sum(runs.counts.begin(), runs.counts.end(), counts.begin() + 1);
    detail::merge_runs<T>(runs.values, counts, less);
    elements = sequence<T>(members, std::move(runs.values));
}

/// An element of a container, as a value that owns its strings and vectors.
template <container C>
using element_value_t = detail::owned_t<local_reference_t<C>>;

/// The `k` elements with the greatest keys, greatest first, on all members. Of equal ones it takes those of
/// the lowest member. With std::greater it gives the least. NaNs come last.
template <container C, class Less = std::less<>, class Key = std::identity>
    requires storable<element_value_t<C>> && orders_by_key<Less, Key, element_value_t<C>>
[[nodiscard]] std::vector<element_value_t<C>> top_k(C& elements, std::size_t k, Less order = {},
                                                    Key key = {}) {
    using T = element_value_t<C>;
    auto less = detail::order_by<T>(order, key, false);
    const auto greater = [&](const T& a, const T& b) { return less(b, a); };
    elements.team().barrier();
    std::vector<T> best;
    bool is_full = false;
    for (const auto& element : elements.local()) {
        T value = detail::copy_of<T>(element);
        if (k != 0 && (!is_full || greater(value, best[k - 1]))) {
            best.push_back(std::move(value));
        }
        if (k != 0 && best.size() / 2 == k) {
            detail::keep_first(best, k, greater);
            is_full = true;
        }
    }
    detail::keep_first(best, k, greater);
    best = detail::collect_values<T>(elements.team(), best);
    detail::keep_first(best, k, greater);
    return best;
}

} // namespace shmem
