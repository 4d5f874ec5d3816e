// Which way an item travels. Pure arithmetic, so that it can be tested at any scale.
#pragma once

#include <algorithm>

namespace shmem::detail {

/// PEs laid out in rows, the last of which may be short. A PE's neighbours are its row and its column, and
/// an item for any other PE goes along the row and then down the column. With one row there are no relays.
class grid {
public:
    struct hop {
        int neighbour; ///< an index below neighbours()
        bool is_last;
    };

    /// Up to this many PEs, a buffer for each takes little memory and saves a copy.
    static constexpr int longest_single_row = 32;

    /// A length near the square root of `pes` that makes a row whole nodes, or a node whole rows, so that
    /// the first hop stays within a node wherever it can.
    static int best_columns(int pes, int pes_per_node);

    grid(int pes, int columns, int me)
        : pes_(pes), columns_(std::min(columns, pes)), rows_((pes + columns_ - 1) / columns_),
          row_(me / columns_), column_(me % columns_) {}

    bool has_relays() const noexcept { return rows_ > 1; }

    /// Indices count the row, this PE included, and then the column. A few name no PE and are never used.
    int neighbours() const noexcept { return has_relays() ? columns_ + rows_ : columns_; }

    int pe_of(int neighbour) const noexcept {
        return neighbour < columns_ ? row_ * columns_ + neighbour
                                    : (neighbour - columns_) * columns_ + column_;
    }

    /// The index that a neighbour has for this PE.
    int index_at(int neighbour) const noexcept { return neighbour < columns_ ? column_ : columns_ + row_; }

    hop towards(int pe) const noexcept;

private:
    int pes_;
    int columns_;
    int rows_;
    int row_;
    int column_;
};

} // namespace shmem::detail
