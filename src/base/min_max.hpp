// A minimum and a maximum whose results do not depend on the order of their operands: a NaN wins, and -0 is
// below +0. A result that is a NaN is always the same one, since the operands' NaNs may differ.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace isoshmem {

template <class Float>
using BitsOf = std::conditional_t<sizeof(Float) == sizeof(std::uint32_t), std::uint32_t, std::uint64_t>;

template <bool is_max, class T>
[[gnu::always_inline]] inline T extremum(T left, T right) {
    constexpr auto nan = static_cast<T>(std::is_integral_v<T> ? 0 : std::numeric_limits<float>::quiet_NaN());
    if constexpr (std::is_integral_v<T>) {
        return (is_max ? left < right : right < left) ? right : left;
    } else if constexpr (sizeof(T) == sizeof(BitsOf<T>)) {
        // These are compared by their bits, because a program that is linked with -ffast-math makes the CPU
        // take subnormal numbers for zero. If the signs differ, the left one's says whether it is the lesser.
        // Otherwise that of the difference does, with the opposite meaning for negative numbers.
        const auto a = std::bit_cast<BitsOf<T>>(left);
        const auto b = std::bit_cast<BitsOf<T>>(right);
        const BitsOf<T> left_is_less = 0 - ((a ^ (~(a ^ b) & (a - b))) >> (8 * sizeof(T) - 1));
        const auto best = std::bit_cast<T>((is_max ? a : b) ^ ((a ^ b) & left_is_less));
        return __builtin_isunordered(left, right) ? nan : best;
    } else if (__builtin_isunordered(left, right)) {
        return nan;
    } else {
        const bool left_is_less = left == right ? __builtin_signbit(left) != 0 : left < right;
        return left_is_less == is_max ? right : left;
    }
}

} // namespace isoshmem
