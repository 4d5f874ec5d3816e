// What a saved file says about its types, so that it is never loaded into others.
#pragma once

#include "../../core/concepts.hpp"
#include "../types/field_names.hpp"

#include <algorithm>
#include <cstdint>
#include <memory>

namespace shmem::detail {

/// A type's name without its scope and template arguments, which compilers spell differently.
inline std::string_view bare_name(std::string_view name) noexcept {
    name = name.substr(0, name.find('<', 1));
    return name.substr(name.rfind(':') + 1);
}

/// What a file calls the type.
template <class T>
std::string description_of() {
    if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, char>) {
        return std::string(type_name<T>());
    } else if constexpr (std::is_arithmetic_v<T>) {
        return message(std::is_floating_point_v<T> ? "f" : std::is_signed_v<T> ? "i" : "u", 8 * sizeof(T));
    } else if constexpr (std::is_same_v<T, std::string>) {
        return "string";
    } else {
        std::string text(bare_name(type_name<T>()));
        if constexpr (is_composite<T> && requires { sizeof(std::tuple_size<T>); }) {
            [&]<std::size_t... I>(std::index_sequence<I...>) {
                ((text += message(I == 0 ? "<" : ",",
                                  description_of<std::remove_const_t<std::tuple_element_t<I, T>>>())),
                 ...);
            }(std::make_index_sequence<std::tuple_size_v<T>>());
            text += '>';
        } else if constexpr (requires { requires !std::is_same_v<typename T::value_type, T>; }) {
            text += message("<", description_of<std::remove_const_t<typename T::value_type>>(), ">");
        }
        if constexpr (!is_composite<T> && transferable<T>) {
            text += message("(", sizeof(T), ")");
        }
        return text;
    }
}

struct field_record {
    static constexpr std::int64_t unknown = -1;

    std::string name; ///< empty if it is not known
    std::string type;
    std::int64_t offset = unknown;

    /// Another compiler may have known more, or less.
    bool matches(const field_record& other) const {
        return type == other.type && (name == other.name || name.empty() || other.name.empty()) &&
               (offset == other.offset || offset == unknown || other.offset == unknown);
    }
};

struct struct_record {
    std::string name;
    std::vector<field_record> fields;

    bool matches(const struct_record& other) const {
        return name == other.name && std::ranges::equal(fields, other.fields, &field_record::matches);
    }

    /// Such as "Point(16) { f64 x at 0; f64 y at 8; }".
    std::string text() const;
};

/// Lists the structs in some types, each once and before those inside it.
class struct_list {
public:
    std::vector<struct_record> take() noexcept { return std::move(structs_); }

    template <class Qualified>
    void add() {
        using T = std::remove_cv_t<std::remove_all_extents_t<Qualified>>;
        if constexpr (std::is_class_v<T> && !is_handle<T>) {
            if (std::ranges::find(seen_, &identity<T>) == seen_.end()) {
                seen_.push_back(&identity<T>);
                add_class<T>();
            }
        }
    }

private:
    struct any_visitor {
        void operator()(std::string_view, const auto&) const {}
    };

    template <class T>
    static inline char identity = 0;

    /// What it points to may be incomplete.
    template <class T>
    static constexpr bool is_handle = requires { typename T::element_type; };

    template <class T>
    static std::string type_of_field() {
        if constexpr (std::is_array_v<T>) {
            return message(type_of_field<std::remove_cv_t<std::remove_extent_t<T>>>(), "[", std::extent_v<T>,
                           "]");
        } else if constexpr (std::is_pointer_v<T> || std::is_member_pointer_v<T> || is_handle<T>) {
            return "pointer";
        } else if constexpr (is_unnamed<T>()) {
            return message("unnamed(", sizeof(T), ")");
        } else {
            return description_of<T>();
        }
    }

    template <class T>
    std::size_t open() {
        structs_.push_back({type_of_field<T>(), {}});
        return structs_.size() - 1;
    }

