#include "api/define.hpp"

#include <shmem/deprecated.h>
#include <shmem/extensions/device.h>
#include <shmem/extensions/registration.h>
#include <shmem/memory.h>

namespace isoshmem::api {
namespace {

// An allocation is a barrier, whose quiet the diagnostics must see first.
void announce_barrier(const CollectiveCall& call) {
    if_diagnosed([&](Diagnostics& diagnostics) {
        runtime().default_context().complete_indirect_operations();
        diagnostics.before_collective(runtime().world(), call);
    });
}

// The heap compares the arguments itself, and lets any allocation meet any other.
void announce_allocation() {
    announce_barrier({.family = "allocation"});
}

void* noted(const void* old_block, void* new_block, std::size_t size) {
    if_diagnosed([&](Diagnostics& diagnostics) { diagnostics.after_allocation(old_block, new_block, size); });
    return new_block;
}

void* allocate(std::size_t size, std::size_t alignment = Allocator::granule, BlockUse use = BlockUse::any) {
    if (size != 0) {
        announce_allocation();
    }
    return noted(nullptr, runtime().heap().allocate(size, alignment, use), size);
}

void* allocate_with_hints(std::size_t size, long hints) {
    return allocate(size, Allocator::granule,
                    (hints & SHMEM_MALLOC_ATOMICS_REMOTE) != 0 ? BlockUse::remote_atomics : BlockUse::any);
}

// As in C, a size that overflows is one that cannot be had.
void* allocate_zeros(std::size_t count, std::size_t size) {
    std::size_t bytes = 0;
    return allocate(__builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes, Allocator::granule,
                    BlockUse::zeros);
}

void* reallocate(void* block, std::size_t size) {
    if (covers(runtime().segments().device_heap(), block)) {
        fail("ptr {} is in the device heap, whose blocks cannot be resized. Free it with shmemx_free_device.",
             block);
    }
    if (block != nullptr || size != 0) {
        announce_allocation();
    }
    void* const moved = runtime().heap().reallocate(block, size);
    return noted(moved != nullptr || size == 0 ? block : nullptr, moved, size);
}

void release(void* block) {
    if (block != nullptr && !has_ended()) {
        reallocate(block, 0);
    }
}

void* allocate_on_device(std::size_t size) {
    DeviceHeap& heap = runtime().device_heap();
    if (size != 0) {
        announce_barrier({});
        start_using_gpus();
    }
    return noted(nullptr, heap.allocate(size), size);
}

void release_on_device(void* block) {
    if (block != nullptr && !has_ended()) {
        announce_barrier({});
        runtime().device_heap().free(block);
        noted(block, nullptr, 0);
    }
}

shmemx_heap_usage_t heap_usage() {
    const Allocator& allocator = runtime().heap().allocator();
    return {allocator.capacity(), allocator.in_use(), allocator.largest_free()};
}

} // namespace
} // namespace isoshmem::api

using namespace isoshmem;
using namespace isoshmem::api;

// clang-format off
ISOSHMEM_DEFINE_AS(void*, shmem_malloc, (size_t size), allocate(size))
ISOSHMEM_DEFINE_AS(void*, shmem_malloc_with_hints, (size_t size, long hints), allocate_with_hints(size, hints))
ISOSHMEM_DEFINE_AS(void*, shmem_calloc, (size_t count, size_t size), allocate_zeros(count, size))
ISOSHMEM_DEFINE_AS(void*, shmem_align, (size_t alignment, size_t size), allocate(size, alignment))
ISOSHMEM_DEFINE_AS(void*, shmem_realloc, (void* ptr, size_t size), reallocate(ptr, size))
ISOSHMEM_DEFINE_AS(void, shmem_free, (void* ptr), release(ptr))

ISOSHMEM_DEFINE_AS(void*, shmalloc, (size_t size), allocate(size))
ISOSHMEM_DEFINE_AS(void*, shmemalign, (size_t alignment, size_t size), allocate(size, alignment))
ISOSHMEM_DEFINE_AS(void*, shrealloc, (void* ptr, size_t size), reallocate(ptr, size))
ISOSHMEM_DEFINE_AS(void, shfree, (void* ptr), release(ptr))

ISOSHMEM_DEFINE_EXTENSION(int, shmemx_device_count, (), start_using_gpus())
ISOSHMEM_DEFINE_EXTENSION(void*, shmemx_malloc_device, (size_t size), allocate_on_device(size))
ISOSHMEM_DEFINE_EXTENSION(void, shmemx_free_device, (void* ptr), release_on_device(ptr))

ISOSHMEM_DEFINE_EXTENSION(void, shmemx_heap_usage, (shmemx_heap_usage_t* usage),
                          void(*required("usage", usage) = heap_usage()))
// clang-format on
