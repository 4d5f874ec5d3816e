// Floating minima and maxima do not depend on the order of their operands.
#include "api/groups.hpp"

#include <limits>

#if defined(__x86_64__)
#include <pmmintrin.h>
#endif

using namespace isoshmem::test;

namespace {

// The model knows a number by its place here. The last two places are NaNs.
template <class T, class Limits = std::numeric_limits<T>>
constexpr std::array<T, 12> ascending{-Limits::infinity(),
                                      -2,
                                      -1,
                                      -Limits::denorm_min(),
                                      -T{0},
                                      0,
                                      Limits::denorm_min(),
                                      2 * Limits::denorm_min(),
                                      1,
                                      Limits::infinity(),
                                      Limits::quiet_NaN(),
                                      -Limits::quiet_NaN()};
constexpr std::size_t n_places = ascending<float>.size();
constexpr std::size_t first_nan = n_places - 2;
constexpr std::size_t n_pairs = n_places * n_places;

// In element i, one PE has one number of a pair, and all others have the other. Each PE gets its turn.
std::size_t place_on(int pe, std::size_t i) {
    const bool is_odd_one =
        i / n_pairs % static_cast<std::size_t>(shmem_n_pes()) == static_cast<std::size_t>(pe);
    return (is_odd_one ? i / n_places : i) % n_places;
}

struct Winner {
    std::size_t place;
    int pe; // the last that has it
};

Winner winner_of(std::size_t i, bool is_max) {
    Winner winner{};
    for (int pe = 0; pe < shmem_n_pes(); ++pe) {
        const std::size_t place = std::min(place_on(pe, i), first_nan);
        if (pe == 0 || place == first_nan ||
            (winner.place != first_nan && (is_max ? place >= winner.place : place <= winner.place))) {
            winner = {place, pe};
        }
    }
    return winner;
}

// It compares bytes, so that the sign of a zero or a NaN counts.
template <class T>
bool is_winner(T value, std::size_t i, bool is_max) {
    const std::size_t without_padding = std::numeric_limits<T>::digits == 64 ? 10 : sizeof(T);
    const auto bytes = [&](const T& number) {
        return std::as_bytes(std::span(&number, 1)).first(without_padding);
    };
    return std::ranges::equal(bytes(value), bytes(ascending<T>[winner_of(i, is_max).place]));
}

template <class T>
void require_winners(const T* results, std::size_t first, std::size_t count, bool is_max) {
    std::size_t right = 0;
    while (right < count && is_winner(results[right], first + right, is_max)) {
        ++right;
    }
    CAPTURE(sizeof(T), first, is_max);
    REQUIRE(right == count);
}

std::size_t all_cases() {
    return n_pairs * static_cast<std::size_t>(shmem_n_pes());
}

template <class T>
void require_reductions(auto max_to_all) {
    static long sync[SHMEM_SYNC_SIZE];
    const std::size_t most = 160 * KiB / sizeof(T);
    const Symmetric<T> source(most);
    const Symmetric<T> dest(most);
    const Symmetric<T> work(most);
    for (std::size_t i = 0; i < most; ++i) {
        source[i] = ascending<T>[place_on(shmem_my_pe(), i)];
    }
    const auto reduce = [&](std::size_t first, std::size_t count) {
        shmem_max_reduce(SHMEM_TEAM_WORLD, dest.data(), source + first, count);
        require_winners<T>(dest, first, count, true);
        shmemx_req_h request = SHMEMX_REQ_INVALID;
        shmemx_min_reduce_nb(SHMEM_TEAM_WORLD, dest.data(), source + first, count, &request);
        shmemx_req_wait(&request);
        require_winners<T>(dest, first, count, false);
    };
    reduce(first_nan, 1);
    for (std::size_t first = 0; first < all_cases(); first += 59) {
        reduce(first, 59);
    }
    reduce(0, all_cases());
    reduce(0, most);

    max_to_all(dest, source, static_cast<int>(all_cases()), 0, 0, shmem_n_pes(), work, sync);
    require_winners<T>(dest, 0, all_cases(), true);

    for (const std::size_t share : {n_pairs / 3, 2 * n_pairs}) {
        const std::vector<std::size_t> shares(static_cast<std::size_t>(shmem_n_pes()), share);
        shmemx_min_reduce_scatter(SHMEM_TEAM_WORLD, dest.data(), source.data(), shares.data());
        require_winners<T>(dest, share * static_cast<std::size_t>(shmem_my_pe()), share, false);
    }
}

template <class Located>
void require_locations() {
    using T = decltype(Located::value);
    const Symmetric<Located> greatest(all_cases());
    const Symmetric<Located> least(all_cases());
    for (std::size_t i = 0; i < all_cases(); ++i) {
        least[i] = {ascending<T>[place_on(shmem_my_pe(), i)], -shmem_my_pe()};
    }
    shmemx_maxloc_reduce(SHMEM_TEAM_WORLD, greatest.data(), least.data(), all_cases());
    shmemx_minloc_reduce(SHMEM_TEAM_WORLD, least.data(), least.data(), all_cases());
    for (std::size_t i = 0; i < all_cases(); ++i) {
        expect(is_winner(greatest[i].value, i, true) && greatest[i].index == -winner_of(i, true).pe,
               "maxloc");
        expect(is_winner(least[i].value, i, false) && least[i].index == -winner_of(i, false).pe, "minloc");
    }
}

// Each PE's memory starts with PE 0's numbers. One PE then applies the others' to it.
template <class T>
void require_atomics(Segment segment) {
    const Symmetric<T> greatest(n_pairs, segment);
    const Symmetric<T> least(n_pairs, segment);
    for (std::size_t i = 0; i < n_pairs; ++i) {
        greatest[i] = least[i] = ascending<T>[place_on(0, i)];
    }
    shmem_barrier_all();
    for (std::size_t i = 0; i < n_pairs; ++i) {
        const T others = ascending<T>[place_on(1, i)];
        shmemx_atomic_max(&greatest[i], others, next_pe());
        shmemx_atomic_fetch_min(&least[i], others, next_pe());
    }
    shmem_barrier_all();
    require_winners<T>(greatest, 0, n_pairs, true);
    require_winners<T>(least, 0, n_pairs, false);
}

} // namespace

TEST_CASE("In a reduction a NaN wins, and -0 is below +0", "[min-max]") {
    require_reductions<float>(shmem_float_max_to_all);
    require_reductions<double>(shmem_double_max_to_all);
    require_reductions<long double>(shmem_longdouble_max_to_all);
    require_locations<shmemx_float_loc_t>();
    require_locations<shmemx_double_loc_t>();
}

TEST_CASE("In an atomic minimum or maximum a NaN wins, and -0 is below +0", "[min-max]") {
    REQUIRE(shmem_n_pes() > 1);
    require_atomics<float>(Segment::heap);
    require_atomics<double>(Segment::heap);
    require_atomics<double>(Segment::window);
}

#if defined(__x86_64__)
TEST_CASE("Subnormal numbers keep their order in the CPU mode that -ffast-math sets", "[min-max]") {
    const unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    require_reductions<double>(shmem_double_max_to_all);
    require_locations<shmemx_float_loc_t>();
    require_atomics<float>(Segment::heap);
    _mm_setcsr(mode);
}
#endif
