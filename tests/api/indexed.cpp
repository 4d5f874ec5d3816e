// Indexed gets, puts and adds, and the atomics that the specification lacks.
#include "harness/catch.hpp"
#include "harness/pe.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

using namespace isoshmem::test;

namespace {

constexpr std::size_t table_size = 1000;

struct Places {
    std::vector<int> pes;
    std::vector<std::size_t> indices;

    /// The places that a PE picks at random.
    Places(int origin, std::size_t count) {
        for (std::size_t i = 0; i < count; ++i) {
            const std::uint64_t random = scramble(static_cast<std::uint64_t>(origin), i);
            pes.push_back(static_cast<int>(random / table_size % static_cast<std::uint64_t>(shmem_n_pes())));
            indices.push_back(random % table_size);
        }
    }
};

long value_at(int pe, std::size_t index) {
    return pe * 1'000'000L + static_cast<long>(index);
}

template <class T>
void require_adds(Segment segment, std::size_t count) {
    const Symmetric<T> table(table_size, segment);
    std::vector<T> expected(table_size);
    for (int origin = 0; origin < shmem_n_pes(); ++origin) {
        const Places places(origin, count);
        std::vector<T> terms(count);
        for (std::size_t i = 0; i < count; ++i) {
            terms[i] = static_cast<T>(i % 7);
            expected[places.indices[i]] += places.pes[i] == shmem_my_pe() ? terms[i] : 0;
        }
        if (origin == shmem_my_pe()) {
            shmemx_atomic_add_indexed(table.data(), terms.data(), places.pes.data(), places.indices.data(),
                                      count);
            std::ranges::fill(terms, 99);
        }
    }
    shmem_barrier_all();
    REQUIRE(std::ranges::equal(expected, std::span(table.data(), table_size)));
}

template <class T>
void require_min_and_max(Segment segment) {
    constexpr T offset =
        std::is_signed_v<T> ? T(-3) : std::numeric_limits<T>::max() / 2 - 1; // across the sign bit
    const Symmetric<T> bounds(3, segment);
    std::fill_n(bounds.data(), 3, offset + 2);
    shmem_barrier_all();
    const T mine = offset + static_cast<T>(shmem_my_pe() * 3);
    shmemx_atomic_min(&bounds[0], mine, last_pe());
    shmemx_atomic_max(SHMEM_CTX_DEFAULT, &bounds[1], mine, last_pe());
    CHECK(shmemx_atomic_fetch_max(&bounds[2], T(offset + 5), next_pe()) == offset + 2);
    CHECK(shmemx_atomic_fetch_min(&bounds[2], T(offset + 6), next_pe()) == offset + 5);
    shmem_barrier_all();
    CHECK(shmem_g(&bounds[0], last_pe()) == offset);
    CHECK(shmem_g(&bounds[1], last_pe()) == offset + static_cast<T>(std::max(2, last_pe() * 3)));
    CHECK(bounds[2] == offset + 5);
}

} // namespace

