// What may travel between PEs. Each concept is one short condition, so that misuse is a short error.
#pragma once

#include "../detail/types/addresses.hpp"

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

/// How a type that is more than its bytes travels. <shmem/cereal.hpp> specialises it for all that cereal
/// knows. A specialisation of your own has `static std::string save(const T&)` and
/// `static T load(std::string_view)`.
template <class T>
struct serializer {};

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

template <class Kind, class T>
concept is_bytes_with = std::is_trivially_copy_constructible_v<T> && holds<Kind, T>;

// Compilers quote these comments when they refuse a type.
template <class T>
concept holds_no_view = !is_bytes_with<views, T>; // a string_view or span means nothing on another PE
template <class T>
concept holds_no_pointer = !is_bytes_with<pointers, T>; // use global_ptr, or see enable_pointer_fields

// Not std::is_trivially_copyable, which a pair of numbers fails.
template <class T>
concept is_plain_bytes =
    std::is_trivially_copy_constructible_v<T> && std::is_trivially_destructible_v<T> &&
    std::is_default_constructible_v<T> && holds_no_view<T> && !holds_address<T> && holds_no_pointer<T>;

template <class T>
inline constexpr bool is_sequence = std::is_same_v<T, std::string>;
template <class T>
inline constexpr bool is_sequence<std::vector<T>> =
    is_plain_bytes<T> && alignof(T) <= 8 && !std::is_same_v<T, bool>;

/// A pair, tuple or optional, which travels field by field.
template <class T>
inline constexpr bool is_composite = false;
template <class A, class B>
inline constexpr bool is_composite<std::pair<A, B>> = true;
template <class... Fields>
inline constexpr bool is_composite<std::tuple<Fields...>> = true;
template <class T>
inline constexpr bool is_composite<std::optional<T>> = true;

/// Travels through its serializer, since it has no cheaper way.
template <class T>
concept serialized = !is_plain_bytes<T> && !is_sequence<T> && !is_composite<T> && !holds_address<T> &&
                     std::semiregular<T> && requires(const T& value, std::string_view bytes) {
                         { serializer<T>::save(value) } -> std::same_as<std::string>;
                         { serializer<T>::load(bytes) } -> std::same_as<T>;
                     };

template <class T>
inline constexpr bool can_be_packed = is_plain_bytes<T> || is_sequence<T> || serialized<T>;
template <class... Fields>
// NOLINTNEXTLINE(misc-redundant-expression): fields may have the same type
inline constexpr bool can_be_packed<std::tuple<Fields...>> =
    is_plain_bytes<std::tuple<Fields...>> || (can_be_packed<Fields> && ...);
template <class A, class B>
inline constexpr bool can_be_packed<std::pair<A, B>> = can_be_packed<std::tuple<A, B>>;
template <class T>
inline constexpr bool can_be_packed<std::optional<T>> = is_plain_bytes<std::optional<T>> || can_be_packed<T>;

template <class T>
struct view_of {
    using type = T;
};
template <>
struct view_of<std::string> {
    using type = std::string_view;
};
template <class T>
    requires is_sequence<std::vector<T>>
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
template <class T>
struct view_of<std::optional<T>> {
    using type = std::optional<typename view_of<T>::type>;
};

/// The type that owns what a T shows: strings and vectors for views and literals.
template <class T>
struct owner_of {
    using type = T;
};
template <class T>
    requires std::is_same_v<T, std::string_view> || std::is_same_v<T, const char*> || std::is_same_v<T, char*>
struct owner_of<T> {
    using type = std::string;
};
template <class T, std::size_t N>
struct owner_of<std::span<T, N>> {
    using type = std::vector<std::remove_const_t<T>>;
};
template <class T>
using owned_t = typename owner_of<std::decay_t<T>>::type;
template <class A, class B>
struct owner_of<std::pair<A, B>> {
    using type = std::pair<owned_t<A>, owned_t<B>>;
};
template <class... Fields>
struct owner_of<std::tuple<Fields...>> {
    using type = std::tuple<owned_t<Fields>...>;
};
template <class T>
struct owner_of<std::optional<T>> {
    using type = std::optional<owned_t<T>>;
};

} // namespace detail

/// Its bytes are its value on any PE: numbers, global_ptr and structs of those. A type that holds a view or a
/// pointer, such as std::error_code, is refused.
template <class T>
concept transferable = detail::is_plain_bytes<std::remove_const_t<T>>;

/// An item of an aggregator, or an argument or result of a remote call: a transferable type, a std::string, a
/// std::vector of a transferable type, a type with a serializer, or a pair, tuple or optional of those.
template <class T>
concept packable = detail::is_plain_bytes<T> || (detail::holds_no_view<T> && detail::can_be_packed<T>);

/// A key or value of a hash table: the same types.
template <class T>
concept storable = packable<T>;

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
T copy_of(view_t<T> view) {
    if constexpr (std::is_same_v<T, view_t<T>>) {
        return view;
    } else if constexpr (is_sequence<T>) {
        return T(view.begin(), view.end());
    } else if constexpr (requires { view.has_value(); }) {
        return view ? T(copy_of<typename T::value_type>(*std::move(view))) : T();
    } else {
        return [&]<std::size_t... I>(std::index_sequence<I...>) {
            return T(copy_of<std::tuple_element_t<I, T>>(std::move(std::get<I>(view)))...);
        }(std::make_index_sequence<std::tuple_size_v<T>>());
    }
}

} // namespace detail
} // namespace shmem
