// The steps of a sample sort.
#pragma once

#include "../collectives/values.hpp"

namespace shmem::detail {

/// Orders elements by their keys. `<` and `>` are no order on reals with a NaN among them, so NaNs go last,
/// or first.
template <class T, class Less, class Key>
auto order_by(Less less, Key key, bool nans_go_last = true) {
    using K = std::remove_cvref_t<std::invoke_result_t<Key&, const T&>>;
    return [=](const T& left, const T& right) mutable -> bool {
        const auto& a = std::invoke(key, left);
        const auto& b = std::invoke(key, right);
        if constexpr (std::is_floating_point_v<K> &&
                      (std::is_same_v<Less, std::less<>> || std::is_same_v<Less, std::less<K>> ||
                       std::is_same_v<Less, std::ranges::less> || std::is_same_v<Less, std::greater<>> ||
                       std::is_same_v<Less, std::greater<K>> || std::is_same_v<Less, std::ranges::greater>)) {
            return less(a, b) ||
                   (__builtin_isnan(a) != __builtin_isnan(b) && __builtin_isnan(b) == nans_go_last);
        } else {
            return std::invoke(less, a, b);
        }
    };
}

/// Where a member's sorted elements are cut, so that each member gets about as many of the `total`: one more
/// place than there are members. Equal elements are told apart by member and position, so duplicates are
/// spread too, and keep their order.
template <class T>
std::vector<std::size_t> cuts_by_sampling(const team& members, std::span<const T> sorted, std::size_t total,
                                          auto less) {
    using sample = std::tuple<T, std::size_t, std::size_t>; // with its member and position
    constexpr std::size_t samples_a_member = 64;
    const auto pes = static_cast<std::size_t>(members.n_pes());
    const auto me = static_cast<std::size_t>(members.my_pe());

    // Members sample at staggered positions, or their samples would bunch at the same quantiles.
    const std::size_t step = total / (samples_a_member * pes) + 1;
    std::vector<sample> own;
    for (std::size_t position = me * step / pes; position < sorted.size(); position += step) {
        own.emplace_back(sorted[position], me, position);
    }
    std::vector<sample> all = collect_values<sample>(members, own);
    std::sort(all.begin(), all.end(), [&](const sample& a, const sample& b) {
        const auto& [one, one_member, one_position] = a;
        const auto& [other, other_member, other_position] = b;
        return less(one, other) || (!less(other, one) && std::pair(one_member, one_position) <
                                                             std::pair(other_member, other_position));
    });

    std::vector<std::size_t> cuts(pes + 1, sorted.size());
    cuts.front() = 0;
    for (std::size_t member = 1; member < pes && !all.empty(); ++member) {
        const auto& [value, origin, position] = all[member * all.size() / pes];
        const auto [low, high] = std::equal_range(sorted.begin(), sorted.end(), value, less);
        cuts[member] =
            origin == me ? position : static_cast<std::size_t>((me < origin ? high : low) - sorted.begin());
    }
    return cuts;
}

/// Merges sorted runs in pairs, and keeps the order of equal elements. Run i is [starts[i], starts[i + 1]).
template <class T>
void merge_runs(std::span<T> elements, const std::vector<std::size_t>& starts, auto less) {
    const std::size_t runs = starts.size() - 1;
    const auto start = [&](std::size_t run) { return elements.data() + starts[std::min(run, runs)]; };
    for (std::size_t width = 1; width < runs; width *= 2) {
        for (std::size_t run = 0; run < runs; run += 2 * width) {
            std::inplace_merge(start(run), start(run + width), start(run + 2 * width), less);
        }
    }
}

/// Collective. A buffer of `count` elements, or out_of_memory on all members.
template <class T>
std::unique_ptr<T[]> room_to_merge(const team& members, std::size_t count) {
    std::unique_ptr<T[]> buffer;
    try {
        buffer = std::make_unique_for_overwrite<T[]>(count);
    } catch (const std::bad_alloc&) {
        buffer = nullptr; // all members throw below
    }
    const auto all = values_of_all(members, !buffer);
    for (std::size_t member = 0; member < all.size(); ++member) {
        if (all[member].value) {
            raise<out_of_memory>("shmem::sort: PE ", member, " of the team is out of private memory.");
        }
    }
    return buffer;
}

/// Sorts, and drops all but the first `count`.
template <class T>
void keep_first(std::vector<T>& elements, std::size_t count, auto less) {
    std::stable_sort(elements.begin(), elements.end(), less);
    elements.erase(elements.begin() + static_cast<std::ptrdiff_t>(std::min(count, elements.size())),
                   elements.end());
}

} // namespace shmem::detail
