#include "heap/symmetric_heap.hpp"

#include <bit>
#include <cstring>

namespace isoshmem {
namespace {

// Large blocks start on a page, which copies and registration like, unless that keeps them from fitting.
constexpr std::size_t smallest_page_aligned_block = 64 * kib;

} // namespace

std::string HeapRequest::describe() const {
    const std::size_t where = detail;
    if (action == Action::allocate) {
        return where == Allocator::granule ? fmt::format("asks for {} bytes", size)
                                           : fmt::format("asks for {} bytes aligned to {}", size, where);
    }
    return action == Action::free
               ? fmt::format("frees the block at heap offset {}", where)
               : fmt::format("resizes the block at heap offset {} to {} bytes", where, size);
}

SymmetricHeap::SymmetricHeap(std::span<std::byte> bytes, std::size_t size, std::optional<HeapPages> pages,
                             HeapBarrier barrier)
    : base_(bytes.data()), pages_(std::move(pages)), barrier_(std::move(barrier)),
      placement_(size, bytes.size()) {}

void* SymmetricHeap::allocate(std::size_t size, std::size_t alignment, BlockUse use) {
    if (size == 0) {
        return nullptr;
    }
    const bool possible = std::has_single_bit(alignment) && alignment <= max_heap_alignment;
    const std::optional<std::size_t> offset = possible ? place(size, alignment) : std::nullopt;
    if (offset) {
        prepare(*offset, size, use); // before the barrier, or zeros could wipe a faster PE's put
    }
    agree(HeapRequest::of(HeapRequest::Action::allocate, alignment, size));
    if (!offset && possible) {
        hint_at_exhaustion(size);
    }
    return offset ? base_ + *offset : nullptr;
}

void* SymmetricHeap::reallocate(void* block, std::size_t size) {
    if (block == nullptr) {
        return allocate(size, Allocator::granule, BlockUse::any);
    }
    if (size == 0) {
        free(block);
        return nullptr;
    }
    const std::size_t old_offset = offset_of(block);
    const HeapRequest request = HeapRequest::of(HeapRequest::Action::reallocate, old_offset, size);
    agree(request); // every put to the old block has landed
    const std::size_t old_size = placement_.size_of(old_offset).value_or(0);
    const std::optional<std::size_t> resized = placement_.resize(old_offset, size);
    if (resized == old_offset) {
        if (size > old_size) {
            prepare(old_offset, size, BlockUse::any);
            agree(request); // no put to the new part comes before its pages
        }
        return block;
    }
    const std::optional<std::size_t> offset = resized ? resized : place(size, Allocator::granule);
    if (!offset) {
        hint_at_exhaustion(size);
        return nullptr;
    }
    prepare(*offset, size, BlockUse::any);
    std::memcpy(base_ + *offset, block, old_size);
    release(old_offset, resized ? old_size : placement_.free(old_offset));
    agree(request); // no put to the new block comes before the copy
    return base_ + *offset;
}

void SymmetricHeap::free(void* block) {
    if (block != nullptr) {
        const std::size_t offset = offset_of(block);
        std::size_t size = 0;
        const auto free_block = [&] { size = placement_.free(offset); };
        barrier_.agree(HeapRequest::of(HeapRequest::Action::free, offset, 0), std::cref(free_block));
        release(offset, size);
    }
}

void SymmetricHeap::prepare(std::size_t offset, std::size_t size, BlockUse use) {
    if (pages_) {
        pages_->prepare(offset, size, use);
    }
}

void SymmetricHeap::release(std::size_t offset, std::size_t size) {
    if (pages_) {
        pages_->release(offset, size, placement_.top());
    }
}

std::optional<std::size_t> SymmetricHeap::place(std::size_t size, std::size_t alignment) {
    // A constant and not the page size, which could differ between nodes.
    constexpr std::size_t page = 4 * kib;
    const std::optional<std::size_t> offset = size >= smallest_page_aligned_block
                                                  ? placement_.allocate(size, std::max(alignment, page))
                                                  : std::nullopt;
    return offset ? offset : placement_.allocate(size, alignment);
}

std::size_t SymmetricHeap::offset_of(const void* block) const {
    const std::size_t offset =
        reinterpret_cast<std::uintptr_t>(block) - reinterpret_cast<std::uintptr_t>(base_);
    if (offset >= placement_.room()) {
        fail("ptr {} is not in the {}. Pass a pointer that {} returned.", block,
             pages_ ? "symmetric heap" : "device heap",
             pages_ ? "shmem_malloc or its kin" : "shmemx_malloc_device");
    }
    const std::optional<std::size_t> start = placement_.block_around(offset);
    if (!start) {
        fail("ptr {} is not an allocated block. It was freed already, or never allocated; free each block "
             "once.",
             block);
    }
    if (*start != offset) {
        fail("ptr {} is {} bytes into the block at {}. Pass the start of the block.", block, offset - *start,
             static_cast<const void*>(base_ + *start));
    }
    return offset;
}

void SymmetricHeap::hint_at_exhaustion(std::size_t size) {
    if (!std::exchange(has_hinted_, true) && barrier_.my_pe == 0) {
        report(fmt::format(
            "no room for {} bytes: {} of the heap's {} are in use, and the largest free block is {}. "
            "Returning NULL. Raise {} if the program needs more.",
            size, format_size(allocator().in_use()), format_size(allocator().capacity()),
            format_size(allocator().largest_free()), pages_ ? "SHMEM_SYMMETRIC_SIZE" : "SHMEM_DEVICE_SIZE"));
    }
}

} // namespace isoshmem
