// Tells diagnostics the index of each element of an array.
#pragma once

#include "../../containers/distribution.hpp"
#include "../core/team_block.hpp"
#include "tiling.hpp"

namespace shmem::detail {

void name_elements(team_block& block, const partition& layout, std::size_t element_size);
void name_elements(team_block& block, const axis& down, const axis& across, std::size_t element_size);

} // namespace shmem::detail
