// The race detector's memory. It is one sparse file that all PEs map, whatever routes their operations take.
#pragma once

#include "collectives/group.hpp"
#include "diagnostics/races/reports.hpp"
#include "heap/mapping.hpp"

namespace isoshmem::races {

/// For a process that is about to exit with a failure, upon which a launcher ends the other PEs. Gives them a
/// minute to finish what they do after finalize.
void await_exit_of_all();

class SharedState {
public:
    /// Collective. Throws an Error if there are too many PEs, or they cannot share memory.
    SharedState(Group& world, std::size_t shadow_size);

    History& history() const { return header().history; }
    Findings& findings() const { return header().findings; }

    SpinLock& lock_of(int pe) const { return header().shadow_locks[static_cast<std::size_t>(pe)].lock; }
    Shadow shadow_of(int pe) const {
        auto* const first = reinterpret_cast<Shadow::Line*>(&header() + 1);
        return Shadow({first + static_cast<std::size_t>(pe) * lines_, lines_});
    }

private:
    struct alignas(cache_line) ShadowLock {
        SpinLock lock;
    };

    struct Header {
        std::array<ShadowLock, max_pes> shadow_locks;
        History history;
        Findings findings;
    };

    Header& header() const { return *reinterpret_cast<Header*>(mapping_.data()); }

    std::size_t lines_;
    Mapping mapping_;
};

} // namespace isoshmem::races
