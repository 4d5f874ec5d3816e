// The checks of wait and test, for every comparison and every choice of elements to leave out.
#pragma once

#include "api/routines/trial.hpp"

#include <limits>
#include <vector>

namespace isoshmem::test {

inline constexpr std::array comparisons{SHMEM_CMP_EQ, SHMEM_CMP_NE, SHMEM_CMP_GT,
                                        SHMEM_CMP_GE, SHMEM_CMP_LT, SHMEM_CMP_LE};

template <class E>
bool satisfies(E value, int cmp, E bound) {
    return (cmp == SHMEM_CMP_EQ && value == bound) || (cmp == SHMEM_CMP_NE && value != bound) ||
           (cmp == SHMEM_CMP_GT && value > bound) || (cmp == SHMEM_CMP_GE && value >= bound) ||
           (cmp == SHMEM_CMP_LT && value < bound) || (cmp == SHMEM_CMP_LE && value <= bound);
}

/// Values that a comparison of the wrong width or signedness would put in the wrong order.
template <class E>
inline constexpr std::array<E, 4> extremes{std::numeric_limits<E>::min(), E{1}, static_cast<E>(-1),
                                           std::numeric_limits<E>::max()};

template <class E>
void check_test(const auto& test) {
    E* const ivar = test.template array<E>(0);
    for (const int cmp : comparisons) {
        for (const E value : extremes<E>) {
            for (const E bound : extremes<E>) {
                *ivar = value;
                test.expect(test(ivar, cmp, bound) == (satisfies(value, cmp, bound) ? 1 : 0));
            }
        }
    }
}

/// Has the previous PE change the variable from 0 to its greatest value while `wait` waits for that.
template <class E>
void expect_woken(const Subject& routine, auto wait) {
    constexpr E news = std::numeric_limits<E>::max();
    E* const ivar = routine.array<E>(0);
    *ivar = 0;
    shmem_sync_all();
    shmem_p(ivar, news, next_pe());
    wait(ivar, news);
    routine.expect(*ivar == news);
    shmem_quiet();
}

template <class E>
void check_wait_until(const auto& wait_until) {
    expect_woken<E>(wait_until, [&](E* ivar, E news) { wait_until(ivar, SHMEM_CMP_GE, news); });
}

template <class E>
void check_wait(const auto& wait) {
    expect_woken<E>(wait, [&](E* ivar, E) { wait(ivar, 0); });
}

enum class Wanted { all, any, some };

/// The answer that one call over an array should get.
struct Matches {
    std::size_t considered = 0;
    std::vector<std::size_t> indices;

    bool all() const { return indices.size() == considered; }
    bool would_block(Wanted wanted) const {
        return wanted == Wanted::all ? !all() : considered > 0 && indices.empty();
    }
    bool allows_any(std::size_t index) const {
        return indices.empty() ? index == SIZE_MAX : std::ranges::count(indices, index) == 1;
    }
    bool allows_some(const std::size_t* reported, std::size_t count) const {
        return std::is_permutation(indices.begin(), indices.end(), reported, reported + count);
    }
};

template <class E>
struct ArrayCase {
    static constexpr std::size_t count = extremes<E>.size();

    int cmp;
    std::array<E, count> bounds;
    std::array<int, count> status;
    Matches matches;
};

template <class E>
std::vector<ArrayCase<E>> array_cases(bool vector) {
    constexpr std::size_t count = ArrayCase<E>::count;
    std::vector<ArrayCase<E>> cases;
    for (const int cmp : comparisons) {
        for (unsigned left_out = 0; left_out < 1U << count; ++left_out) {
            ArrayCase<E>& next = cases.emplace_back(ArrayCase<E>{cmp, {}, {}, {}});
            for (std::size_t i = 0; i < count; ++i) {
                next.bounds[i] = extremes<E>[vector ? 3 * i % count : 1];
                next.status[i] = static_cast<int>(left_out & (1U << i));
                if (next.status[i] == 0) {
                    ++next.matches.considered;
                    if (satisfies(extremes<E>[i], cmp, next.bounds[i])) {
                        next.matches.indices.push_back(i);
                    }
                }
            }
        }
    }
    return cases;
}

template <class E, Wanted wanted, bool blocks, bool vector>
void check_array(const auto& routine) {
    constexpr std::size_t count = ArrayCase<E>::count;
    E* const ivars = routine.template array<E>(0);
    std::ranges::copy(extremes<E>, ivars);
    for (const auto& [cmp, bounds, mask, matches] : array_cases<E>(vector)) {
        if (blocks && matches.would_block(wanted)) {
            continue;
        }
        const int* const status = matches.considered == count ? nullptr : mask.data();
        const auto bound = std::get<vector ? 1 : 0>(std::pair(bounds[0], bounds.data()));
        if constexpr (wanted == Wanted::some) {
            std::size_t indices[count];
            routine.expect(matches.allows_some(indices, routine(ivars, count, indices, status, cmp, bound)));
        } else if constexpr (wanted == Wanted::any) {
            routine.expect(matches.allows_any(routine(ivars, count, status, cmp, bound)));
        } else if constexpr (blocks) {
            routine(ivars, count, status, cmp, bound);
        } else {
            routine.expect(routine(ivars, count, status, cmp, bound) == (matches.all() ? 1 : 0));
        }
    }
    if constexpr (blocks && wanted == Wanted::all) {
        expect_woken<E>(routine, [&](E* ivar, E news) {
            routine(ivar, 1, nullptr, SHMEM_CMP_EQ, std::get<vector ? 1 : 0>(std::pair(news, &news)));
        });
    }
}

#define ARRAY_FAMILY(family, wanted, blocks, vector)                                                         \
    template <class E>                                                                                       \
    void check##family(const auto& routine) {                                                                \
        check_array<E, Wanted::wanted, blocks, vector>(routine);                                             \
    }
#define ARRAY_FAMILIES(wanted)                                                                               \
    ARRAY_FAMILY(_wait_until_##wanted, wanted, true, false)                                                  \
    ARRAY_FAMILY(_wait_until_##wanted##_vector, wanted, true, true)                                          \
    ARRAY_FAMILY(_test_##wanted, wanted, false, false)                                                       \
    ARRAY_FAMILY(_test_##wanted##_vector, wanted, false, true)

ARRAY_FAMILIES(all)
ARRAY_FAMILIES(any)
ARRAY_FAMILIES(some)

} // namespace isoshmem::test
