#include <shmem/detail/aggregator/grid.hpp>

#include <cmath>

namespace shmem::detail {

int grid::best_columns(int pes, int pes_per_node) {
    if (pes <= longest_single_row) {
        return pes;
    }
    const int root = static_cast<int>(std::ceil(std::sqrt(pes)));
    if (pes_per_node <= 2 * root) {
        return pes_per_node * std::max(1, root / pes_per_node);
    }
    for (int columns = 2 * root; 2 * columns >= root; --columns) {
        if (pes_per_node % columns == 0 && pes_per_node < pes) {
            return columns;
        }
    }
    return root;
}

auto grid::towards(int pe) const noexcept -> hop {
    const int row = pe / columns_;
    const int column = pe % columns_;
    // A short last row lacks some columns. From there the item goes up the column first.
    const bool along_row = row == row_ || (column != column_ && row_ * columns_ + column < pes_);
    return {along_row ? column : columns_ + row, row == row_ || column == column_};
}

} // namespace shmem::detail
