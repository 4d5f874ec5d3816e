// How a key or a value lies in a table.
#pragma once

#include "shard_directory.hpp"

namespace shmem::detail {

/// A transferable type is stored as it is.
template <storable T>
struct stored {
    [[no_unique_address]] T value;

    static stored make(const T& value, shard_directory&) { return {value}; }
    void release(shard_directory&) const noexcept {}
    bool is_stray(int) const noexcept { return false; }
    void bring_home(shard_directory&) noexcept {}

    T load(const shard_directory&) const { return value; }
    bool equals(const T& other, const shard_directory&) const { return value == other; }
    T& view() noexcept { return value; }
    const T& view() const noexcept { return value; }
};

/// A short string or vector is stored in place. A long one has a block, from the pool of whoever wrote it.
template <storable T>
    requires is_sequence<T>
struct stored<T> {
    using element = typename T::value_type;

    std::size_t size;
    alignas(block_ref) std::array<std::byte, sizeof(block_ref)> bytes; // the elements, or a block_ref

    /// Throws out_of_memory.
    static stored make(view_t<T> elements, shard_directory& directory) {
        stored result{elements.size(), {}};
        std::byte* const place =
            result.is_long() ? result.adopt(directory.allocate(result.size_bytes())) : result.bytes.data();
        std::ranges::copy(std::as_bytes(std::span(elements)), place);
        return result;
    }

    void release(shard_directory& directory) const {
        if (is_long()) {
            directory.release(block());
        }
    }

    bool is_stray(int owner) const noexcept { return is_long() && block().member != owner; }

    void bring_home(shard_directory& directory) {
        if (is_stray(directory.me())) {
            const block_ref stray = block();
            shmem_getmem(adopt(directory.allocate(size_bytes())), stray.address(), size_bytes(),
                         directory.pe_of(stray));
            directory.release(stray);
        }
    }

    T load(const shard_directory& directory) const {
        if (!is_stray(directory.me())) {
            return copy_of<T>(view());
        }
        T copy(size, element());
        shmem_getmem(copy.data(), block().address(), size_bytes(), directory.pe_of(block()));
        return copy;
    }

    bool equals(view_t<T> other, const shard_directory& directory) const {
        return size == other.size() && (is_stray(directory.me()) ? std::ranges::equal(load(directory), other)
                                                                 : std::ranges::equal(view(), other));
    }

    /// For one that is no stray.
    view_t<T> view() const {
        return {reinterpret_cast<const element*>(is_long() ? block().address() : bytes.data()), size};
    }

private:
    std::size_t size_bytes() const noexcept { return size * sizeof(element); }
    bool is_long() const noexcept { return size_bytes() > bytes.size(); }
    block_ref block() const noexcept { return std::bit_cast<block_ref>(bytes); }

    std::byte* adopt(block_ref fresh) {
        bytes = std::bit_cast<decltype(bytes)>(fresh);
        return fresh.address();
    }
};

} // namespace shmem::detail
