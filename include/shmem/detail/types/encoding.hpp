// Turns the parts of an item that have a serializer into strings, which wire.hpp can lay out.
#pragma once

#include "wire.hpp"

namespace shmem::detail {

/// `type` is T as it travels. `encode` gives something that converts to a view of that.
template <class T>
struct encoding {
    using type = T;

    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): callers keep the item
    static const view_t<T>& encode(const view_t<T>& item) noexcept { return item; }
    static view_t<T> decode(const view_t<T>& item) noexcept { return item; }
};

template <class T>
using encoded_t = typename encoding<T>::type;

template <class... Fields>
concept any_encoded = (!std::is_same_v<Fields, encoded_t<Fields>> || ...);

template <serialized T>
struct encoding<T> {
    using type = std::string;

    static std::string encode(const T& item) { return serializer<T>::save(item); }
    static T decode(std::string_view bytes) { return serializer<T>::load(bytes); }
};

template <class A, class B>
    requires any_encoded<A, B>
struct encoding<std::pair<A, B>> {
    using type = std::pair<encoded_t<A>, encoded_t<B>>;

    static auto encode(const view_t<std::pair<A, B>>& item) {
        return std::pair(encoding<A>::encode(item.first), encoding<B>::encode(item.second));
    }
    static view_t<std::pair<A, B>> decode(const view_t<type>& item) {
        return {encoding<A>::decode(item.first), encoding<B>::decode(item.second)};
    }
};

template <class... Fields>
    requires any_encoded<Fields...>
struct encoding<std::tuple<Fields...>> {
    using type = std::tuple<encoded_t<Fields>...>;

    static auto encode(const view_t<std::tuple<Fields...>>& item) {
        return std::apply(
            [](const auto&... field) { return std::make_tuple(encoding<Fields>::encode(field)...); }, item);
    }
    static view_t<std::tuple<Fields...>> decode(const view_t<type>& item) {
        return std::apply(
            [](const auto&... field) {
                return view_t<std::tuple<Fields...>>(encoding<Fields>::decode(field)...);
            },
            item);
    }
};

template <any_encoded T>
struct encoding<std::optional<T>> {
    using type = std::optional<encoded_t<T>>;

    static auto encode(const view_t<std::optional<T>>& item) {
        return item ? std::make_optional(encoding<T>::encode(*item)) : std::nullopt;
    }
    static view_t<std::optional<T>> decode(const view_t<type>& item) {
        return item ? std::make_optional(encoding<T>::decode(*item)) : std::nullopt;
    }
};

/// A value among others of other types, each at a multiple of 8 bytes.
template <class T>
using field = wire_field<encoded_t<T>, 8>;

/// Appends a field.
template <class T>
void pack(std::vector<std::byte>& bytes, const view_t<T>& value) {
    const auto& encoded = encoding<T>::encode(value);
    const std::size_t start = bytes.size();
    bytes.resize(start + field<T>::size(encoded));
    std::byte* out = bytes.data() + start;
    field<T>::write(out, encoded);
}

/// Reads a field, and moves past it.
template <class T>
view_t<T> unpack(const std::byte*& in) {
    return encoding<T>::decode(field<T>::read(in));
}

} // namespace shmem::detail
