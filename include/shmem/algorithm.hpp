// Collective algorithms on whole containers. Each member works on its own elements.
#pragma once

#include "array.hpp"

#include <array>

namespace shmem {

/// Has a team, and this member's elements as local(): an array, map, set, queue or Bloom filter.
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

namespace detail {

/// `<` and `>` are no order on reals with a NaN among them, so NaNs go last.
template <class T, class Less>
auto total_order(Less less) {
    if constexpr (std::is_floating_point_v<T> &&
                  (std::is_same_v<Less, std::less<>> || std::is_same_v<Less, std::less<T>> ||
                   std::is_same_v<Less, std::ranges::less> || std::is_same_v<Less, std::greater<>> ||
                   std::is_same_v<Less, std::greater<T>> || std::is_same_v<Less, std::ranges::greater>)) {
        return [less](T a, T b) { return less(a, b) || (std::isnan(b) && !std::isnan(a)); };
    } else {
        return less;
    }
}

/// Where a member's sorted elements are cut, so that each member gets about as many: one more place than
/// there are members. Equal elements are told apart by member and position, so duplicates are spread too.
template <class T>
std::vector<std::size_t> cuts_by_sampling(const team& members, std::span<const T> sorted, const auto& less) {
    struct sample {
        T value;
        std::pair<std::size_t, std::size_t> origin; // member and position
    };
    constexpr std::size_t most_samples = 64;
    const auto pes = static_cast<std::size_t>(members.n_pes());
    const auto me = static_cast<std::size_t>(members.my_pe());

    // Members sample at staggered positions, or their samples would bunch at the same quantiles.
    std::vector<sample> own(std::min(most_samples, sorted.size()));
    for (std::size_t i = 0; i < own.size(); ++i) {
        const std::size_t position = (i * sorted.size() + me * sorted.size() / pes) / own.size();
        own[i] = {sorted[position], {me, position}};
    }
    std::vector<sample> all = collect(members, own);
    std::sort(all.begin(), all.end(), [&](const sample& a, const sample& b) {
        return less(a.value, b.value) || (!less(b.value, a.value) && a.origin < b.origin);
    });

    std::vector<std::size_t> cuts(pes + 1, sorted.size());
    cuts.front() = 0;
    for (std::size_t member = 1; member < pes && !all.empty(); ++member) {
        const auto& [value, origin] = all[member * all.size() / pes];
        const auto [low, high] = std::equal_range(sorted.begin(), sorted.end(), value, less);
        cuts[member] = origin.first == me
                           ? origin.second
                           : static_cast<std::size_t>((me < origin.first ? high : low) - sorted.begin());
    }
    return cuts;
}

/// Collective. Two buffers of `count` elements, or out_of_memory on all members.
template <class T>
std::array<std::unique_ptr<T[]>, 2> room_to_merge(const team& members, std::size_t count) {
    std::array<std::unique_ptr<T[]>, 2> buffers;
    bool is_short = false;
    try {
        buffers = {room_for<T>(count), room_for<T>(count)};
    } catch (const std::bad_alloc&) {
        is_short = true;
    }
    const auto all = values_of_all(members, is_short);
    for (std::size_t member = 0; member < all.size(); ++member) {
        if (all[member].value) {
            raise<out_of_memory>("shmem::sort: PE ", member, " of the team is out of private memory.");
        }
    }
    return buffers;
}

/// Merges sorted runs in pairs, from one buffer into the other. Run i is [starts[i], starts[i + 1]).
template <class T>
void merge_runs(std::unique_ptr<T[]>& elements, std::unique_ptr<T[]> spare,
                const std::vector<std::size_t>& starts, const auto& less) {
    const std::size_t runs = starts.size() - 1;
    const auto start = [&](std::size_t run) { return elements.get() + starts[std::min(run, runs)]; };
    for (std::size_t width = 1; width < runs; width *= 2) {
        for (std::size_t run = 0; run < runs; run += 2 * width) {
            std::merge(start(run), start(run + width), start(run + width), start(run + 2 * width),
                       spare.get() + starts[run], less);
        }
        elements.swap(spare);
    }
}

} // namespace detail

/// Sorts by index, with a sample sort, and keeps the distribution. It is not stable. A member needs room for
/// about twice its elements again; if it has none, all throw and no element is lost. With std::less
/// or std::greater, NaNs go last.
template <class T, std::strict_weak_order<const T&, const T&> Less = std::less<>>
void sort(array<T>& elements, Less order = {}) {
    auto less = detail::total_order<T>(std::move(order));
    const team& members = elements.team();
    members.barrier();
    const std::span<T> mine = elements.local();
    std::sort(mine.begin(), mine.end(), less);
    const std::vector<std::size_t> cuts = detail::cuts_by_sampling<T>(members, mine, less);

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

    auto buffers = detail::room_to_merge<T>(members, starts.back());
    std::unique_ptr<T[]>& merged = buffers[0];
    detail::for_each_member(members, [&](int member) {
        const auto [first, count] = pieces[static_cast<std::size_t>(member)];
        if (count != 0) {
            const global_ref<T> source = elements[elements.layout().index_of(member, first)];
            shmem_getmem_nbi(&merged[starts[static_cast<std::size_t>(member)]], source.address(),
                             count * sizeof(T), source.pe());
        }
    });
    members.barrier(); // everything has been read before anything is overwritten
    // This frees the second buffer, which is as much as the put may need for packing.
    detail::merge_runs(merged, std::move(buffers[1]), starts, less);
    elements.put(first_index, {merged.get(), starts.back()});
    members.barrier();
}

} // namespace shmem
