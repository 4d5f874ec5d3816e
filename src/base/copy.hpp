// Copies into and out of memory that other PEs are watching.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

namespace isoshmem {

namespace detail {

// The release pairs with a wait's acquire: what the agent wrote before a flag is visible with the flag.
template <class Word>
bool copy_word(void* to, const void* from) {
    if (reinterpret_cast<std::uintptr_t>(to) % sizeof(Word) != 0) {
        return false;
    }
    Word word;
    std::memcpy(&word, from, sizeof word);
    std::atomic_ref(*static_cast<Word*>(to)).store(word, std::memory_order_release);
    return true;
}

} // namespace detail

/// As memmove, but an aligned word is written exactly once. memmove may write it in pieces, which a waiter
/// could see, or twice, which would undo the waiter's reset of a flag.
inline void copy_bytes(void* to, const void* from, std::size_t bytes) {
    const bool done = (bytes == 8 && detail::copy_word<std::uint64_t>(to, from)) ||
                      (bytes == 4 && detail::copy_word<std::uint32_t>(to, from)) ||
                      (bytes == 2 && detail::copy_word<std::uint16_t>(to, from)) ||
                      (bytes == 1 && detail::copy_word<std::uint8_t>(to, from)) || bytes == 0;
    if (!done) {
        std::memmove(to, from, bytes);
    }
}

/// As memcpy, but one word takes no call.
inline void copy_short(void* to, const void* from, std::size_t bytes) {
    if (bytes == sizeof(std::uint64_t)) {
        std::memcpy(to, from, sizeof(std::uint64_t));
    } else if (bytes != 0) {
        std::memcpy(to, from, bytes);
    }
}

/// `count` blocks of `size` bytes.
struct Blocks {
    std::size_t size;
    std::size_t count;

    std::size_t bytes() const { return size * count; }
};

/// Whether the blocks are one stretch of memory at both ends.
inline bool is_dense(std::ptrdiff_t dest_stride, std::ptrdiff_t source_stride, Blocks blocks) {
    return blocks.count == 1 ||
           (dest_stride == source_stride && dest_stride == static_cast<std::ptrdiff_t>(blocks.size));
}

/// Strides are in bytes, from the start of one block to the start of the next.
void copy_blocks(std::byte* to, std::ptrdiff_t to_stride, const std::byte* from, std::ptrdiff_t from_stride,
                 Blocks blocks);

/// The bytes that blocks cover: `size` of them, beginning `before` bytes below the first block.
struct Extent {
    std::size_t before;
    std::size_t size;
};

/// Empty if the extent overflows. There is at least one block.
inline std::optional<Extent> extent_of(Blocks blocks, std::ptrdiff_t stride) {
    const auto step = stride < 0 ? 0 - static_cast<std::size_t>(stride) : static_cast<std::size_t>(stride);
    std::size_t span = 0;
    std::size_t size = 0;
    if (__builtin_mul_overflow(step, blocks.count - 1, &span) ||
        __builtin_add_overflow(span, blocks.size, &size)) {
        return std::nullopt;
    }
    return Extent{stride < 0 ? span : 0, size};
}

} // namespace isoshmem
