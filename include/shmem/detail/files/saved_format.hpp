// The layout of a saved container. docs/containers-files.md describes it for other readers.
#pragma once

#include "../types/encoding.hpp"
#include "descriptions.hpp"

namespace shmem::detail {

/// The chunks follow. The file ends with an entry for each, and then its `contents`.
struct saved_header {
    static constexpr std::array<char, 8> own_magic{'I', 'S', 'O', 'S', 'H', 'M', 'E', 'M'};
    static constexpr std::uint32_t own_byte_order = 0x01020304;
    static constexpr std::uint32_t own_version = 2;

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
std::uint64_t checksum_of(std::span<const std::byte> bytes, std::uint64_t sum = 0) noexcept;

inline std::uint64_t checksum_of(const saved_header& header, std::span<const std::byte> trailer) noexcept {
    return checksum_of(
        trailer, checksum_of(std::as_bytes(std::span(&header, 1)).first(offsetof(saved_header, checksum))));
}

/// The name, the type and the offset of a field_record.
using saved_field = std::tuple<std::string, std::string, std::int64_t>;

/// What a file holds. One of version 1 has only the description.
struct contents {
    std::string description;
    std::vector<struct_record> structs;

    template <class... Types>
    static contents of(const char* container) {
        std::string types;
        ((types += message(types.empty() ? "" : ",", description_of<Types>())), ...);
        struct_list list;
        (list.add<Types>(), ...);
        return {message(container, "<", types, ">"), list.take()};
    }
};

} // namespace shmem::detail
