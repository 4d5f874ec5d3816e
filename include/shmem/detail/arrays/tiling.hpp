// How one axis of a two-dimensional array is cut into tiles. Pure arithmetic.
#pragma once

#include "../core/arithmetic.hpp"

#include <algorithm>
#include <cstddef>

namespace shmem::detail {

/// Tiles of one length, of which the last may be short, go in turn to the PEs along the axis.
struct axis {
    std::size_t extent;
    std::size_t tile; ///< at least 1
    std::size_t pes;
    std::size_t halo;
    bool is_periodic;

    /// Consecutive positions of one tile. `within` counts from the start of its halo.
    struct stretch {
        std::size_t tile;
        std::size_t within;
        std::size_t length;
        std::size_t position; ///< in what was cut into stretches
    };

    std::size_t tiles() const noexcept { return divide_up(extent, tile); }
    std::size_t tiles_on(std::size_t pe) const noexcept { return (tiles() + pes - 1 - pe) / pes; }
    std::size_t length_of(std::size_t number) const noexcept {
        return std::min(tile, extent - number * tile);
    }

    /// The room for a tile with its halos.
    std::size_t pitch() const noexcept { return tile + 2 * halo; }

    /// Cuts `count` positions from `first` on at the tiles' edges.
    void for_each_stretch(std::size_t first, std::size_t count, const auto& visit) const {
        for (std::size_t done = 0; done < count;) {
            const std::size_t within = (first + done) % tile;
            const std::size_t length = std::min(tile - within, count - done);
            visit(stretch{(first + done) / tile, halo + within, length, done});
            done += length;
        }
    }

    /// Calls `visit(stretch, is_itself)` for each place where positions of tile `from` appear: in itself, and
    /// in the halos of the tiles near it. `position` counts from the first of `from`.
    void for_each_image(std::size_t from, const auto& visit) const {
        using offset = std::ptrdiff_t;
        const auto width = static_cast<offset>(halo);
        const auto step = static_cast<offset>(tile);
        for (offset turn = is_periodic ? -1 : 0; turn <= (is_periodic ? 1 : 0); ++turn) {
            const offset first = static_cast<offset>(from * tile) + turn * static_cast<offset>(extent);
            const offset end = first + static_cast<offset>(length_of(from));
            for (auto to = static_cast<std::size_t>(std::max<offset>(0, first - width) / step);
                 to < tiles() && static_cast<offset>(to) * step - width < end; ++to) {
                const offset start = static_cast<offset>(to) * step - width;
                const offset low = std::max(first, start);
                const offset high = std::min(end, start + static_cast<offset>(length_of(to)) + 2 * width);
                if (low < high) {
                    visit(stretch{to, static_cast<std::size_t>(low - start),
                                  static_cast<std::size_t>(high - low),
                                  static_cast<std::size_t>(low - first)},
                          to == from && turn == 0);
                }
            }
        }
    }
};

/// The number of rows, in a grid of all `pes` PEs, that gives each the shortest boundary.
std::size_t best_grid_rows(std::size_t pes, std::size_t rows, std::size_t columns) noexcept;

} // namespace shmem::detail
