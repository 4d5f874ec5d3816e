// Lends the local area to libshmem-local.so, if the program has that.
#pragma once

#include "heap/local_allocator.hpp"

namespace isoshmem {

/// Null unless it was loaded with the program.
LocalAllocator* local_allocator();

/// Keeps the allocator open for as long as it lives.
class LocalAllocatorScope {
public:
    explicit LocalAllocatorScope(const LocalArea& area) {
        if (local_allocator() != nullptr) {
            local_allocator()->open(area);
        }
    }
    LocalAllocatorScope(const LocalAllocatorScope&) = delete;
    LocalAllocatorScope& operator=(const LocalAllocatorScope&) = delete;
    ~LocalAllocatorScope() {
        if (local_allocator() != nullptr) {
            local_allocator()->close();
        }
    }
};

} // namespace isoshmem
