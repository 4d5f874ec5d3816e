// Owned blocks of local memory.
#pragma once

#include "session.hpp"

#include <algorithm>
#include <cstddef>
#include <memory>

namespace shmem::detail {

inline constexpr std::size_t cache_line = 64;

struct local_deleter {
    session allocated_in;

    void operator()(std::byte* block) const noexcept {
        if (!allocated_in.is_over()) {
            shmemx_free_local(block);
        }
    }
};

using local_block = std::unique_ptr<std::byte, local_deleter>;

/// Null if there is no room.
inline local_block allocate_local(std::size_t size, std::size_t alignment = cache_line) {
    const session now = session::current();
    return {static_cast<std::byte*>(shmemx_align_local(alignment, std::max(size, std::size_t{1}))), {now}};
}

/// Reads a word of this PE's that others update. The acquire pairs with the fence before their update.
inline std::uint64_t observe(std::uint64_t& word) noexcept {
    return std::atomic_ref(word).load(std::memory_order_acquire);
}

} // namespace shmem::detail
