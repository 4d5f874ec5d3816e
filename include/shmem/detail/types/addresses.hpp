// Finds the views and pointers in a type, which mean nothing on another PE.
#pragma once

#include "fields.hpp"

#include <array>
#include <optional>
#include <ranges>
#include <system_error>
#include <tuple>
#include <typeindex>
#include <variant>

namespace shmem {

/// Specialise it as true to let a struct with a pointer travel as its bytes, if the pointer is used only on
/// the PE that it came from, such as a cookie that returns with a reply.
template <class T>
inline constexpr bool enable_pointer_fields = false;

namespace detail {

template <class Kind, class T>
consteval bool find_in();

/// Whether T is of the kind, or has a field that is, at any depth.
template <class Kind, class T>
inline constexpr bool holds = !Kind::template is_exempt<T> && find_in<Kind, T>();

/// A view of elements that are elsewhere, such as std::string_view, but not std::ranges::iota_view.
struct views {
    template <class T>
    static constexpr bool include = requires {
        requires std::is_class_v<T> && std::ranges::enable_borrowed_range<T> && std::ranges::view<T>;
        requires std::is_reference_v<std::ranges::range_reference_t<T>>;
    };

    template <class>
    static constexpr bool is_exempt = false;
    template <class>
    static constexpr bool is_hidden_in = false;
    template <class, class Field>
    static constexpr bool passes = holds<views, Field>;
};
template <class T>
inline constexpr bool views::include<std::initializer_list<T>> = true;

template <class T>
concept is_made_of_constant_bytes = requires {
    typename std::bool_constant<(__builtin_bit_cast(T, std::array<unsigned char, sizeof(T)>{}), true)>;
};

/// A raw pointer, or a class of the standard library that is one inside: an error code points to its
/// category, and an iterator to its element.
struct pointers {
    template <class T>
    static constexpr bool include =
        std::is_pointer_v<T> || std::is_member_function_pointer_v<T> ||
        std::is_base_of_v<std::error_code, T> || std::is_base_of_v<std::error_condition, T> ||
        std::is_base_of_v<std::type_index, T> || requires { typename T::iterator_category; } ||
        requires(T& allocator) { allocator.resource()->is_equal(*allocator.resource()); };

    template <class T>
    static constexpr bool is_exempt = enable_pointer_fields<T>;

    /// For a class whose fields cannot be listed. The compiler refuses to make a constant from bytes if there
    /// is a pointer or a union anywhere in it, but it makes constants only of literal types.
    template <class T>
    static constexpr bool is_hidden_in = requires {
        requires std::is_class_v<T> && alignof(T) >= alignof(void*);
        requires std::is_trivially_copyable_v<T> && __is_literal_type(T) && !is_made_of_constant_bytes<T>;
    };

    template <class, class Field>
    static constexpr bool passes = holds<pointers, Field>;
};

/// The standard library's holders, which are searched by the types of their elements.
template <class T>
struct elements_of {};
template <class T, std::size_t N>
struct elements_of<std::array<T, N>> : std::type_identity<std::tuple<T>> {};
template <class T, std::size_t N>
struct elements_of<T[N]> : std::type_identity<std::tuple<T>> {};
template <class T>
struct elements_of<std::optional<T>> : std::type_identity<std::tuple<T>> {};
template <class A, class B>
struct elements_of<std::pair<A, B>> : std::type_identity<std::tuple<A, B>> {};
template <class... Fields>
struct elements_of<std::tuple<Fields...>> : std::type_identity<std::tuple<Fields...>> {};
template <class... Choices>
struct elements_of<std::variant<Choices...>> : std::type_identity<std::tuple<Choices...>> {};

/// std::complex, without its costly header. Clang 19 makes no constant of one from bytes.
template <class T>
    requires requires(T& number) { number.imag(); } && (sizeof(T) == 2 * sizeof(typename T::value_type))
struct elements_of<T> : std::type_identity<std::tuple<typename T::value_type>> {};

template <class Kind, class... Elements>
consteval bool any_holds(std::tuple<Elements...>*) {
    // NOLINTNEXTLINE(misc-redundant-expression): elements may have the same type
    return (holds<Kind, std::remove_cvref_t<Elements>> || ...);
}

template <class Kind, class T>
consteval bool find_in() {
    if constexpr (Kind::template include<T>) {
        return true;
    } else if constexpr (requires { typename elements_of<T>::type; }) {
        return any_holds<Kind>(static_cast<typename elements_of<T>::type*>(nullptr));
    } else if constexpr (std::is_empty_v<T> || !(std::is_class_v<T> || std::is_union_v<T>)) {
        return false;
    } else if constexpr (has_countable_fields<T>) {
        return has_field<Kind, T>();
    } else if constexpr (std::is_aggregate_v<T>) {
        return has_field<Kind, T>() || Kind::template is_hidden_in<T>;
    } else {
        return Kind::template is_hidden_in<T>;
    }
}

} // namespace detail
} // namespace shmem
