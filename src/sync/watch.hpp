// Conditions on variables that other PEs write: the tests behind wait_until and its kin.
#pragma once

#include "base/vector_dispatch.hpp"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace isoshmem {

/// A comparison as the set of outcomes that satisfy it, so that one branch-free loop serves all six.
struct Comparison {
    bool less;
    bool equal;
    bool greater;

    Comparison negated() const { return {!less, !equal, !greater}; }

    template <class T>
    [[gnu::always_inline]] unsigned holds(T value, T wanted) const {
        return (unsigned{value < wanted} & less) | (unsigned{value == wanted} & equal) |
               (unsigned{value > wanted} & greater);
    }
};

/// The acquire pairs with the writer's fence or signal: what it wrote earlier is visible afterwards.
template <class T>
T observe(const T* variable) {
    return std::atomic_ref(*const_cast<T*>(variable)).load(std::memory_order_acquire);
}

constexpr std::size_t no_index = SIZE_MAX;

/// A pseudo-random index. One cursor that merely rotates can starve an element when arrays take turns.
inline std::size_t random_index(std::size_t count) {
    thread_local std::uint64_t state = 0;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return static_cast<std::size_t>(state >> 24) % count;
}

template <class T>
struct WatchedArray {
    const T* variables;
    std::size_t count;
    const int* excluded; ///< may be null
    Comparison comparison;
    const T* wanted;
    bool wanted_per_element;

    bool is_empty() const {
        return count == 0 ||
               (excluded != nullptr && std::find(excluded, excluded + count, 0) == excluded + count);
    }

    /// The first index from `begin` on whose element does not satisfy the comparison, or no_index.
    std::size_t first_unsatisfied(std::size_t begin) const {
        WatchedArray opposite = *this;
        opposite.comparison = comparison.negated();
        const std::size_t index = opposite.find(begin, count);
        // As in observe, for the elements that were skimmed.
        std::atomic_thread_fence(std::memory_order_acquire);
        return index;
    }

    std::size_t any() const {
        const std::size_t start = count != 0 ? random_index(count) : 0;
        const std::size_t index = find(start, count);
        return index != no_index ? index : find(0, start);
    }

    std::size_t some(std::size_t* indices) const {
        std::size_t found = 0;
        for (std::size_t index = find(0, count); index != no_index; index = find(index + 1, count)) {
            indices[found++] = index;
        }
        return found;
    }

private:
    static constexpr std::size_t stretch = 64;

    // ThreadSanitizer would report skim's plain loads as races.
#if defined(__SANITIZE_THREAD__)
    static constexpr bool skims = false;
#elif defined(__has_feature)
    static constexpr bool skims = !__has_feature(thread_sanitizer);
#else
    static constexpr bool skims = true;
#endif

    bool matches(std::size_t index) const {
        return (excluded == nullptr || excluded[index] == 0) &&
               comparison.holds(observe(variables + index), wanted[wanted_per_element ? index : 0]) != 0;
    }

    /// Whether a whole stretch is worth a look. Vector loads of aligned elements do not tear them.
    [[gnu::always_inline]] static unsigned skim(const WatchedArray* self, std::size_t begin) {
        const T* const values = self->variables + begin;
        const Comparison comparison = self->comparison;
        unsigned hits = 0;
        if (self->wanted_per_element) {
            for (std::size_t i = 0; i < stretch; ++i) {
                hits |= comparison.holds(values[i], self->wanted[begin + i]);
            }
        } else {
            for (std::size_t i = 0; i < stretch; ++i) {
                hits |= comparison.holds(values[i], *self->wanted);
            }
        }
        return hits;
    }

    std::size_t find(std::size_t begin, std::size_t end) const {
        while (begin < end) {
            // Only aligned stretches are skimmed, so that a search that resumes does not skim one again.
            const std::size_t stop = std::min(end, (begin / stretch + 1) * stretch);
            if (!skims || stop - begin < stretch || Vectorised<&skim>::best()(this, begin) != 0) {
                for (std::size_t index = begin; index < stop; ++index) {
                    if (matches(index)) {
                        return index;
                    }
                }
            }
            begin = stop;
        }
        return no_index;
    }
};

} // namespace isoshmem
