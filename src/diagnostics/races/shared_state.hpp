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
    SharedState(Group& world, std::optional<std::size_t> shadow_size);

    /// Of each PE.
    std::size_t shadow_size() const { return shadow_size_; }

    History& history() const { return header().history; }
    Findings& findings() const { return header().findings; }

    SpinLock& lock_of(int pe) const { return header().shadow_locks[static_cast<std::size_t>(pe)].lock; }
    const Shadow& shadow_of(int pe) const { return shadows_[static_cast<std::size_t>(pe)]; }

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

    std::size_t shadow_size_;
    Mapping mapping_;
    std::vector<Shadow> shadows_;
};

} // namespace isoshmem::races
