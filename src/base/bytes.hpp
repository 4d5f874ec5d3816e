// Byte counts: reading them, printing them and doing arithmetic on them safely.
#pragma once

#include "base/error.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace isoshmem {

constexpr std::size_t kib = 1024;
constexpr std::size_t mib = 1024 * kib;
constexpr std::size_t gib = 1024 * mib;
constexpr std::size_t cache_line = 64;

/// What may be sent as it is. Padding would leave as uninitialised bytes, which Valgrind reports.
template <class T>
concept Unpadded = std::has_unique_object_representations_v<T>;

constexpr std::size_t round_down(std::size_t value, std::size_t multiple) {
    return value / multiple * multiple;
}

constexpr std::size_t round_up(std::size_t value, std::size_t multiple) {
    return round_down(value + multiple - 1, multiple);
}

/// count * size, or an error if that overflows.
inline std::size_t byte_count(std::size_t count, std::size_t size) {
    std::ptrdiff_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes)) {
        fail("the size of {} elements of {} bytes overflows. Check the count; was it negative?", count, size);
    }
    return static_cast<std::size_t>(bytes);
}

/// The syntax of SHMEM_SYMMETRIC_SIZE: a number, perhaps with a fraction, and perhaps k, m, g or t, after
/// which any text is ignored. The result is rounded up.
std::optional<std::size_t> parse_size(std::string_view text);

/// "512 bytes", "1.5 GiB".
std::string format_size(std::size_t bytes);

/// Mixes a value into a hash that is the same on every PE.
constexpr std::uint64_t mix_hash(std::uint64_t hash, std::uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15 + 1;
    hash = (hash ^ (hash >> 29)) * 0xbf58476d1ce4e5b9;
    return hash ^ (hash >> 32);
}

constexpr std::uint64_t mix_hash(std::uint64_t hash, std::string_view text) {
    for (const char letter : text) {
        hash = mix_hash(hash, static_cast<unsigned char>(letter));
    }
    return hash;
}

} // namespace isoshmem
