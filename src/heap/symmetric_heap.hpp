// Collective allocation: the allocator, the pages behind its blocks, and the barriers around it.
#pragma once

#include "heap/heap_pages.hpp"
#include "heap/placement.hpp"

namespace isoshmem {

/// What a PE asks of a heap. It has no padding, so it can be compared as bytes.
struct HeapRequest {
    enum class Action : std::uint8_t { allocate, reallocate, free };

    Action action : 8;
    std::size_t detail : 56; ///< the alignment, or the offset of the old block
    std::size_t size;

    static HeapRequest of(Action action, std::size_t detail, std::size_t size) {
        return {action, detail & ((std::size_t{1} << 56) - 1), size};
    }

    bool operator==(const HeapRequest&) const = default;

    /// What follows "PE 3" in a message.
    std::string describe() const;
};

/// All that a heap needs of the other PEs.
struct HeapBarrier {
    int my_pe;

    /// Completes this PE's operations and waits for all PEs, calling `meanwhile` once. Throws an Error unless
    /// all have made the same request.
    std::function<void(const HeapRequest& request, const std::function<void()>& meanwhile)> agree;
};

class SymmetricHeap {
public:
    /// The device heap has no `pages`, and neither fills nor reallocates.
    SymmetricHeap(std::span<std::byte> bytes, std::size_t size, std::optional<HeapPages> pages,
                  HeapBarrier barrier);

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
    void prepare(std::size_t offset, std::size_t size, BlockUse use);
    void release(std::size_t offset, std::size_t size);
    std::optional<std::size_t> place(std::size_t size, std::size_t alignment);
    void agree(const HeapRequest& request) const {
        barrier_.agree(request, [] {});
    }
    std::size_t offset_of(const void* block) const;
    void hint_at_exhaustion(std::size_t size);

    std::byte* base_;
    std::optional<HeapPages> pages_;
    HeapBarrier barrier_;
    bool has_hinted_ = false;
    Placement placement_;
};

} // namespace isoshmem
