// Checks this PE's accesses against the shadows, and records them there. For one thread at a time.
#pragma once

#include "diagnostics/races/shared_state.hpp"

#include <deque>

namespace isoshmem::races {

/// Calls `visit(offset, size)` for each run of bytes.
void for_each_block(Blocks blocks, std::ptrdiff_t stride, const auto& visit) {
    if (stride == static_cast<std::ptrdiff_t>(blocks.size)) {
        return visit(0, blocks.bytes());
    }
    for (std::size_t i = 0; i < (stride != 0 ? blocks.count : 1); ++i) {
        visit(static_cast<std::ptrdiff_t>(i) * stride, blocks.size);
    }
}

/// The flag that these bytes make, or none if they are not within one word.
Flag flag_at(Place place, std::size_t size);

class Accesses {
public:
    Accesses(const SharedState& shared, Order& order, AddressMap& addresses, Reports& reports);

    /// For symmetric memory on any PE.
    void add(Place place, std::size_t size, Record access, Order::Next next = {});

    /// For memory of any kind in this process. Of private memory, only the buffers of events are recorded.
    void add(std::span<const std::byte> bytes, Record access);

    /// Whether an access to private memory needs no check.
    bool is_free(std::span<const std::byte> bytes) const;

    /// This PE has read these bytes as flags, and comes after whoever has written them.
    void read_flags(Place place, std::size_t size);

    /// Stops watching private buffers if no event uses any.
    void release_buffers();

private:
    void check(const Shadow& shadow, std::optional<int> owner, std::uint64_t address, std::size_t size,
               Record access, Order::Next next);

    const SharedState& shared_;
    Order& order_;
    AddressMap& addresses_;
    Reports& reports_;
    Mapping private_memory_;
    Shadow private_shadow_;
    std::deque<EventId> buffer_users_; ///< from the oldest that may be unfinished
    std::vector<Race> found_;
};

} // namespace isoshmem::races
