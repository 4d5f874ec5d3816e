// Operators for reductions, beside those of <functional>.
#pragma once

#include "../detail/core/standard.hpp"

#include <algorithm>
#include <functional>
#include <type_traits>
#include <utility>

namespace shmem {
namespace detail {

using minimum = std::remove_const_t<decltype(std::ranges::min)>;
using maximum = std::remove_const_t<decltype(std::ranges::max)>;

/// Whether a minimum or maximum takes `a` and not `b`, in whichever order they come: a NaN wins, and -0 is
/// less than +0.
template <class Extreme, class T>
bool wins(const T& a, const T& b) {
    constexpr bool is_minimum = std::is_same_v<Extreme, minimum>;
    if constexpr (std::is_floating_point_v<T>) {
        if (__builtin_isunordered(a, b)) {
            return !__builtin_isnan(b);
        }
        if (a == b) {
            return __builtin_signbit(a) == is_minimum && __builtin_signbit(b) != is_minimum;
        }
    }
    return is_minimum ? a < b : b < a;
}

/// `op(a, b)`, except that std::ranges::min and max on reals do not depend on the order of their operands.
template <class T, class Op, class A, class B>
T combined(Op& op, A&& a, B&& b) {
    using plain = std::remove_const_t<Op>;
    if constexpr (std::is_floating_point_v<T> &&
                  (std::is_same_v<plain, minimum> || std::is_same_v<plain, maximum>)) {
        return wins<plain, T>(b, a) ? b : a;
    } else {
        return static_cast<T>(op(std::forward<A>(a), std::forward<B>(b)));
    }
}

/// The one whose value wins, and of equal values the one with the lesser index.
template <class Extreme, class Located>
Located extreme_of(const Located& a, const Located& b) {
    return wins<Extreme>(b.value, a.value) || (!wins<Extreme>(a.value, b.value) && b.index < a.index) ? b : a;
}

} // namespace detail

/// A value and where it was found: what maxloc and minloc reduce.
template <class T>
struct value_index {
    T value;    ///< what is compared
    long index; ///< any number, such as a PE or a global index

    /// Compares both fields.
    friend bool operator==(const value_index&, const value_index&) = default;
};

/// Keeps the greater value with its index, and of equal values the lesser index. A NaN wins.
struct maxloc {
    /// The one to keep.
    template <class T>
    value_index<T> operator()(const value_index<T>& a, const value_index<T>& b) const {
        return detail::extreme_of<detail::maximum>(a, b);
    }
};

/// Keeps the lesser value with its index, and of equal values the lesser index. A NaN wins.
struct minloc {
    /// The one to keep.
    template <class T>
    value_index<T> operator()(const value_index<T>& a, const value_index<T>& b) const {
        return detail::extreme_of<detail::minimum>(a, b);
    }
};

} // namespace shmem
