// How an aggregator may be tuned, and what it chooses by itself.
#pragma once

#include "../collectives/collectives.hpp"
#include "../detail/aggregator/grid.hpp"

namespace shmem {

/// Tuning for an aggregator, the same on all members. 0 chooses a value to suit the team.
struct aggregator_options {
    /// The size of a message, from 64 bytes to 1 GiB. Longer items are sent in pieces.
    std::size_t buffer_size = 0;

    /// PEs form rows of this length, and each has buffers only for its row and its column. With a single
    /// row, every item goes straight to its PE.
    int columns = 0;
};

namespace detail {

inline constexpr std::size_t largest_buffer = std::size_t{1} << 30;

inline void check_options(const aggregator_options& options) {
    if (options.columns < 0 || options.buffer_size > largest_buffer ||
        (options.buffer_size != 0 && options.buffer_size < cache_line)) {
        raise<std::invalid_argument>("shmem::aggregator: buffer_size must be 0 or from 64 bytes to 1 GiB, "
                                     "and columns must not be negative.");
    }
}

/// Collective, and the same on every member.
inline int columns_for(const team& members, const aggregator_options& options) {
    if (members.n_pes() <= grid::longest_single_row) {
        return options.columns > 0 ? options.columns : members.n_pes();
    }
    const team node = team::node();
    int local_members = 0;
    for (int local_rank = 0; local_rank < node.n_pes(); ++local_rank) {
        local_members += shmem_team_translate_pe(node.handle(), local_rank, members.handle()) >= 0 ? 1 : 0;
    }
    int pes_per_node = 0;
    for (const auto& [count] : values_of_all(members, local_members)) {
        pes_per_node = std::max(pes_per_node, count);
    }
    return options.columns > 0 ? options.columns : grid::best_columns(members.n_pes(), pes_per_node);
}

/// Long messages suit a network, but the open buffers should stay in the cache together.
inline std::size_t slot_size_for(const grid& routes, const aggregator_options& options) noexcept {
    constexpr std::size_t KiB = 1024;
    const std::size_t share = 512 * KiB / static_cast<std::size_t>(routes.neighbours());
    const std::size_t size = options.buffer_size != 0
                                 ? std::clamp(options.buffer_size, cache_line, largest_buffer)
                                 : std::clamp(share, 8 * KiB, 64 * KiB);
    return size / cache_line * cache_line;
}

} // namespace detail
} // namespace shmem
