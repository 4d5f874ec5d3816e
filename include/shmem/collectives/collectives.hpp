// Collectives on values and ranges in any memory, with any operator. All members make the same calls in the
// same order. A root is numbered in the team, and one outside it throws std::out_of_range.
#pragma once

#include "../detail/collectives/snapshot.hpp"
#include "../detail/core/checks.hpp"
#include "operators.hpp"

#include <functional>
#include <numeric>

namespace shmem {
namespace detail {

/// A value that std::vector stores as it is, even a bool.
template <class T>
struct boxed {
    T value;
};

template <class T>
std::vector<boxed<T>> values_of_all(const team& members, const T& value) {
    refuse_collective_in_handler();
    std::vector<boxed<T>> all(static_cast<std::size_t>(members.n_pes()));
    shmemx_allgather(members.handle(), all.data(), std::addressof(value), sizeof(T));
    return all;
}

/// Room for elements that a get will write.
template <class T>
std::unique_ptr<T[]> room_for(std::size_t count) {
    return std::make_unique_for_overwrite<T[]>(count);
}

/// Collective. Each member has finished its share of `data` in its snapshot; all get all shares.
template <class T>
void spread_shares(const team& members, const snapshot<T>& shares, std::span<T> data, const auto& first_in) {
    members.barrier();
    for_each_member(members, [&](int member) {
        const auto [first, length] = share_of(data.size(), members, member);
        shares.get(data.subspan(first, length), member, first_in(member, first));
    });
    shmem_quiet();
}

} // namespace detail

/// Each member's value, in the team's order.
template <transferable T>
std::vector<T> allgather(const team& members, const T& value) {
    detail::check_call<T>(members.handle(), "shmem::allgather");
    std::vector<T> values(static_cast<std::size_t>(members.n_pes()));
    if constexpr (std::is_same_v<T, bool>) {
        const auto all = detail::values_of_all(members, value);
        std::transform(all.begin(), all.end(), values.begin(), [](auto one) { return one.value; });
    } else {
        shmemx_allgather(members.handle(), values.data(), std::addressof(value), sizeof(T));
    }
    return values;
}

/// The root's value.
template <transferable T>
    requires(!buffer<T>)
[[nodiscard]] T broadcast(const team& members, const T& value, int root) {
    detail::check_call<T>(members.handle(), "shmem::broadcast");
    members.require_member("shmem::broadcast", root);
    return detail::values_of_all(members, value)[static_cast<std::size_t>(root)].value;
}

/// Overwrites `data` with the root's, which has the same length.
template <writable_buffer R>
void broadcast(const team& members, R&& range, int root) {
    using T = std::ranges::range_value_t<R>;
    detail::check_call<T>(members.handle(), "shmem::broadcast");
    members.require_member("shmem::broadcast", root);
    const std::span<T> data(range);
    const auto [first, length] = detail::share_of(data.size(), members, members.my_pe());
    const bool is_root = members.my_pe() == root;

    // The root sends each element once: every member takes a share, and passes it on.
    const detail::snapshot<T> shares(members, "shmem::broadcast",
                                     is_root ? data : data.subspan(first, length),
                                     {data.size_bytes(), static_cast<std::uint64_t>(root)});
    if (!is_root) {
        shares.get({shares.mine(), length}, root, first);
    }
    detail::spread_shares(members, shares, data,
                          [&](int member, std::size_t start) { return member == root ? start : 0; });
}

/// The members' values combined from left to right in the team's order, so every member gets the same bits
/// and `op` need not commute.
template <transferable T, combiner<T> Op = std::plus<>>
    requires(!buffer<T>)
[[nodiscard]] T reduce(const team& members, const T& value, Op op = {}) {
    detail::check_call<T>(members.handle(), "shmem::reduce");
    const auto all = detail::values_of_all(members, value);
    T result = all.front().value;
    for (std::size_t member = 1; member < all.size(); ++member) {
        result = detail::combined<T>(op, result, all[member].value);
    }
    return result;
}

/// The same for each element of ranges of one length, in place.
template <writable_buffer R, combiner<std::ranges::range_value_t<R>> Op = std::plus<>>
void reduce(const team& members, R&& range, Op op = {}) {
    using T = std::ranges::range_value_t<R>;
    detail::check_call<T>(members.handle(), "shmem::reduce");
    const std::span<T> data(range);
    const auto [first, length] = detail::share_of(data.size(), members, members.my_pe());
    const detail::snapshot<T> terms(members, "shmem::reduce", data, {data.size_bytes()});

    const auto count = static_cast<std::size_t>(members.n_pes());
    const auto shares = detail::room_for<T>(count * length);
    detail::for_each_member(members, [&](int member) {
        terms.get({shares.get() + static_cast<std::size_t>(member) * length, length}, member, first);
    });
    shmem_quiet();
    for (std::size_t member = 1; member < count; ++member) {
        for (std::size_t i = 0; i < length; ++i) {
            shares[i] = detail::combined<T>(op, shares[i], shares[member * length + i]);
        }
    }
    std::copy_n(shares.get(), length, terms.mine() + first); // no other member reads this share as a term
    detail::spread_shares(members, terms, data, [](int, std::size_t start) { return start; });
}

/// `initial` combined with the values of the members before this one.
template <transferable T, combiner<T> Op = std::plus<>>
[[nodiscard]] T exclusive_scan(const team& members, const T& value, std::type_identity_t<T> initial = T(),
                               Op op = {}) {
    detail::check_call<T>(members.handle(), "shmem::exclusive_scan");
    const auto all = detail::values_of_all(members, value);
    for (std::size_t member = 0; member < static_cast<std::size_t>(members.my_pe()); ++member) {
        initial = detail::combined<T>(op, initial, all[member].value);
    }
    return initial;
}

/// The members' ranges, of any lengths, joined in the team's order. With a root, the others get nothing.
template <buffer R>
[[nodiscard]] auto collect(const team& members, const R& range, std::optional<int> root = std::nullopt) {
    using T = std::ranges::range_value_t<R>;
    detail::check_call<T>(members.handle(), "shmem::collect");
    members.require_member("shmem::collect", root.value_or(0));
    const std::vector<std::size_t> lengths = allgather(members, std::size_t{std::ranges::size(range)});
    const detail::snapshot<T> parts(members, "shmem::collect", range);
    std::vector<T> joined;
    if (root.value_or(members.my_pe()) == members.my_pe()) {
        std::vector<std::size_t> ends(lengths.size());
        std::inclusive_scan(lengths.begin(), lengths.end(), ends.begin());
        joined.resize(ends.back());
        detail::for_each_member(members, [&](int member) {
            const auto i = static_cast<std::size_t>(member);
            parts.get(std::span(joined).subspan(ends[i] - lengths[i], lengths[i]), member, 0);
        });
        shmem_quiet();
    }
    return joined;
}

/// Cuts `range`, which has one length everywhere, into a block for each member. Block j of member i changes
/// places with block i of member j. Throws std::invalid_argument if the blocks cannot be equal.
template <writable_buffer R>
void alltoall(const team& members, R&& range) {
    using T = std::ranges::range_value_t<R>;
    detail::check_call<T>(members.handle(), "shmem::alltoall");
    const std::span<T> data(range);
    const detail::snapshot<T> blocks(members, "shmem::alltoall", data, {data.size_bytes()});
    const auto count = static_cast<std::size_t>(members.n_pes());
    if (data.size() % count != 0) {
        detail::raise<std::invalid_argument>("shmem::alltoall: ", data.size(), " elements do not make ",
                                             count, " equal blocks.");
    }
    const std::size_t length = data.size() / count;
    detail::for_each_member(members, [&](int member) {
        blocks.get(data.subspan(static_cast<std::size_t>(member) * length, length), member,
                   static_cast<std::size_t>(members.my_pe()) * length);
    });
    shmem_quiet();
}

/// The first message in the team's order that is not empty, or else an empty one. With it, all members can
/// throw what one has found.
[[nodiscard]] std::string first_error(const team& members, std::string_view own);

} // namespace shmem
