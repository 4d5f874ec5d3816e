// Cutting a strided transfer into pieces of a bounded size.
#pragma once

#include "base/copy.hpp"

#include <algorithm>

namespace isoshmem {

/// A piece is several blocks, or a part of one. `visit` is given a piece, the number of its first block and
/// its offset in that.
void for_each_piece(Blocks blocks, std::size_t most_bytes, const auto& visit) {
    const std::size_t step = std::max(most_bytes / blocks.size, std::size_t{1});
    for (std::size_t first = 0; first < blocks.count; first += step) {
        for (std::size_t offset = 0; offset < blocks.size; offset += most_bytes) {
            visit(Blocks{std::min(most_bytes, blocks.size - offset), std::min(step, blocks.count - first)},
                  first, offset);
        }
    }
}

} // namespace isoshmem
