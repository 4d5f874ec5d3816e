// Adds blocks of numbers to others, with vector instructions.
#pragma once

#include "base/backoff.hpp"
#include "base/copy.hpp"

namespace isoshmem {

/// The type of the numbers, and the factor by which each is multiplied first. Integers wrap around.
struct Scale {
    std::uint8_t width = 0; ///< 4 or 8 bytes; 0 in a transfer that is no accumulate
    bool is_real = false;
    std::uint64_t bits = 0;

    explicit operator bool() const { return width != 0; }

    static Scale one(std::uint8_t width, bool is_real);
};

/// As copy_blocks, but it scales. Neither side needs to be aligned.
void scale_blocks(std::byte* to, std::ptrdiff_t to_stride, const std::byte* from, std::ptrdiff_t from_stride,
                  Blocks blocks, Scale scale);

/// The same, but it adds to what is there. `lock` is that of the PE whose memory it is; it is let go now and
/// then.
void accumulate_blocks(std::byte* to, std::ptrdiff_t to_stride, const std::byte* from,
                       std::ptrdiff_t from_stride, Blocks blocks, Scale scale, SpinLock& lock);

} // namespace isoshmem
