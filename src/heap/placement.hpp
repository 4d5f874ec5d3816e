// Where the symmetric heap's blocks go. Usually that is just what the allocator says.
//
// For the checker, each block has a gap behind it, and a freed one stays empty for a while, so that an
// overrun or a stale pointer lands in no other block. The blocks are then spread over more room than the heap
// has, and a second allocator of the heap's own size decides what fits, as it would without the checker.
#pragma once

#include "base/settings.hpp"
#include "heap/allocator.hpp"

#include <algorithm>
#include <deque>
#include <unordered_map>

namespace isoshmem {

/// The functions are those of Allocator.
class Placement {
public:
    static constexpr std::size_t room_with_guards(std::size_t size) {
        return std::min(2 * size, max_segment_size);
    }

    /// There are guards if `room` is more than `size`.
    Placement(std::size_t size, std::size_t room);

    std::optional<std::size_t> allocate(std::size_t size, std::size_t alignment) {
        return nominal_ ? allocate_guarded(*nominal_, size, alignment) : actual_.allocate(size, alignment);
    }

    /// Gives the offset that the block has now. With guards that may be another, and the caller must copy it.
    std::optional<std::size_t> resize(std::size_t offset, std::size_t size);

    std::size_t free(std::size_t offset);

    std::optional<std::size_t> size_of(std::size_t offset) const;
    std::optional<std::size_t> block_around(std::size_t offset) const;

    std::size_t top() const { return actual_.top(); }
    std::size_t room() const { return actual_.capacity(); }

    /// For the figures that the program may see.
    const Allocator& nominal() const { return nominal_ ? *nominal_ : actual_; }

private:
    static constexpr std::size_t guard = Allocator::granule;
    static constexpr std::size_t most_resting = 256;

    std::optional<std::size_t> allocate_guarded(Allocator& nominal_allocator, std::size_t size,
                                                std::size_t alignment);
    std::optional<std::size_t> find_room(std::size_t size, std::size_t alignment);
    void start_rest(std::size_t offset);
    bool end_a_rest();

    Allocator actual_;
    std::optional<Allocator> nominal_;
    std::unordered_map<std::size_t, std::size_t> nominal_offsets_; ///< of the live blocks
    std::deque<std::size_t> resting_;                              ///< freed, but still taken in actual_
};

} // namespace isoshmem
