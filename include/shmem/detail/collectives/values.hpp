// Collectives on values of any storable type.
#pragma once

#include "../../collectives/collectives.hpp"
#include "../../collectives/uneven.hpp"
#include "../types/encoding.hpp"

namespace shmem::detail {

template <class T>
void unpack_all(std::span<const std::byte> bytes, std::vector<T>& values) {
    for (const std::byte* in = bytes.data(); in != bytes.data() + bytes.size();) {
        values.push_back(copy_of<T>(unpack<T>(in)));
    }
}

/// As shmem::collect.
template <storable T>
std::vector<T> collect_values(const team& members, std::span<const T> own, std::optional<int> root = {}) {
    std::vector<std::byte> bytes;
    for (const T& value : own) {
        pack<T>(bytes, value);
    }
    std::vector<T> all;
    unpack_all<T>(collect(members, bytes, root), all);
    return all;
}

/// As shmem::alltoallv. It frees the values before the others' arrive.
template <storable T>
received<T> exchange_values(const team& members, std::vector<T> values, std::span<const std::size_t> counts) {
    if constexpr (transferable<T>) {
        return alltoallv(members, values, counts);
    } else {
        std::vector<std::byte> bytes;
        std::vector<std::size_t> sizes;
        for (auto next = values.begin(); const std::size_t count : counts) {
            const std::size_t start = bytes.size();
            for (const auto end = next + static_cast<std::ptrdiff_t>(count); next != end; ++next) {
                pack<T>(bytes, *next);
            }
            sizes.push_back(bytes.size() - start);
        }
        values = std::vector<T>();
        const received<std::byte> arrived = alltoallv(members, std::exchange(bytes, {}), sizes);
        received<T> result;
        for (std::size_t start = 0; const std::size_t size : arrived.counts) {
            const std::size_t before = result.values.size();
            unpack_all<T>(std::span(arrived.values).subspan(std::exchange(start, start + size), size),
                          result.values);
            result.counts.push_back(result.values.size() - before);
        }
        return result;
    }
}

} // namespace shmem::detail
