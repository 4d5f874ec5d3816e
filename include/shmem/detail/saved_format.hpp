// The layout of a saved container. docs/containers-files.md describes it for other readers.
#pragma once

#include "checks.hpp"
#include "encoding.hpp"

namespace shmem::detail {

/// The chunks follow. The file ends with an entry for each, and then the description of the container.
struct saved_header {
    static constexpr std::array<char, 8> own_magic{'I', 'S', 'O', 'S', 'H', 'M', 'E', 'M'};
    static constexpr std::uint32_t own_byte_order = 0x01020304;
    static constexpr std::uint32_t own_version = 1;

    std::array<char, 8> magic = own_magic;
    std::uint32_t byte_order = own_byte_order;
    std::uint32_t version = own_version;
    std::uint64_t file_size = 0;
    std::array<std::uint64_t, 2> extents{};
    std::uint64_t chunks = 0;
    std::uint64_t trailer_size = 0;
    std::uint64_t checksum = 0; ///< of the fields above, and then of the trailer
};

struct chunk_entry {
    std::uint64_t offset;
    std::uint64_t size;
    std::uint64_t checksum;
};

/// Of whole words. Each step is a bijection, so a change to any one word changes the result.
inline std::uint64_t checksum_of(std::span<const std::byte> bytes, std::uint64_t sum = 0) noexcept {
    for (const std::byte* in = bytes.data(); in != bytes.data() + bytes.size() / 8 * 8;) {
        sum = mix(sum + field<std::uint64_t>::read(in) + 1);
    }
    return sum;
}

inline std::uint64_t checksum_of(const saved_header& header, std::span<const std::byte> trailer) noexcept {
    return checksum_of(
        trailer, checksum_of(std::as_bytes(std::span(&header, 1)).first(offsetof(saved_header, checksum))));
}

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

} // namespace shmem::detail
