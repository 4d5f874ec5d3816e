// The two-dimensional array, against a formula for each element.
#include "pgas/teams.hpp"

namespace isoshmem::test {
namespace {

using Grid = shmem::array2d<long>;

constexpr long boundary = -7;

long cell_value(std::size_t row, std::size_t column) {
    return static_cast<long>(1000 * row + column);
}

void with_each_grid(const std::function<void(Grid&, const shmem::tiling&)>& test) {
    on_each_team([&](const shmem::team& team) {
        const std::array<shmem::tiling, 4> tilings{
            {{.halo = 1},
             {.tile_rows = 4, .tile_columns = 5, .halo = 2, .periodic_rows = true},
             {.tile_rows = 2,
              .grid_rows = team.n_pes(),
              .halo = 3,
              .periodic_rows = true,
              .periodic_columns = true},
             {.tile_rows = 100, .tile_columns = 1, .grid_rows = 1}}};
        for (const shmem::tiling& how : tilings) {
            Grid grid(team, 9, 11, how, boundary);
            for (const shmem::tile<long>& tile : grid.local_tiles()) {
                for (std::size_t i = 0; i < tile.size(); ++i) {
                    tile.row(i / tile.columns)[i % tile.columns] =
                        cell_value(tile.first_row + i / tile.columns, tile.first_column + i % tile.columns);
                }
            }
            team.barrier();
            test(grid, how);
        }
    });
}

/// Where a position in a halo is in the array, if anywhere.
std::optional<std::size_t> wrapped(long position, std::size_t extent, bool is_periodic) {
    const auto length = static_cast<long>(extent);
    return is_periodic || (position >= 0 && position < length)
               ? std::optional(static_cast<std::size_t>((position + length) % length))
               : std::nullopt;
}

TEST_CASE("halos hold their neighbours' elements, corners too", "[array2d]") {
    with_each_grid([](Grid& grid, const shmem::tiling& how) {
        grid.exchange_halos();
        const auto halo = static_cast<long>(how.halo);
        int wrong = 0;
        for (const shmem::tile<const long>& tile : std::as_const(grid).local_tiles()) {
            for (long i = -halo; i < static_cast<long>(tile.rows) + halo; ++i) {
                for (long j = -halo; j < static_cast<long>(tile.columns) + halo; ++j) {
                    const auto row =
                        wrapped(static_cast<long>(tile.first_row) + i, grid.rows(), how.periodic_rows);
                    const auto column = wrapped(static_cast<long>(tile.first_column) + j, grid.columns(),
                                                how.periodic_columns);
                    wrong += tile(i, j) != (row && column ? cell_value(*row, *column) : boundary);
                }
            }
        }
        CHECK(wrong == 0);
        CHECK(shmem::reduce(grid, 0L) == 11 * 36'000 + 9 * 55);
    });
}

TEST_CASE("elements, regions and tiles are reached from any member", "[array2d]") {
    with_each_grid([](Grid& grid, const shmem::tiling&) {
        for (const shmem::region part :
             {shmem::region{1, 2, 7, 8}, grid.tile_region(grid.tiles_down() - 1, grid.tiles_across() - 1),
              shmem::region{9, 0, 0, 11}}) {
            std::vector<long> expected(part.size());
            for (std::size_t i = 0; i < part.size(); ++i) {
                expected[i] =
                    cell_value(part.first_row + i / part.columns, part.first_column + i % part.columns);
            }
            CHECK(grid.get(part) == expected);
        }
        shmem::rpc calls(grid.team());
        if (grid.team().my_pe() == grid.owner(8, 10)) {
            grid.put({3, 4, 2, 3}, std::array{1L, 2L, 3L, 4L, 5L, 6L});
        }
        grid(8, 0) += 1;
        grid.visit(0, 10, [](long& element, long n) { element += n; }, 2);
        calls.finish();
        CHECK(grid.get({4, 3, 1, 5}) == std::vector{4003L, 4L, 5L, 6L, 4007L});
        CHECK(grid.at(8, 0) == 8000 + grid.team().n_pes());
        CHECK(grid.get_async(0, 10).get() == 10 + 2 * grid.team().n_pes());
        calls.finish();
    });
}

TEST_CASE("a two-dimensional array refuses what does not fit", "[array2d]") {
    Grid grid(3, 4);
    CHECK_THROWS_AS(grid.at(3, 0), std::out_of_range);
    CHECK_THROWS_AS(grid.get({1, 1, 1, SIZE_MAX}), std::out_of_range);
    CHECK_THROWS_AS(grid.put({0, 0, 2, 2}, std::vector<long>(3)), std::length_error);
    CHECK_THROWS_AS(grid.tile_region(grid.tiles_down(), 0), std::out_of_range);
    CHECK_THROWS_AS(Grid(3, 4, {.grid_rows = shmem::n_pes() + 1}), std::invalid_argument);
    CHECK_THROWS_AS(Grid(3, 4, {.halo = 4, .periodic_rows = true}), std::invalid_argument);
    CHECK_THROWS_AS(Grid(SIZE_MAX, SIZE_MAX), std::invalid_argument);
    Grid empty(0, 5, {.halo = 1});
    empty.exchange_halos();
    CHECK(empty.local_tiles().empty());
}

} // namespace
} // namespace isoshmem::test
