// Cuts the local area into large ranges: the arenas' extents, and blocks that are too large for an arena.
//
// jemalloc never merges extents that it got separately, so a buffer that keeps growing would use up the area
// there. Here freed ranges always merge, and one block can take all that is left.
#pragma once

#include "heap/allocator.hpp"
#include "heap/local_allocator.hpp"

#include <mutex>

namespace isoshmem::local {

class Ranges {
public:
    explicit Ranges(LocalArea area) : area_(std::move(area)), allocator_(area_.bytes.size()) {}

    /// Null if there is no room. Thread-safe, as the others are.
    std::byte* take(std::size_t size, std::size_t alignment);
    void give_back(std::byte* start);

    /// Gives whole pages back to the system, after which they hold zeros. False if they must stay.
    bool purge(std::span<std::byte> pages) const;

    /// For a message about a request that has failed.
    std::string describe();

private:
    LocalArea area_;
    std::mutex mutex_;
    Allocator allocator_;
};

} // namespace isoshmem::local
