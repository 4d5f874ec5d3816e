// The pages behind the heap: which blocks get huge ones, and when pages go back to the system.
#pragma once

#include "heap/node_memory.hpp"

#include <set>

namespace isoshmem {

/// Readies newly allocated memory for its first use. Empty if the settings ask for nothing of the kind.
using Prefaulter = std::function<void(std::span<std::byte>)>;

/// Commits the range, which starts on a huge page, as far as huge pages can be had.
void put_on_huge_pages(std::span<std::byte> range);

class HeapPages {
public:
    /// Pages that a NIC may have keys for are `fixed`: they are never replaced or given back.
    HeapPages(NodeMemory& memory, bool fixed, std::size_t huge_page_budget, Prefaulter warm);

    /// For a block that has been allocated.
    void prepare(std::size_t offset, std::size_t size, bool with_zeros);

    /// For a block that has been freed. The blocks that remain end at `top`.
    void release(std::size_t offset, std::size_t size, std::size_t top);

private:
    void zero(std::size_t offset, std::size_t size);
    void use_huge_pages(std::size_t offset, std::size_t size);
    void purge(std::size_t offset, std::size_t size);

    SegmentFile& file_;
    std::span<std::byte> heap_;
    bool fixed_;
    std::size_t most_huge_pages_;
    Prefaulter warm_;
    std::set<std::size_t> huge_pages_; ///< by number
};

} // namespace isoshmem
