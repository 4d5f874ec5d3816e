// How a key or a value lies in a table.
#pragma once

#include "../types/encoding.hpp"
#include "strays.hpp"

namespace shmem::detail {

/// A transferable type is stored as it is.
template <storable T>
struct stored {
    [[no_unique_address]] T value;

    static stored make(const T& value, shard_directory&) { return {value}; }
    void release(shard_directory&) const noexcept {}
    bool is_stray(int) const noexcept { return false; }
    void bring_home(shard_directory&) noexcept {}
    void add_to(strays&, strays&, int) const noexcept {}

    std::string as_key() const { return key_text(value); }

    T load(const shard_directory&) const { return value; }
    bool equals(const T& other, const shard_directory&) const { return value == other; }
    T& view() noexcept { return value; }
    const T& view() const noexcept { return value; }
    T& view(const strays&) noexcept { return value; }
    const T& view(const strays&) const noexcept { return value; }
};

/// A short string or vector is stored in place. A long one has a block, from the pool of whoever wrote it.
/// Appending doubles the block when it is full, and any PE can then fill the spare room.
template <storable T>
    requires is_sequence<T>
struct stored<T> {
    using element = typename T::value_type;

    std::size_t size;
    alignas(block_ref) std::array<std::byte, sizeof(block_ref)> bytes; // the elements, or a `spill`

    /// Throws out_of_memory.
    static stored make(view_t<T> elements, shard_directory& directory) {
        stored result{elements.size(), {}};
        std::byte* const place =
            result.is_long() ? result.adopt(directory.allocate(result.size_bytes()), 0) : result.bytes.data();
        copy_to(place, elements);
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
            shmem_getmem(adopt(directory.allocate(room()), spilled().log_room), stray.address(), size_bytes(),
                         directory.pe_of(stray, room()));
            directory.release(stray);
        }
    }

    void add_to(strays& found, strays& earlier, int owner) const {
        if (is_stray(owner)) {
            found.add(block(), size_bytes(), earlier);
        }
    }

    /// Throws out_of_memory, and is then unchanged. `more` may be some of its own elements.
    void append(view_t<T> more, shard_directory& directory) {
        const std::size_t total = size_bytes() + more.size() * sizeof(element);
        if (total > room()) {
            const auto log_room = static_cast<std::int32_t>(std::countr_zero(std::bit_ceil(total)));
            const block_ref larger = directory.allocate(std::size_t{1} << log_room);
            read(larger.address(), directory);
            copy_to(larger.address() + size_bytes(), more);
            release(directory);
            adopt(larger, log_room);
        } else if (is_stray(directory.me())) {
            const int pe = directory.pe_of(block(), room());
            shmem_putmem(block().address() + size_bytes(), more.data(), total - size_bytes(), pe);
            quiet(pe); // the lock's fence orders only what goes to the lock's own PE
        } else {
            copy_to((is_long() ? block().address() : bytes.data()) + size_bytes(), more);
        }
        size += more.size();
    }

    /// For one that is no stray. Keeps the first `count` elements.
    void truncate(std::size_t count, shard_directory& directory) {
        const stored before = *this;
        size = count;
        if (before.is_long() && !is_long()) {
            std::memcpy(bytes.data(), before.block().address(), size_bytes());
            before.release(directory);
        }
    }

    T load(const shard_directory& directory) const {
        if (!is_stray(directory.me())) {
            return copy_of<T>(view());
        }
        T copy(size, element());
        read(copy.data(), directory);
        return copy;
    }

    bool equals(view_t<T> other, const shard_directory& directory) const {
        const auto is_other = [&](view_t<T> own) {
            if constexpr (std::is_same_v<T, std::string>) {
                return own == other;
            } else {
                return std::ranges::equal(own, other);
            }
        };
        return size == other.size() &&
               (is_stray(directory.me()) ? is_other(load(directory)) : is_other(view()));
    }

    /// It follows no reference, since it is for a copy that was taken with no lock.
    std::string as_key() const { return is_long() ? "a long key" : key_text(view()); }

    /// For one that is no stray.
    view_t<T> view() const {
        return {reinterpret_cast<const element*>(is_long() ? block().address() : bytes.data()), size};
    }

    view_t<T> view(const strays& found) const {
        return {reinterpret_cast<const element*>(is_long() ? found.bytes_of(block()) : bytes.data()), size};
    }

    std::size_t size_bytes() const noexcept { return size * sizeof(element); }

private:
    struct spill {
        shmemx_offset_t offset;
        std::int32_t member;
        std::int32_t log_room; ///< the block has 2^log_room bytes, or if that is 0, none to spare
    };

    static void copy_to(std::byte* place, view_t<T> elements) noexcept {
        if (!elements.empty()) {
            std::memcpy(place, elements.data(), elements.size() * sizeof(element));
        }
    }

    bool is_long() const noexcept { return size_bytes() > bytes.size(); }
    spill spilled() const noexcept { return std::bit_cast<spill>(bytes); }
    block_ref block() const noexcept { return {spilled().offset, spilled().member}; }

    std::size_t room() const noexcept {
        return is_long() ? std::max(size_bytes(), std::size_t{1} << spilled().log_room) : bytes.size();
    }

    void read(void* dest, const shard_directory& directory) const {
        if (is_stray(directory.me())) {
            shmem_getmem(dest, block().address(), size_bytes(), directory.pe_of(block(), room()));
        } else {
            copy_to(static_cast<std::byte*>(dest), view());
        }
    }

    std::byte* adopt(block_ref fresh, std::int32_t log_room) {
        bytes = std::bit_cast<decltype(bytes)>(
            spill{fresh.offset, static_cast<std::int32_t>(fresh.member), log_room});
        return fresh.address();
    }
};

/// Any other type is stored as the bytes that it travels in.
template <storable T>
    requires(!transferable<T> && !is_sequence<T>)
struct stored<T> {
    using bytes_type = std::vector<std::conditional_t<true, std::byte, T>>; // compiled only when it is used

    stored<bytes_type> packed;

    static stored make(const view_t<T>& value, shard_directory& directory) {
        bytes_type bytes;
        pack<T>(bytes, value);
        return {stored<bytes_type>::make(bytes, directory)};
    }

    void release(shard_directory& directory) const { packed.release(directory); }
    bool is_stray(int owner) const noexcept { return packed.is_stray(owner); }
    void bring_home(shard_directory& directory) { packed.bring_home(directory); }
    void add_to(strays& found, strays& earlier, int owner) const { packed.add_to(found, earlier, owner); }
    std::size_t size_bytes() const noexcept { return packed.size_bytes(); }
    std::string as_key() const { return "key"; }

    T load(const shard_directory& directory) const {
        return is_stray(directory.me()) ? copy_of<T>(view_in(packed.load(directory)))
                                        : copy_of<T>(view_in(packed.view()));
    }

    bool equals(const view_t<T>& other, const shard_directory& directory) const {
        return load(directory) == copy_of<T>(other);
    }

    /// For one that is no stray. It is const, because a change to it would not reach the table.
    const view_t<T> view() const { return view_in(packed.view()); }
    const view_t<T> view(const strays& found) const { return view_in(packed.view(found)); }

private:
    static view_t<T> view_in(view_t<bytes_type> bytes) {
        const std::byte* in = bytes.data();
        return unpack<T>(in);
    }
};

} // namespace shmem::detail
