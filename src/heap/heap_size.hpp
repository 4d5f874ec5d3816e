// How much memory the heap takes when the user has not said.
#pragma once

#include "base/bytes.hpp"

#include <algorithm>

namespace isoshmem {

constexpr std::size_t huge_page_size = 2 * mib;

struct MemoryBudget {
    std::size_t memory = 0; ///< of the machine, or of its control group
    std::size_t pes_on_machine = 1;
    std::size_t pes_on_node = 1;
    std::optional<std::size_t> address_space;
    bool pinned = false; ///< a NIC will commit all of the heap
    bool under_valgrind = false;
    std::size_t longest_file = SIZE_MAX;
    std::size_t lockable = SIZE_MAX;
};

constexpr std::size_t default_heap_size(const MemoryBudget& budget) {
    const std::size_t share = budget.memory / budget.pes_on_machine;
    std::size_t size = budget.pinned ? std::min(share / 4, 2 * gib) : std::max(share, 2 * gib);
    size = std::min(size, budget.longest_file);
    if (budget.pinned) {
        // The local area may be as large, and the NIC's queues and the static data are locked too.
        size = std::min(size, budget.lockable / 4);
    }
    if (budget.address_space) {
        // Each PE maps all the heaps of its node, and the program needs room too.
        size = std::min(size, *budget.address_space / 4 / budget.pes_on_node);
    }
    if (budget.under_valgrind) {
        // It has little address space to give, and its leak check reads, and so commits, every mapped page.
        size = std::min(size, 512 * mib / budget.pes_on_node);
    }
    return std::max(round_down(size, huge_page_size), huge_page_size);
}

/// Memory goes on huge pages once it is in use, until the heap has `limit` of them. It is in use when most of
/// it has been touched, or when the program says so by a hint. A huge page commits all of its memory, so only
/// the first blocks, up to `assumed_in_use`, count as in use without either.
struct HugePageRule {
    std::size_t limit = 0;
    std::size_t assumed_in_use = 0;
};

/// A user who sets the limit grants all of it.
constexpr HugePageRule huge_page_rule(const MemoryBudget& budget, std::optional<std::size_t> setting) {
    const std::size_t share = budget.memory / budget.pes_on_machine;
    return {setting.value_or(share / 4 * 3), setting.value_or(std::min(share / 32, 128 * mib))};
}

} // namespace isoshmem
