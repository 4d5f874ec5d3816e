#include "atomics/cpu/accumulate.hpp"

#include "base/bytes.hpp"
#include "base/vector_dispatch.hpp"

#include <array>
#include <bit>
#include <mutex>

namespace isoshmem {
namespace {

template <class T, bool adds>
[[gnu::always_inline]] inline void scale_row(std::byte* to, const std::byte* from, std::size_t size,
                                             std::uint64_t bits) {
    using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    const T factor = std::bit_cast<T>(static_cast<Word>(bits));
    for (std::size_t at = 0; at < size / sizeof(T); ++at) {
        T term;
        T sum;
        std::memcpy(&term, from + at * sizeof(T), sizeof(T));
        sum = factor * term;
        if constexpr (adds) {
            std::memcpy(&term, to + at * sizeof(T), sizeof(T));
            sum += term;
        }
        std::memcpy(to + at * sizeof(T), &sum, sizeof(T));
    }
}

template <bool adds>
auto row_function_for(Scale scale) {
    static const std::array functions{Vectorised<scale_row<std::uint32_t, adds>>::best(),
                                      Vectorised<scale_row<std::uint64_t, adds>>::best(),
                                      Vectorised<scale_row<float, adds>>::best(),
                                      Vectorised<scale_row<double, adds>>::best()};
    return functions[(scale.is_real ? 2U : 0U) + scale.width / 8U];
}

} // namespace

Scale Scale::one(std::uint8_t width, bool is_real) {
    return {width, is_real,
            !is_real     ? 1
            : width == 4 ? std::bit_cast<std::uint32_t>(1.0F)
                         : std::bit_cast<std::uint64_t>(1.0)};
}

void scale_blocks(std::byte* to, std::ptrdiff_t to_stride, const std::byte* from, std::ptrdiff_t from_stride,
                  Blocks blocks, Scale scale) {
    const auto copy = row_function_for<false>(scale);
    for (std::ptrdiff_t block = 0; block < static_cast<std::ptrdiff_t>(blocks.count); ++block) {
        copy(to + block * to_stride, from + block * from_stride, blocks.size, scale.bits);
    }
}

void accumulate_blocks(std::byte* to, std::ptrdiff_t to_stride, const std::byte* from,
                       std::ptrdiff_t from_stride, Blocks blocks, Scale scale, SpinLock& lock) {
    // A progress thread may be waiting for the lock, with its worker's in hand.
    constexpr std::size_t longest_hold = 64 * kib;
    const auto add = row_function_for<true>(scale);
    std::unique_lock held(lock);
    std::size_t added = 0;
    for (std::ptrdiff_t block = 0; block < static_cast<std::ptrdiff_t>(blocks.count); ++block) {
        for (std::size_t at = 0; at < blocks.size; at += longest_hold) {
            if (added >= longest_hold) {
                held.unlock();
                added = 0;
                held.lock();
            }
            const std::size_t size = std::min(longest_hold, blocks.size - at);
            add(to + block * to_stride + at, from + block * from_stride + at, size, scale.bits);
            added += size;
        }
    }
}

} // namespace isoshmem