TEST_CASE("An indexed get has its results on return", "[indexed]") {
    for (const Segment segment : segments) {
        const Symmetric<long> table(table_size, segment);
        for (std::size_t i = 0; i < table_size; ++i) {
            table[i] = value_at(shmem_my_pe(), i);
        }
        shmem_barrier_all();
        for (const std::size_t count : {0UL, 1UL, 33UL, static_cast<std::size_t>(scaled(40'000))}) {
            const Places places(shmem_my_pe(), count);
            std::vector<long> results(count + 1, -1);
            std::vector<long> expected = results;
            std::ranges::transform(places.pes, places.indices, expected.begin(), value_at);
            shmemx_long_get_indexed(results.data(), table, places.pes.data(), places.indices.data(), count);
            REQUIRE(results == expected);
        }
    }
}

TEST_CASE("Indexed puts of any size follow a team's numbers, and a fence", "[indexed]") {
    const Team reversed(last_pe(), -1, shmem_n_pes());
    const auto pes = static_cast<std::size_t>(shmem_n_pes());
    for (const Segment segment : segments) {
        for (const std::size_t size : {3UL, 8UL, 700UL, 40'000UL}) {
            CAPTURE(segment, size);
            const Symmetric<std::byte> slots(size * pes, segment);
            const Context ctx(0, reversed);
            std::vector<int> ranks(pes);
            const std::vector<std::size_t> offsets(pes, size * static_cast<std::size_t>(shmem_my_pe()));
            std::vector<std::byte> data(size * pes);
            std::iota(ranks.begin(), ranks.end(), 0);
            shmemx_ctx_putmem_indexed(ctx, slots, data.data(), size, ranks.data(), offsets.data(), pes);
            shmem_ctx_fence(ctx);
            for (std::size_t rank = 0; rank < pes; ++rank) {
                fill(std::span(data).subspan(rank * size, size), scramble(offsets[0], pes - 1 - rank));
            }
            const std::vector<std::byte> sent = data;
            shmemx_ctx_putmem_indexed(ctx, slots, data.data(), size, ranks.data(), offsets.data(), pes);
            fill(data, 0);
            shmem_ctx_quiet(ctx);
            shmem_sync_all();
            for (std::size_t from = 0; from < pes; ++from) {
                REQUIRE(holds(slots.bytes().subspan(from * size, size),
                              scramble(from * size, static_cast<std::uint64_t>(shmem_my_pe()))));
            }
            shmemx_ctx_getmem_indexed(ctx, data.data(), slots, size, ranks.data(), offsets.data(), pes);
            REQUIRE(data == sent);
        }
    }
}

TEST_CASE("Indexed adds from all PEs lose nothing", "[indexed]") {
    for (const Segment segment : segments) {
        require_adds<long>(segment, static_cast<std::size_t>(scaled(20'000)));
        require_adds<unsigned>(segment, 40);
        require_adds<double>(segment, 200);
    }
}

TEST_CASE("Indexed gets and puts share messages between nodes", "[batching]") {
    constexpr std::size_t count = 4000;
    const Symmetric<long> table(table_size);
    const Context ctx;
    const Places places(shmem_my_pe(), count);
    std::vector<long> values(count);
    shmemx_ctx_long_get_indexed(ctx, values.data(), table, places.pes.data(), places.indices.data(), count);
    shmem_barrier_all();
    shmemx_ctx_long_put_indexed(ctx, table, values.data(), places.pes.data(), places.indices.data(), count);
    shmem_ctx_quiet(ctx);
    CHECK(shmemx_ctx_counter(ctx, SHMEMX_COUNTER_AM_MESSAGES) > 0);
    CHECK(shmemx_ctx_counter(ctx, SHMEMX_COUNTER_AM_MESSAGES) < count / 10);
}

TEST_CASE("Atomic min and max order every kind of number", "[indexed]") {
    for (const Segment segment : segments) {
        require_min_and_max<int>(segment);
        require_min_and_max<unsigned long>(segment);
        require_min_and_max<float>(segment);
        require_min_and_max<double>(segment);
    }
}

TEST_CASE("Floating-point adds are atomic with each other, and with swaps", "[indexed]") {
    const long rounds = scaled(1000);
    for (const Segment segment : segments) {
        const Symmetric<double> sum(2, segment);
        const Symmetric<float> short_sum(1, segment);
        double taken = 0;
        for (long round = 0; round < rounds; ++round) {
            shmemx_double_atomic_add(sum, 0.5, 0);
            expect(shmemx_float_atomic_fetch_add(short_sum, 1, last_pe()) >= static_cast<float>(round),
                   "it has my earlier adds");
            taken += round % 8 == 0 ? shmem_double_atomic_swap(sum, 0, 0) : 0;
        }
        shmemx_atomic_add(sum + 1, taken, 0);
        shmem_barrier_all();
        CHECK(shmem_double_g(sum, 0) + shmem_double_g(sum + 1, 0) ==
              0.5 * static_cast<double>(rounds * shmem_n_pes()));
        CHECK(shmem_float_g(short_sum, last_pe()) == static_cast<float>(rounds * shmem_n_pes()));
    }
}
