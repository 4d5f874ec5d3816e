// One-sided access to scattered elements of an array, through the library's indexed operations.
#pragma once

#include "../../containers/distribution.hpp"
#include "../core/team_block.hpp"

namespace shmem::detail {

/// Calls `transfer(base, position, pes, offsets, count)` for one stretch of the indices after another. The
/// members' blocks lie at different places of one segment, so offsets are in units of `unit` bytes from the
/// lowest of them. Every index is checked first.
template <class T, std::size_t unit>
void for_each_stretch(const char* routine, const team_block& block, const partition& layout,
                      const auto& indices, std::size_t values, const auto& transfer) {
    constexpr std::size_t longest = 65536; // a get waits for a round trip after each stretch
    block.require_usable();
    if (std::ranges::size(indices) != values) {
        raise<std::invalid_argument>(routine, ": there are ", std::ranges::size(indices), " indices and ",
                                     values, " values.");
    }
    for (const auto index : indices) {
        if (static_cast<std::size_t>(index) >= layout.size()) {
            block.name().raise<std::out_of_range>(routine, ": index ", index, " is not below the size, ",
                                                  layout.size(), ".");
        }
    }
    std::byte* const base = block.lowest();
    std::vector<int> pes(std::min(values, longest));
    std::vector<std::size_t> offsets(pes.size());
    auto next = std::ranges::begin(indices);
    for (std::size_t position = 0; position < values; position += longest) {
        const std::size_t count = std::min(longest, values - position);
        for (std::size_t i = 0; i < count; ++i, ++next) {
            const auto [member, offset] = layout.place_of(static_cast<std::size_t>(*next));
            pes[i] = block.pe(member);
            offsets[i] = (static_cast<std::size_t>(block.at(member) - base) + offset * sizeof(T)) / unit;
        }
        transfer(base, position, pes.data(), offsets.data(), count);
    }
}

} // namespace shmem::detail
