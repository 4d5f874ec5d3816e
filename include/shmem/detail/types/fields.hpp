// What C++20 can find out about the fields of an aggregate by initialising it.
#pragma once

#include "../core/standard.hpp"

#include <cstddef>
#include <type_traits>
#include <utility>

// Expands to define(n, n items) for each n from 1 to 64. No pack can expand to empty braces or to the names
// of a structured binding, hence the macros.
#define ISOSHMEM_FIELDS_2(define, item, n, ...) define(n, __VA_ARGS__) define(n + 1, __VA_ARGS__, item(a))
#define ISOSHMEM_FIELDS_4(define, item, n, ...)                                                              \
    ISOSHMEM_FIELDS_2(define, item, n, __VA_ARGS__)                                                          \
    ISOSHMEM_FIELDS_2(define, item, n + 2, __VA_ARGS__, ISOSHMEM_ITEMS_2(item, b))
#define ISOSHMEM_FIELDS_8(define, item, n, ...)                                                              \
    ISOSHMEM_FIELDS_4(define, item, n, __VA_ARGS__)                                                          \
    ISOSHMEM_FIELDS_4(define, item, n + 4, __VA_ARGS__, ISOSHMEM_ITEMS_4(item, c))
#define ISOSHMEM_FIELDS_16(define, item, n, ...)                                                             \
    ISOSHMEM_FIELDS_8(define, item, n, __VA_ARGS__)                                                          \
    ISOSHMEM_FIELDS_8(define, item, n + 8, __VA_ARGS__, ISOSHMEM_ITEMS_8(item, d))
#define ISOSHMEM_FIELDS_32(define, item, n, ...)                                                             \
    ISOSHMEM_FIELDS_16(define, item, n, __VA_ARGS__)                                                         \
    ISOSHMEM_FIELDS_16(define, item, n + 16, __VA_ARGS__, ISOSHMEM_ITEMS_16(item, e))
#define ISOSHMEM_FOR_EACH_FIELD_COUNT(define, item)                                                          \
    ISOSHMEM_FIELDS_32(define, item, 1, item(f))                                                             \
    ISOSHMEM_FIELDS_32(define, item, 33, item(f), ISOSHMEM_ITEMS_16(item, g), ISOSHMEM_ITEMS_16(item, h))

#define ISOSHMEM_ITEMS_2(item, name) item(name##0), item(name##1)
#define ISOSHMEM_ITEMS_4(item, name) ISOSHMEM_ITEMS_2(item, name##0), ISOSHMEM_ITEMS_2(item, name##1)
#define ISOSHMEM_ITEMS_8(item, name) ISOSHMEM_ITEMS_4(item, name##0), ISOSHMEM_ITEMS_4(item, name##1)
#define ISOSHMEM_ITEMS_16(item, name) ISOSHMEM_ITEMS_8(item, name##0), ISOSHMEM_ITEMS_8(item, name##1)

namespace shmem::detail {

inline constexpr std::size_t most_fields = 64;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wmissing-braces"

/// `make<T>(next...)` initialises a T, and passes over its first N fields. Each {} passes over one, even a
/// long array. A base counts as a field.
template <std::size_t N>
struct after_fields {
    template <class T, class... Next>
    static auto make(Next... next) -> decltype(void(T{next...})) {
        static_cast<void>(T{next...});
    }
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists
// clang-format off
#define ISOSHMEM_BRACES(name) {}
// clang-format on
#define ISOSHMEM_AFTER_FIELDS(n, ...)                                                                        \
    template <>                                                                                              \
    struct after_fields<n> {                                                                                 \
        template <class T, class... Next>                                                                    \
        static auto make(Next... next) -> decltype(void(T{__VA_ARGS__, next...})) {                          \
            static_cast<void>(T{__VA_ARGS__, next...});                                                      \
        }                                                                                                    \
    };
// NOLINTEND(bugprone-macro-parentheses)
ISOSHMEM_FOR_EACH_FIELD_COUNT(ISOSHMEM_AFTER_FIELDS, ISOSHMEM_BRACES)
#undef ISOSHMEM_AFTER_FIELDS
#undef ISOSHMEM_BRACES
#pragma GCC diagnostic pop

template <class T, std::size_t N, class... Next>
concept takes_after = requires(Next... next) { after_fields<N>::template make<T>(next...); };

/// How many fields of an aggregate can be passed over.
template <class T, std::size_t N = 0>
consteval std::size_t field_count() {
    if constexpr (N < most_fields) {
        if constexpr (takes_after<T, N + 1>) {
            return field_count<T, N + 1>();
        }
    }
    return N;
}

template <class Field, class Test, class Outer>
concept passes_test = !std::is_same_v<Field, Outer> && Test::template passes<Outer, Field>;

/// Initialises only a field for which `Test::passes<Outer, Field>` holds. An array or a struct for which it
/// does not passes the probe on to its first element.
template <class Test, class Outer>
struct probe {
    template <class Field>
        requires passes_test<std::remove_const_t<Field>, Test, Outer>
    operator Field() const;
};

struct any_type {
    template <class, class>
    static constexpr bool passes = true;
};

/// A field that takes this has a constructor for anything, so a probe proves nothing about it.
struct unrelated {};

/// Whether field_count has counted them all.
template <class T>
concept has_countable_fields =
    std::is_aggregate_v<T> && std::is_class_v<T> && !takes_after<T, field_count<T>(), probe<any_type, T>>;

/// Whether one of the fields that were counted, or the one after them, passes the test.
template <class Test, class T, std::size_t N = 0>
consteval bool has_field() {
    if constexpr (requires { requires takes_after<T, N, probe<Test, T>> && !takes_after<T, N, unrelated>; }) {
        return true;
    } else if constexpr (N < field_count<T>()) {
        return has_field<Test, T, N + 1>();
    } else {
        return false;
    }
}

} // namespace shmem::detail
