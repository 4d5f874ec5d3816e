// Operators for reductions, beside those of <functional>.
#pragma once

#include "detail/standard.hpp"

#include <algorithm>
#include <functional>
#include <type_traits>

namespace shmem {

/// A value and where it was found: what maxloc and minloc reduce.
template <class T>
struct value_index {
    T value;    ///< what is compared
    long index; ///< any number, such as a PE or a global index

    /// Compares both fields.
    friend bool operator==(const value_index&, const value_index&) = default;
};

/// Keeps the greater value with its index, and of equal values the lesser index.
struct maxloc {
    /// The one to keep.
    template <class T>
    value_index<T> operator()(const value_index<T>& a, const value_index<T>& b) const {
        return a.value < b.value || (a.value == b.value && b.index < a.index) ? b : a;
    }
};

/// Keeps the lesser value with its index, and of equal values the lesser index.
struct minloc {
    /// The one to keep.
    template <class T>
    value_index<T> operator()(const value_index<T>& a, const value_index<T>& b) const {
        return b.value < a.value || (a.value == b.value && b.index < a.index) ? b : a;
    }
};

} // namespace shmem
