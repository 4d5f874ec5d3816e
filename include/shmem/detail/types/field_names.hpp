// The fields of an aggregate as references, and their names.
#pragma once

#include "../core/checks.hpp"
#include "fields.hpp"

#include <tuple>

namespace shmem::detail {

/// `with(value, f)` gives `f(fields...)`. A bit-field, or a field of a packed struct, is passed as a copy.
template <std::size_t N>
struct bind_fields;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define ISOSHMEM_NAME(name) name
#define ISOSHMEM_BIND_FIELDS(n, ...)                                                                         \
    template <>                                                                                              \
    struct bind_fields<n> {                                                                                  \
        static constexpr auto with(const auto& value, const auto& visit) {                                   \
            const auto& [__VA_ARGS__] = value;                                                               \
            return visit(__VA_ARGS__);                                                                       \
        }                                                                                                    \
    };
// NOLINTEND(bugprone-macro-parentheses)
ISOSHMEM_FOR_EACH_FIELD_COUNT(ISOSHMEM_BIND_FIELDS, ISOSHMEM_NAME)
#undef ISOSHMEM_BIND_FIELDS
#undef ISOSHMEM_NAME

/// Compilers call such a type "<unnamed struct>", "(anonymous union at ...)" and the like.
template <class T>
constexpr bool is_unnamed() noexcept {
    const std::string_view name = type_name<T>();
    return name.ends_with(')') || name.ends_with("<unnamed struct>") || name.ends_with("<unnamed union>") ||
           name.ends_with("<unnamed class>") || name.ends_with("<unnamed enum>");
}

/// A base, or what may be an anonymous union or struct. A structured binding of its struct does not compile.
struct unbindable {
    template <class Outer, class Field>
    static constexpr bool passes =
        std::is_base_of_v<Field, Outer> || (!std::is_enum_v<Field> && is_unnamed<Field>());
};

template <class T>
concept has_bindable_fields = has_countable_fields<T> && field_count<T>() != 0 &&
                              !requires { sizeof(std::tuple_size<T>); } && !has_field<unbindable, T>();

/// Room for a T that is never constructed, so that its fields have constant addresses.
template <class T>
union specimen {
    constexpr specimen() : none() {}
    constexpr ~specimen() {} // NOLINT(modernize-use-equals-default): that would be deleted

    char none;
    T object;
};

template <class T>
inline const specimen<T> specimen_of;

template <class Field>
struct field_address {
    const Field* address;
};

template <class T, std::size_t I>
constexpr auto address_of_field() {
    return bind_fields<field_count<T>()>::with(specimen_of<T>.object, [](const auto&... field) {
        const auto& chosen = std::get<I>(std::tie(field...));
        return field_address<std::remove_cvref_t<decltype(chosen)>>{std::addressof(chosen)};
    });
}

/// The compiler spells the address with the name of the field at its end.
template <class T, auto address>
constexpr const char* spelling_of() noexcept {
    return __PRETTY_FUNCTION__;
}

/// Empty if the compiler does not give it, as in a struct with bit-fields.
template <has_bindable_fields T, std::size_t I>
std::string_view field_name() noexcept {
    if constexpr (requires { spelling_of<T, address_of_field<T, I>()>(); }) {
        std::string_view text = spelling_of<T, address_of_field<T, I>()>();
        text = text.substr(0, text.find_last_not_of("])}") + 1);
        return text.substr(text.find_last_of(":.") + 1);
    } else {
        return {};
    }
}

/// Calls `visit(name, field)` for each field.
template <has_bindable_fields T>
void for_each_field(const T& value, const auto& visit) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
        bind_fields<sizeof...(I)>::with(
            value, [&](const auto&... field) { (visit(field_name<T, I>(), field), ...); });
    }(std::make_index_sequence<field_count<T>()>());
}

} // namespace shmem::detail
