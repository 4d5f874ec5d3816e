// The exact bounds of both heaps' blocks and of the static variables, against which accesses are checked.
// Symmetry makes this PE's bounds good for every PE. Thread-safe.
#pragma once

#include "diagnostics/call_site.hpp"
#include "heap/segments.hpp"

#include <map>
#include <shared_mutex>

namespace isoshmem {

class AllocationLog {
public:
    explicit AllocationLog(const Segments& segments) : segments_(segments) {}

    // These take the site from the current call.
    void allocated(const void* block, std::size_t size);
    void freed(const void* block);

    /// Throws an Error unless the range is within one live block or one variable, or is neither in the heap
    /// nor in a known variable. `name` is the argument's, and `pe` the one that it is meant for.
    void check(const char* name, const void* address, std::size_t size, int pe) const;

    /// Such as "flags+8", in words that are the same on every PE where that is possible.
    std::string name_of(const void* address) const;

    /// The same, such as "byte 8 of flags".
    std::string byte_name_of(const void* address) const;

    struct LiveBlock {
        std::span<const std::byte> bytes;
        CallSite allocation;
    };

    std::optional<LiveBlock> block_at(const void* address) const;

private:
    /// A freed block is remembered until its place is taken, which bounds their number by the heap's use.
    struct Block {
        std::size_t size;
        CallSite allocation;
        std::optional<CallSite> release;
    };

    using Blocks = std::map<const std::byte*, Block>;

    const Blocks::value_type* block_at_or_before(const void* address) const;

    const Segments& segments_;
    mutable std::shared_mutex mutex_;
    Blocks blocks_;
};

} // namespace isoshmem
