// The pages behind the heap: which blocks get huge ones, and when pages go back to the system.
#pragma once

#include "heap/node_memory.hpp"

#include <set>

namespace isoshmem {

class HeapPages {
public:
    /// Pages that a NIC may have keys for are `fixed`: they are never replaced or given back.
    HeapPages(const NodeMemory& memory, bool fixed, std::size_t huge_page_budget);

    /// Huge pages make first touch and random access faster, but are committed at once. So a block gets them
    /// only if all of it fits in what is left of the budget, and a vast sparse block stays cheap.
    void prepare(std::size_t offset, std::size_t size);

    void zero(std::size_t offset, std::size_t size);

    /// For a block that has been freed.
    void release(std::size_t offset, std::size_t size);

private:
    void purge(std::size_t offset, std::size_t size);

    const NodeMemory& memory_;
    std::span<std::byte> heap_;
    bool fixed_;
    std::size_t most_huge_pages_;
    std::set<std::size_t> huge_pages_; ///< by number
};

} // namespace isoshmem
