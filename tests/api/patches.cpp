// Accumulates, and non-blocking transfers of blocks.
#include "harness/catch.hpp"
#include "harness/pe.hpp"

#include <numeric>

using namespace isoshmem::test;

namespace {

// Every PE adds to every PE at once, so a lost update shows.
template <class T>
void require_accumulates(Segment segment, std::size_t length, std::size_t rows) {
    const std::size_t stride = length + 3;
    const Symmetric<T> matrix(rows * stride, segment);
    constexpr int rounds = 3;
    for (int turn = 0; turn < rounds * shmem_n_pes(); ++turn) {
        std::vector<T> terms(rows * (length + 1));
        for (std::size_t i = 0; i < terms.size(); ++i) {
            terms[i] = static_cast<T>(i % 11);
        }
        const int pe = turn % shmem_n_pes();
        const auto scale = static_cast<T>(static_cast<T>(shmem_my_pe()) + 1);
        rows == 1 ? shmemx_accumulate(matrix + 1, terms.data(), scale, length, pe)
                  : shmemx_ibaccumulate(matrix + 1, terms.data(), scale, static_cast<std::ptrdiff_t>(stride),
                                        static_cast<std::ptrdiff_t>(length + 1), length, rows, pe);
        std::ranges::fill(terms, 99);
    }
    shmem_barrier_all();
    const auto factor = static_cast<std::size_t>(rounds * shmem_n_pes() * (shmem_n_pes() + 1) / 2);
    std::vector<T> expected(rows * stride);
    for (std::size_t i = 0; i < rows * length; ++i) {
        expected[i / length * stride + i % length + 1] =
            static_cast<T>(factor * ((i / length * (length + 1) + i % length) % 11));
    }
    REQUIRE(std::equal(expected.begin(), expected.end(), matrix.data()));
}

} // namespace

TEST_CASE("Accumulates from all PEs add up, for every type, shape and segment", "[patches]") {
    const Segment segment = GENERATE(from_range(segments));
    CAPTURE(segment);
    require_accumulates<double>(segment, 1, 1);
    require_accumulates<double>(segment, 20'001, 1);
    require_accumulates<float>(segment, 33, 700);
    require_accumulates<int>(segment, 17'003, 2);
    require_accumulates<unsigned long>(segment, 1, 5000);
}

TEST_CASE("An accumulate rounds the product and the sum, and integers wrap around", "[patches]") {
    const Symmetric<double> real;
    const Symmetric<int> integer;
    *real = -1;
    *integer = INT32_MAX;
    shmem_barrier_all();
    const double factor = 1 + 0x1p-30;
    const double term = 1 - 0x1p-30; // the exact product is just below 1
    const int one = 1;
    shmemx_double_accumulate(real, &term, factor, 1, next_pe());
    shmemx_int_accumulate(integer, &one, 1, 1, next_pe());
    shmem_barrier_all();
    REQUIRE(*real == 0);
    REQUIRE(*integer == INT32_MIN);
}

TEST_CASE("A fence orders an accumulate after a put, and before a flag", "[patches]") {
    constexpr std::size_t count = 3000;
    const Symmetric<long> data(count);
    const Symmetric<long> flag;
    for (long round = 1; round <= 20; ++round) {
        const std::vector<long> values(count, round);
        shmem_long_put(data, values.data(), count, next_pe());
        shmem_fence();
        shmemx_long_accumulate(data, values.data(), 2, count, next_pe());
        shmem_fence();
        shmem_long_atomic_set(flag, round, next_pe());
        shmem_long_wait_until(flag, SHMEM_CMP_EQ, round);
        REQUIRE(std::count(data.data(), data + count, 3 * round) == count);
        shmem_barrier_all();
    }
}

TEST_CASE("Blocks move without blocking, and a quiet completes them", "[patches]") {
    const Segment segment = GENERATE(from_range(segments));
    const std::size_t length = GENERATE(8U, 1000U);
    constexpr std::size_t rows = 100;
    const auto bytes = static_cast<std::ptrdiff_t>(length);
    const Symmetric<char> matrix(2 * rows * length, segment);
    std::string sent(rows * length, ' ');
    std::iota(sent.begin(), sent.end(), static_cast<char>(shmem_my_pe()));
    shmemx_ibputmem_nbi(matrix, sent.data(), 2 * bytes, bytes, length, rows, next_pe());
    shmem_quiet();
    std::string got(sent.size(), ' ');
    shmemx_ibgetmem_nbi(got.data(), matrix, bytes, 2 * bytes, length, rows, next_pe());
    shmem_quiet();
    REQUIRE(got == sent);
}
