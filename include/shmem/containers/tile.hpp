// The parts of a two-dimensional array.
#pragma once

#include "../detail/core/standard.hpp"

#include <algorithm>
#include <cstddef>
#include <span>

namespace shmem {

/// How an array2d is cut into tiles, the same on all members. The members form a grid, row by row, and
/// tiles are dealt to it in turn along both axes. 0 chooses a value.
struct tiling {
    std::size_t tile_rows =
        0; ///< The height of a tile. By default each row of the grid has one tile's worth.
    std::size_t tile_columns = 0; ///< Its width, likewise.
    int grid_rows = 0;    ///< It must divide the team's size. The default gives the shortest boundaries.
    std::size_t halo = 0; ///< The width of the border of copies around each tile. 0 means none.
    bool periodic_rows = false;    ///< Whether the halo above the first row holds the last, and the reverse.
    bool periodic_columns = false; ///< The same for columns.
};

/// A rectangle of an array2d.
struct region {
    std::size_t first_row;    ///< of its top left element
    std::size_t first_column; ///< of that element
    std::size_t rows;         ///< its height
    std::size_t columns;      ///< its width

    /// The number of its elements.
    constexpr std::size_t size() const noexcept { return rows * columns; }
};

/// A view of a tile in this PE's memory, and the region that it covers.
template <class T>
struct tile : region {
    T* data;            ///< the top left element
    std::size_t stride; ///< the elements from one row to the next: the leading dimension of BLAS

    /// An element, counted from the top left one. The halo is before 0, and from `rows` or `columns` on.
    /// The indices are not checked.
    template <class Row, class Column>
    constexpr T& operator()(Row row, Column column) const noexcept {
        return data[static_cast<std::ptrdiff_t>(row) * static_cast<std::ptrdiff_t>(stride) +
                    static_cast<std::ptrdiff_t>(column)];
    }

    /// One row, without its halo.
    constexpr std::span<T> row(std::size_t number) const noexcept {
        return {data + number * stride, columns};
    }
};

namespace detail {

/// Elements are numbered row by row, so a range is part of a row, whole rows, and part of a row. Calls
/// `visit` with each of those regions and its elements.
template <class T>
void for_each_region(std::size_t width, std::size_t first, std::span<T> elements, const auto& visit) {
    while (!elements.empty()) {
        const std::size_t column = first % width;
        const bool whole_rows = column == 0 && elements.size() >= width;
        const region part{first / width, column, whole_rows ? elements.size() / width : 1,
                          std::min(elements.size(), width - column)};
        visit(part, elements.first(part.size()));
        elements = elements.subspan(part.size());
        first += part.size();
    }
}

} // namespace detail
} // namespace shmem
