#include <shmem/detail/arrays/element_names.hpp>

namespace shmem::detail {

void name_elements(team_block& block, const partition& layout, std::size_t element_size) {
    for (int member = 0; block.name().is_used() && member < block.members().n_pes(); ++member) {
        block.name().add(
            block.at(member), layout.size_on(member), block.pe(member), element_size,
            [=](std::size_t offset) { return message("element ", layout.index_of(member, offset)); });
    }
}

void name_elements(team_block& block, const axis& down, const axis& across, std::size_t element_size) {
    for (int member = 0; block.name().is_used() && member < block.members().n_pes(); ++member) {
        const std::size_t grid_row = static_cast<std::size_t>(member) / across.pes;
        const std::size_t grid_column = static_cast<std::size_t>(member) % across.pes;
        const std::size_t tiles_across = across.tiles_on(grid_column);
        const std::size_t room = down.pitch() * across.pitch();
        const auto describe = [=](std::size_t offset) {
            bool is_in_halo = false;
            const auto index = [&](const axis& along, std::size_t tile, std::size_t within) {
                is_in_halo = is_in_halo || within - along.halo >= along.length_of(tile);
                return static_cast<std::ptrdiff_t>(tile * along.tile + within - along.halo);
            };
            const auto row = index(down, offset / room / tiles_across * down.pes + grid_row,
                                   offset % room / across.pitch());
            const auto column = index(across, offset / room % tiles_across * across.pes + grid_column,
                                      offset % across.pitch());
            return message(is_in_halo ? "a halo's copy of " : "", "element (", row, ", ", column, ")");
        };
        block.name().add(block.at(member), down.tiles_on(grid_row) * tiles_across * room, block.pe(member),
                         element_size, describe);
    }
}

} // namespace shmem::detail
