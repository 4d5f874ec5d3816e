// The interface between libshmem.so, which owns the local area, and libshmem-local.so, which allocates from
// it.
//
// They are apart because jemalloc cannot be loaded by dlopen. libshmem.so looks the other up by name, so it
// depends on neither, and a job that does not link the allocator has no local area.
#pragma once

#include "heap/heap_pages.hpp"

namespace isoshmem {

struct LocalArea {
    std::span<std::byte> bytes;
    bool fixed;      ///< a NIC may have keys for its pages, so they are never given back
    Prefaulter warm; ///< must see a range before its first use; thread-safe
};

struct LocalAllocator {
    static constexpr const char* symbol = "isoshmem_local_v1";

    void (*open)(const LocalArea& area);
    void (*close)();

    /// For a forked child, which shares the area with its parent and so must leave it alone.
    void (*abandon)();

    // These two are libshmem.so's. An empty message stands for a call outside init and finalize.
    void (*report)(const char* routine, const char* message) = nullptr;
    void (*abort)(const char* routine, const void* site, const char* message) = nullptr;
};

} // namespace isoshmem
