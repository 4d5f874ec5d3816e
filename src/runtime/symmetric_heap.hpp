// Collective allocation: the allocator, the barriers around it, and the check that all PEs asked for the
// same.
#pragma once

#include "collectives/group.hpp"
#include "heap/allocator.hpp"
#include "heap/node_memory.hpp"

namespace isoshmem {

class SymmetricHeap {
public:
    /// Unless `may_purge`, pages are never given back, because a NIC may have keys for them.
    SymmetricHeap(const NodeMemory& memory, Group& world, bool may_purge);

    enum class Fill { anything, zeros };

    void* allocate(std::size_t size, std::size_t alignment, Fill fill);
    void* reallocate(void* block, std::size_t size);
    void free(void* block);

private:
    struct Request;

    std::optional<std::size_t> place(std::size_t size, std::size_t alignment);
    void agree(const Request& request);
    std::size_t offset_of(const void* block) const;
    void release(std::size_t offset);
    void zero(std::size_t offset, std::size_t size);
    void hint_at_exhaustion(std::size_t size);

    const NodeMemory& memory_;
    std::byte* base_;
    Group& world_;
    bool may_purge_;
    bool has_hinted_ = false;
    Allocator allocator_;
};

} // namespace isoshmem