    template <class Field>
    void add_field(std::size_t index, std::string_view name = {},
                   std::int64_t offset = field_record::unknown) {
        structs_[index].fields.push_back(
            {std::string(name), type_of_field<std::remove_cv_t<Field>>(), offset});
        add<Field>();
    }

    template <class T>
    void add_class() {
        if constexpr (requires { typename elements_of<T>::type; }) {
            add_elements<T>(static_cast<typename elements_of<T>::type*>(nullptr));
        } else if constexpr (requires {
                                 typename T::rep;
                                 T::period::den;
                             }) { // a duration or a time point
            structs_[open<T>()].fields = {{"count", type_of_field<typename T::rep>()},
                                          {"period", message(T::period::num, "/", T::period::den)}};
        } else if constexpr (requires(const T& value) {
                                 requires !transferable<T> && std::default_initializable<T>;
                                 serializer<T>::for_each_field(value, any_visitor());
                             }) {
            add_serialized<T>();
        } else if constexpr (transferable<T> && has_bindable_fields<T>) {
            add_bound<T>();
        } else if constexpr (transferable<T> && std::is_aggregate_v<T>) {
            add_probed<T>(open<T>(), std::make_index_sequence<field_count<T>()>());
        } else if constexpr (requires { typename T::value_type; }) {
            add<typename T::value_type>();
        }
    }

    /// Only a variant's description lacks its elements.
    template <class T, class... Elements>
    void add_elements(std::tuple<Elements...>*) {
        if constexpr (std::is_same_v<T, std::variant<Elements...>>) {
            const std::size_t index = open<T>();
            (add_field<Elements>(index), ...);
        } else {
            (add<Elements>(), ...);
        }
    }

    template <class T>
    void add_bound() {
        const std::size_t index = open<T>();
        const auto value = std::make_unique<T>();
        for_each_field(*value, [&]<class Field>(std::string_view name, const Field& field) {
            const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(std::addressof(field)) -
                                          reinterpret_cast<std::uintptr_t>(value.get());
            add_field<Field>(index, name,
                             offset < sizeof(T) ? static_cast<std::int64_t>(offset) : field_record::unknown);
        });
    }

    /// The fields count in the order in which they are serialized, wherever they lie.
    template <class T>
    void add_serialized() {
        const std::size_t index = open<T>();
        const auto value = std::make_unique<T>();
        serializer<T>::for_each_field(*value, [&]<class Field>(std::string_view name, const Field& field) {
            if constexpr (has_bindable_fields<T>) {
                for_each_field(*value, [&](std::string_view declared, const auto& member) {
                    if (name.empty() &&
                        static_cast<const void*>(std::addressof(member)) == std::addressof(field)) {
                        name = declared;
                    }
                });
            }
            add_field<Field>(index, name);
        });
    }

    /// Notes the type of the field of `Outer` that it initialises. Compilers differ about an anonymous
    /// union or struct, so of those it takes the first member.
    template <class Outer>
    struct recorder {
        struct_list* list;
        std::size_t index;

        template <std::default_initializable Field>
            requires(!std::is_same_v<Field, Outer> && (std::is_enum_v<Field> || !is_unnamed<Field>()))
        operator Field() const {
            list->add_field<Field>(index);
            return Field();
        }
    };

    template <class T, std::size_t... I>
    void add_probed([[maybe_unused]] std::size_t index, std::index_sequence<I...>) {
        (add_probed<T, I>(recorder<T>{this, index}), ...);
    }

    template <class T, std::size_t I>
    void add_probed(recorder<T> next) {
        if constexpr (takes_after<T, I, recorder<T>> && !takes_after<T, I, unrelated>) {
            after_fields<I>::template make<T>(next);
        }
    }

    std::vector<struct_record> structs_;
    std::vector<const char*> seen_;
};

} // namespace shmem::detail
