// The keys of the containers, and their default hash function.
#pragma once

#include "../core/concepts.hpp"

#include <bit>
#include <functional>

namespace shmem {
namespace detail {

template <class T>
concept has_std_hash = std::is_invocable_r_v<std::size_t, std::hash<T>, const T&>;

/// Equal values have equal bytes.
template <class T>
concept has_no_padding = std::has_unique_object_representations_v<T>;

template <class K>
inline constexpr bool has_equality = std::equality_comparable<K>;
template <class T>
inline constexpr bool has_equality<std::vector<T>> = std::equality_comparable<T>;

inline std::size_t hash_bytes(const void* bytes, std::size_t size) noexcept {
    return std::hash<std::string_view>{}({static_cast<const char*>(bytes), size});
}

} // namespace detail

/// std::hash where there is one, and otherwise a hash of the bytes of a key that has no padding. Containers
/// mix the result, so it need not be random; it must be the same on every PE.
template <class K>
struct hash {
    /// The hash of a key.
    std::size_t operator()(const view_t<K>& key) const noexcept
        requires detail::has_std_hash<view_t<K>> || detail::has_no_padding<K>
    {
        if constexpr (detail::has_std_hash<view_t<K>>) {
            return std::hash<view_t<K>>{}(key);
        } else {
            return detail::hash_bytes(std::addressof(key), sizeof key);
        }
    }
};

/// For a key that has no std::hash: the serializer's `hash` if it has one, as cereal's has, and otherwise a
/// hash of the bytes that it makes.
template <detail::serialized K>
    requires(!detail::has_std_hash<K>)
struct hash<K> {
    /// The hash of a key.
    std::size_t operator()(const K& key) const {
        if constexpr (requires { serializer<K>::hash(key); }) {
            return serializer<K>::hash(key);
        } else {
            return std::hash<std::string>{}(serializer<K>::save(key));
        }
    }
};

/// Hashes the bytes of the elements.
template <detail::has_no_padding T>
    requires detail::is_sequence<std::vector<T>>
struct hash<std::vector<T>> {
    /// The hash of a key.
    std::size_t operator()(std::span<const T> key) const noexcept {
        return detail::hash_bytes(key.data(), key.size_bytes());
    }
};

/// Combines the hashes of the two fields.
template <class A, class B>
struct hash<std::pair<A, B>> {
    /// The hash of a key.
    std::size_t operator()(const view_t<std::pair<A, B>>& key) const
        requires std::invocable<hash<A>, view_t<A>> && std::invocable<hash<B>, view_t<B>>
    {
        return std::rotl(hash<A>{}(key.first) * 0x9e3779b97f4a7c15, 32) + hash<B>{}(key.second);
    }
};

/// Combines the hashes of the fields.
template <class... Fields>
struct hash<std::tuple<Fields...>> {
    /// The hash of a key.
    std::size_t operator()(const view_t<std::tuple<Fields...>>& key) const
        requires(std::invocable<hash<Fields>, view_t<Fields>> && ...)
    {
        std::size_t result = 0;
        std::apply(
            [&](const auto&... field) {
                ((result = std::rotl(result * 0x9e3779b97f4a7c15, 32) + hash<Fields>{}(field)), ...);
            },
            key);
        return result;
    }
};

/// A key of a map or set: storable, and comparable with ==.
template <class K>
concept hash_key = storable<K> && detail::has_equality<K>;

/// Hashes a view of a K.
template <class F, class K>
concept hash_for = std::is_invocable_r_v<std::size_t, const F&, const view_t<K>&>;

} // namespace shmem
