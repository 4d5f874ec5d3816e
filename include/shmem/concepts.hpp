// What may travel between PEs. Each concept is one short condition, so that misuse is a short error.
#pragma once

#include <array>
#include <concepts>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace shmem {
namespace detail {

template <class T>
inline constexpr bool holds_address =
    std::is_pointer_v<T> || std::is_member_pointer_v<T> || std::ranges::view<T> || std::is_reference_v<T>;
template <class T, std::size_t N>
inline constexpr bool holds_address<std::array<T, N>> = holds_address<T>;
template <class... Fields>
// NOLINTNEXTLINE(misc-redundant-expression): fields may have the same type
inline constexpr bool holds_address<std::tuple<Fields...>> = (holds_address<Fields> || ...);
template <class A, class B>
inline constexpr bool holds_address<std::pair<A, B>> = holds_address<std::tuple<A, B>>;

// Not std::is_trivially_copyable, which a pair of numbers fails.
template <class T>
inline constexpr bool is_plain_bytes =
    std::is_trivially_copy_constructible_v<T> && std::is_trivially_destructible_v<T> &&
    std::is_default_constructible_v<T> && !holds_address<T>;

template <class T>
inline constexpr bool is_sequence = std::is_same_v<T, std::string>;
template <class T>
inline constexpr bool is_sequence<std::vector<T>> =
    is_plain_bytes<T> && alignof(T) <= 8 && !std::is_same_v<T, bool>;

template <class T>
inline constexpr bool is_bytes_or_sequence = is_plain_bytes<T> || is_sequence<T>;

template <class T>
inline constexpr bool can_be_packed = is_bytes_or_sequence<T>;
template <class... Fields>
// NOLINTNEXTLINE(misc-redundant-expression): fields may have the same type
inline constexpr bool can_be_packed<std::tuple<Fields...>> = (can_be_packed<Fields> && ...);
template <class A, class B>
inline constexpr bool can_be_packed<std::pair<A, B>> = can_be_packed<std::tuple<A, B>>;

template <class T>
struct view_of {
    using type = T;
};
template <>
struct view_of<std::string> {
    using type = std::string_view;
};
template <class T>
struct view_of<std::vector<T>> {
    using type = std::span<const T>;
};
template <class A, class B>
struct view_of<std::pair<A, B>> {
    using type = std::pair<typename view_of<A>::type, typename view_of<B>::type>;
};
template <class... Fields>
struct view_of<std::tuple<Fields...>> {
    using type = std::tuple<typename view_of<Fields>::type...>;
};

} // namespace detail

/// Its bytes are its value on any PE: numbers, global_ptr and aggregates of those, but no pointer or view.
template <class T>
concept transferable = detail::is_plain_bytes<std::remove_const_t<T>>;

/// A key or value of a hash table: transferable, a std::string, or a std::vector of a transferable type.
template <class T>
concept storable = detail::is_bytes_or_sequence<T>;

/// An item of an aggregator: storable, or a pair or tuple of such.
template <class T>
concept packable = detail::can_be_packed<T>;

/// How a T is passed without copying: strings become string_view, vectors span, and the rest stays.
template <class T>
using view_t = typename detail::view_of<T>::type;

/// Can be read and written atomically.
template <class T>
concept atomic_word = transferable<T> && std::is_scalar_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);

/// Can also be added to atomically.
template <class T>
concept atomic_number = atomic_word<T> && std::is_arithmetic_v<T> && !std::is_const_v<T>;

/// Also has the bitwise atomics.
template <class T>
concept atomic_integer = atomic_number<T> && std::is_integral_v<T>;

/// Contiguous transferable elements: a span, vector, string or array.
template <class R>
concept buffer = std::ranges::contiguous_range<R> && std::ranges::sized_range<R> &&
                 transferable<std::ranges::range_value_t<R>>;

/// A buffer whose elements are T.
template <class R, class T>
concept buffer_of = buffer<R> && std::same_as<std::ranges::range_value_t<R>, std::remove_const_t<T>>;

/// A buffer whose elements are not const.
template <class R>
concept writable_buffer =
    buffer<R> && !std::is_const_v<std::remove_reference_t<std::ranges::range_reference_t<R>>>;

/// Makes one T of two.
template <class F, class T>
concept combiner = std::is_invocable_r_v<T, F&, T, T>;

namespace detail {

/// The T that a view of one shows.
template <storable T>
T copy_of(const view_t<T>& view) {
    if constexpr (is_sequence<T>) {
        return T(view.begin(), view.end());
    } else {
        return view;
    }
}

} // namespace detail
} // namespace shmem
