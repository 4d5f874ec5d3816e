// Collective allocation: the allocator, the barriers around it, and the check that all PEs asked for the
// same.
#pragma once

#include "collectives/group.hpp"
#include "heap/heap_pages.hpp"
#include "heap/placement.hpp"

namespace isoshmem {

class SymmetricHeap {
public:
    /// The device heap has no `pages`, and neither fills nor reallocates.
    SymmetricHeap(std::span<std::byte> bytes, std::size_t size, std::optional<HeapPages> pages, Group& world);

    void* allocate(std::size_t size, std::size_t alignment, BlockUse use);
    void* reallocate(void* block, std::size_t size);
    void free(void* block);

    /// For the barriers of all PEs, which never run at the same time as an allocation.
    void collapse_dense_ranges() {
        if (pages_) {
            pages_->collapse_dense_ranges();
        }
    }

    const Allocator& allocator() const { return placement_.nominal(); }

private:
    struct Request;
    struct Names;

    const Names& names() const;
    void prepare(std::size_t offset, std::size_t size, BlockUse use);
    void release(std::size_t offset, std::size_t size);
    std::optional<std::size_t> place(std::size_t size, std::size_t alignment);
    template <class Work>
    void agree(const Request& request, const Work& meanwhile);
    void agree(const Request& request);
    std::size_t offset_of(const void* block) const;
    void hint_at_exhaustion(std::size_t size);

    std::byte* base_;
    std::optional<HeapPages> pages_;
    Group& world_;
    bool has_hinted_ = false;
    Placement placement_;
};

} // namespace isoshmem
