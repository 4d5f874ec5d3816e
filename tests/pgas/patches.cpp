// Regions and ranges of arrays, against a serial model.
#include "pgas/teams.hpp"

#include <random>

namespace isoshmem::test {
namespace {

template <class T>
std::vector<T> terms_for(std::size_t count, std::size_t key) {
    std::vector<T> terms(count);
    for (std::size_t i = 0; i < count; ++i) {
        terms[i] = static_cast<T>(scramble(key, i) % 10);
    }
    return terms;
}

TEMPLATE_TEST_CASE("regions are accumulated by all at once, and moved with a leading dimension", "[patches]",
                   double, int) {
    using T = TestType;
    on_each_team([](const shmem::team& team) {
        constexpr std::size_t rows = 37;
        constexpr std::size_t columns = 53;
        for (const shmem::tiling how :
             {shmem::tiling{}, shmem::tiling{.tile_rows = 4, .tile_columns = 7, .halo = 1}}) {
            shmem::array2d<T> matrix(team, rows, columns, how);
            std::vector<T> model(rows * columns);
            std::mt19937 random(1);
            for (std::size_t turn = 0; turn < 4 * size_of(team); ++turn) {
                const std::size_t top = random() % rows;
                const std::size_t left = random() % columns;
                const shmem::region part{top, left, random() % (rows - top + 1),
                                         random() % (columns - left + 1)};
                const std::size_t stride = part.columns + turn % 3;
                const std::vector<T> terms = terms_for<T>(part.rows * stride, turn);
                for (std::size_t i = 0; i < part.size(); ++i) {
                    model[(top + i / part.columns) * columns + left + i % part.columns] -=
                        3 * terms[i / part.columns * stride + i % part.columns];
                }
                if (turn % size_of(team) == me_in(team)) {
                    turn % 2 == 0 ? matrix.accumulate(part, terms, -3, stride)
                                  : matrix.accumulate_nbi(part, terms, -3, stride);
                }
            }
            team.barrier();
            std::vector<T> wide((rows - 1) * 60 + columns, 7);
            matrix.get_nbi({0, 0, rows, columns}, wide, 60);
            team.barrier();
            for (std::size_t i = 0; i < wide.size(); ++i) {
                REQUIRE(wide[i] == (i % 60 < columns ? model[i / 60 * columns + i % 60] : 7));
            }
            if (team.my_pe() == 0) {
                matrix.put_nbi({1, 0, rows - 1, columns}, wide, 60);
            }
            team.barrier();
            model.resize(model.size() - columns);
            CHECK((matrix.get({1, 0, rows - 1, columns}) == model));
            CHECK_THROWS_AS(matrix.get({0, 0, rows, columns}, wide, 61), std::length_error);
            CHECK_THROWS_AS(matrix.get({0, 0, 2, 5}, wide, 4), std::length_error);
            CHECK_THROWS_AS(matrix.accumulate({1, 0, rows, 1}, wide, 1, 1), std::out_of_range);
        }
    });
}

TEST_CASE("ranges are accumulated by all at once, in every distribution", "[patches]") {
    on_each_team([](const shmem::team& team) {
        using shmem::distribution;
        for (const distribution how :
             {distribution::block(), distribution::cyclic(), distribution::block_cyclic(7)}) {
            shmem::array<float> numbers(team, 500, how);
            std::vector<float> model(numbers.size());
            std::mt19937 random(2);
            for (std::size_t turn = 0; turn < 4 * size_of(team); ++turn) {
                const std::size_t first = random() % model.size();
                const auto terms = terms_for<float>(random() % (model.size() - first + 1), turn);
                for (std::size_t i = 0; i < terms.size(); ++i) {
                    model[first + i] += terms[i] / 2;
                }
                if (turn % size_of(team) == me_in(team)) {
                    numbers.accumulate(first, terms, 0.5);
                }
            }
            team.barrier();
            std::vector<float> all(model.size());
            numbers.get_nbi(0, all);
            shmem::quiet();
            CHECK((all == model));
            CHECK_THROWS_AS(numbers.accumulate(1, all), std::out_of_range);
        }
    });
}

TEST_CASE("a get over many tiles, and adds of reals, share messages", "[patches]") {
    shmem::array2d<double> matrix(256, 256, {.tile_rows = 4, .tile_columns = 4});
    const auto messages = [] { return shmemx_ctx_counter(SHMEM_CTX_DEFAULT, SHMEMX_COUNTER_AM_MESSAGES); };
    if (shmem::my_pe() == 0) {
        const std::uint64_t before = messages();
        for (std::size_t i = 0; i < 2000; ++i) {
            matrix(i / 256, i % 256).add(0.5);
        }
        shmem::quiet();
        const std::vector<double> all = matrix.get({0, 0, 256, 256});
        CHECK(std::reduce(all.begin(), all.end()) == 1000);
        CHECK(messages() - before < 400); // of 4,096 tiles
    }
    shmem::barrier();
}

} // namespace
} // namespace isoshmem::test
