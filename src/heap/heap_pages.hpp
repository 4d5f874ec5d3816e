// The pages behind the heap: which blocks get huge ones, and when pages go back to the system.
#pragma once

#include "heap/heap_size.hpp"
#include "heap/node_memory.hpp"

#include <chrono>
#include <map>
#include <set>

namespace isoshmem {

/// Readies newly allocated memory for its first use. Empty if the settings ask for nothing of the kind.
using Prefaulter = std::function<void(std::span<std::byte>)>;

/// Commits the range, which starts on a huge page, as far as huge pages can be had.
void put_on_huge_pages(std::span<std::byte> range);

/// What a new block must be ready for.
enum class BlockUse { any, zeros, remote_atomics };

class HeapPages {
public:
    /// Pages that a NIC may have keys for are `fixed`: they are never replaced or given back.
    HeapPages(NodeMemory& memory, bool fixed, HugePageRule rule, Prefaulter warm);

    /// For a block that has been allocated.
    void prepare(std::size_t offset, std::size_t size, BlockUse use);

    /// Cheap enough for every barrier. Now and then it moves what the program has touched densely to huge
    /// pages.
    void collapse_dense_ranges() {
        if (!sparse_blocks_.empty()) [[unlikely]] {
            collapse_if_due();
        }
    }

    /// For a block that has been freed. The blocks that remain end at `top`.
    void release(std::size_t offset, std::size_t size, std::size_t top);

private:
    void zero(std::size_t offset, std::size_t size);
    bool use_huge_pages(std::size_t offset, std::size_t size, std::size_t limit);
    bool collapse(std::size_t number);
    void collapse_if_due();
    std::vector<std::size_t> find_dense_pages() const;
    void purge(std::size_t offset, std::size_t size);

    SegmentFile& file_;
    std::span<std::byte> heap_;
    bool fixed_;
    HugePageRule rule_;
    Prefaulter warm_;
    std::set<std::size_t> huge_pages_; ///< by number
    std::map<std::size_t, std::size_t>
        sparse_blocks_; ///< offset to size, of those that may yet get huge pages
    std::size_t committed_at_last_search_ = 0;
    std::chrono::nanoseconds next_search_{};
};

} // namespace isoshmem
