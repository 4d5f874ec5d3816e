#include <shmem/detail/arrays/tiling.hpp>

namespace shmem::detail {

std::size_t best_grid_rows(std::size_t pes, std::size_t rows, std::size_t columns) noexcept {
    const auto boundary = [&](std::size_t grid_rows) {
        return divide_up(rows, grid_rows) + divide_up(columns, pes / grid_rows);
    };
    std::size_t best = 1;
    for (std::size_t grid_rows = 2; grid_rows <= pes; ++grid_rows) {
        if (pes % grid_rows == 0 && boundary(grid_rows) <= boundary(best)) {
            best = grid_rows;
        }
    }
    return best;
}

} // namespace shmem::detail
