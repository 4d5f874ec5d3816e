// Owned blocks of local memory, and those that wait to be freed until other PEs have done with them.
#pragma once

#include "session.hpp"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <vector>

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

/// The memory of destroyed containers, which other PEs may still be using.
class retired_blocks {
public:
    /// Never destroyed, since containers with static storage use it while the process exits.
    static retired_blocks& instance() {
        static auto* const blocks = new retired_blocks;
        return *blocks;
    }

    /// Keeps `block` and `dependents` until `*released`, a word in the block, is not 0.
    [[gnu::cold, gnu::noinline]] void add(local_block block, std::uint64_t* released,
                                          std::shared_ptr<void> dependents) {
        const std::scoped_lock lock(mutex_);
        entries_.push_back({std::move(block), released, std::move(dependents)});
    }

    [[gnu::noinline]] void free_released() noexcept {
        const std::scoped_lock lock(mutex_);
        std::erase_if(entries_, [](const entry& retired) {
            return retired.block.get_deleter().allocated_in.is_over() || observe(*retired.released) != 0;
        });
    }

private:
    struct entry {
        local_block block;
        std::uint64_t* released;
        std::shared_ptr<void> dependents;
    };

    std::mutex mutex_;
    std::vector<entry> entries_;
};

} // namespace shmem::detail
