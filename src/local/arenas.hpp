// jemalloc arenas whose extents are ranges of the local area. They and their caches are apart from any that
// the program's own malloc has, and their bookkeeping is outside the area, out of reach of a stray put.
#pragma once

#include "local/ranges.hpp"

#include <jemalloc/jemalloc.h>

#include <vector>

namespace isoshmem::local {

class Arenas {
public:
    /// What one thread allocates with, as flags for mallocx.
    struct Seat {
        int arena = 0;
        int cache = MALLOCX_TCACHE_NONE;
    };

    explicit Arenas(Ranges& ranges);
    Arenas(const Arenas&) = delete;
    Arenas& operator=(const Arenas&) = delete;
    ~Arenas();

    /// Threads take the arenas in turn, and each has a cache of its own.
    Seat take_seat();
    void leave_seat(Seat seat);

    static void* allocate(Seat seat, std::size_t size, int alignment_flag) {
        return mallocx(size, seat.arena | seat.cache | alignment_flag);
    }

    /// For when the area is used up: other threads' arenas may still have room.
    void* allocate_anywhere(std::size_t size, int alignment_flag);

    static void free(Seat seat, void* block) { dallocx(block, seat.cache); }

private:
    static constexpr std::size_t most_arenas = 16;

    struct Hooks : extent_hooks_t {
        Ranges* ranges;
    };

    Hooks hooks_{};
    std::mutex mutex_;
    std::vector<unsigned> arenas_;
    std::vector<unsigned> caches_;
    std::size_t seats_taken_ = 0;
};

} // namespace isoshmem::local
