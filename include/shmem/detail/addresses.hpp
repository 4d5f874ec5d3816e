// Finds the views and pointers in a type, which mean nothing on another PE.
#pragma once

#include "standard.hpp"

#include <array>
#include <optional>
#include <ranges>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

namespace shmem::detail {

/// A view of elements that are elsewhere, such as std::string_view, but not std::ranges::iota_view.
struct views {
    template <class T>
    static constexpr bool include = requires {
        requires std::is_class_v<T> && std::ranges::enable_borrowed_range<T> && std::ranges::view<T>;
        requires std::is_reference_v<std::ranges::range_reference_t<T>>;
    };
};
template <class T>
inline constexpr bool views::include<std::initializer_list<T>> = true;

/// A raw pointer, or an iterator of a standard container.
struct pointers {
    template <class T>
    static constexpr bool include = std::is_pointer_v<T> || requires { typename T::iterator_category; };
};

template <class Kind, class T>
consteval bool has_field_of();

/// Whether T is of the kind, or has a field that is, at any depth. The fields of a class that is no
/// aggregate cannot be seen.
template <class Kind, class T>
inline constexpr bool holds = Kind::template include<T> || has_field_of<Kind, T>();
template <class Kind, class T, std::size_t N>
inline constexpr bool holds<Kind, std::array<T, N>> = holds<Kind, T>;
template <class Kind, class T>
inline constexpr bool holds<Kind, std::optional<T>> = holds<Kind, T>;
template <class Kind, class... Fields>
// NOLINTNEXTLINE(misc-redundant-expression): fields may have the same type
inline constexpr bool holds<Kind, std::tuple<Fields...>> = (holds<Kind, std::remove_const_t<Fields>> || ...);
template <class Kind, class A, class B>
inline constexpr bool holds<Kind, std::pair<A, B>> = holds<Kind, std::tuple<A, B>>;
template <class Kind, class... Choices>
inline constexpr bool holds<Kind, std::variant<Choices...>> = holds<Kind, std::tuple<Choices...>>;

/// Initialises only a field that holds the kind. An array or a struct that does not passes it on to its first
/// element. `Outer` keeps a struct from being asked about itself.
template <class Kind, class Outer>
struct probe {
    template <class Field>
        requires(!std::is_same_v<std::remove_const_t<Field>, Outer>) &&
                holds<Kind, std::remove_const_t<Field>>
    operator Field() const;
};

/// A field that takes this has a constructor for anything, so a probe proves nothing about it.
struct unrelated {};

// Each {} passes over one field, even a long array. No pack can expand to empty braces, hence the macros.
#define ISOSHMEM_FIELDS_1(...)                                                                               \
    (                                                                                                        \
        requires { T{__VA_ARGS__ std::declval<Probe>()}; } &&                                                \
        !requires { T{__VA_ARGS__ std::declval<unrelated>()}; })
#define ISOSHMEM_FIELDS_2(...) ISOSHMEM_FIELDS_1(__VA_ARGS__) || ISOSHMEM_FIELDS_1(__VA_ARGS__{}, )
#define ISOSHMEM_FIELDS_4(...) ISOSHMEM_FIELDS_2(__VA_ARGS__) || ISOSHMEM_FIELDS_2(__VA_ARGS__{}, {}, )
#define ISOSHMEM_FIELDS_8(...)                                                                               \
    ISOSHMEM_FIELDS_4(__VA_ARGS__) || ISOSHMEM_FIELDS_4(__VA_ARGS__{}, {}, {}, {}, )
#define ISOSHMEM_FIELDS_16(...)                                                                              \
    ISOSHMEM_FIELDS_8(__VA_ARGS__) || ISOSHMEM_FIELDS_8(__VA_ARGS__{}, {}, {}, {}, {}, {}, {}, {}, )

/// Looks at the first 32 fields.
template <class T, class Probe>
concept has_field_for = ISOSHMEM_FIELDS_16() ||
                        ISOSHMEM_FIELDS_16({}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, );

#undef ISOSHMEM_FIELDS_1
#undef ISOSHMEM_FIELDS_2
#undef ISOSHMEM_FIELDS_4
#undef ISOSHMEM_FIELDS_8
#undef ISOSHMEM_FIELDS_16

template <class Kind, class T>
consteval bool has_field_of() {
    if constexpr (std::is_class_v<T> && !std::is_empty_v<T>) {
        if constexpr (std::is_aggregate_v<T>) {
            return has_field_for<T, probe<Kind, T>>;
        }
    }
    return false;
}

template <class T>
[[deprecated("this type holds a pointer, which means nothing on another PE. Use shmem::global_ptr. If the "
             "pointer is used only on the PE that it came from, say so with: template <> inline constexpr "
             "bool shmem::enable_pointer_fields<YourType> = true;")]]
constexpr bool holds_a_pointer() {
    return true;
}

// Such a program may well be right, so this stays a warning under -Werror.
#pragma GCC diagnostic push
#pragma GCC diagnostic warning "-Wdeprecated-declarations"
template <class T>
constexpr bool warn_of_pointer() {
    return holds_a_pointer<T>();
}
#pragma GCC diagnostic pop

} // namespace shmem::detail
