// The element-wise operations of reductions and scans.
#pragma once

#include "base/copy.hpp"
#include "base/min_max.hpp"
#include "base/vector_dispatch.hpp"

#include <cmath>
#include <cstddef>
#include <type_traits>

namespace isoshmem {

struct Reduction {
    /// result[i] = left[i] op right[i]. The result may be the same array as either operand.
    void (*combine)(void* result, const void* left, const void* right, std::size_t count);
    std::size_t element_size;

    /// Combines `operand(0)` to `operand(operands - 1)` in that order. `partial` holds what is not yet the
    /// result. It may be `result`, but of the operands only the first or second.
    [[gnu::always_inline]] void fold(void* result, void* partial, int operands, const auto& operand,
                                     std::size_t count) const {
        const void* so_far = operand(0);
        for (int index = 1; index < operands; ++index) {
            void* const next = index + 1 < operands ? partial : result;
            combine(next, so_far, operand(index), count);
            so_far = next;
        }
        if (so_far != result) {
            copy_short(result, so_far, count * element_size);
        }
    }
};

enum class Operator { bit_and, bit_or, bit_xor, max, min, sum, product, maxloc, minloc };

namespace detail {

/// All NaNs count as the same, and the two zeros as different.
template <class T>
[[gnu::always_inline]] inline bool is_same_number(T left, T right) {
    if constexpr (std::is_floating_point_v<T>) {
        return std::isnan(left) ? std::isnan(right)
                                : std::bit_cast<BitsOf<T>>(left) == std::bit_cast<BitsOf<T>>(right);
    } else {
        return left == right;
    }
}

template <Operator op, class T>
[[gnu::always_inline]] inline T apply(T left, T right) {
    if constexpr (op == Operator::max || op == Operator::min) {
        return extremum < op == Operator::max > (left, right);
    } else if constexpr (op == Operator::maxloc || op == Operator::minloc) {
        const auto best = extremum < op == Operator::maxloc > (left.value, right.value);
        const bool takes_right = !is_same_number(left.value, best) ||
                                 (is_same_number(right.value, best) && right.index < left.index);
        return {best, takes_right ? right.index : left.index};
    } else if constexpr (op == Operator::bit_and) {
        return left & right;
    } else if constexpr (op == Operator::bit_or) {
        return left | right;
    } else if constexpr (op == Operator::bit_xor) {
        return left ^ right;
    } else {
        // Narrow unsigned types would otherwise be promoted to int, whose overflow is undefined.
        using Wide = std::conditional_t<sizeof(T) < sizeof(int), unsigned, T>;
        return static_cast<T>(op == Operator::sum ? Wide{left} + Wide{right} : Wide{left} * Wide{right});
    }
}

template <Operator op, class T>
[[gnu::always_inline]] inline void combine(void* result, const void* left, const void* right,
                                           std::size_t count) {
    if (count == 1) { // the commonest case, which is spared the set-up of the vector loop
        *static_cast<T*>(result) = apply<op>(*static_cast<const T*>(left), *static_cast<const T*>(right));
        return;
    }
    // The arrays are the same or disjoint, which the vectoriser's own overlap test would not accept.
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) {
        static_cast<T*>(result)[i] =
            apply<op>(static_cast<const T*>(left)[i], static_cast<const T*>(right)[i]);
    }
}

} // namespace detail

template <Operator op, class T>
Reduction reduction_of() {
    // Only min and max need the sign. The others wrap around, and all types of one width share their code.
    if constexpr (std::is_integral_v<T> && std::is_signed_v<T> && op != Operator::max &&
                  op != Operator::min) {
        return reduction_of<op, std::make_unsigned_t<T>>();
    } else {
        return {Vectorised<&detail::combine<op, T>>::best(), sizeof(T)};
    }
}

} // namespace isoshmem
