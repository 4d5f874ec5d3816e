// The memory of destroyed containers, which waits to be freed until other PEs have done with it.
#pragma once

#include "local_block.hpp"

#include <unordered_map>
#include <vector>

namespace shmem::detail {

/// Whoever releases a block pushes it onto a stack at its owner, so the owner never looks at the blocks that
/// are still in use. The top is a word of the session. A push swaps the block's offset into that, and then
/// writes the old top to the block's first word, which is 0 until then.
class retired_blocks {
public:
    /// Offsets are even, so this makes a link that is never 0.
    static std::uint64_t link_to(shmemx_offset_t next) noexcept { return next | 1; }

    /// Never destroyed, since containers with static storage use it while the process exits.
    static retired_blocks& instance() {
        static auto* const blocks = new retired_blocks;
        return *blocks;
    }

    /// Keeps `block` and `dependents` until the block is released.
    [[gnu::cold]] void add(local_block block, std::shared_ptr<void> dependents);

    /// Gives how many blocks it has looked at.
    std::size_t free_released() noexcept;

private:
    struct entry {
        local_block block;
        std::shared_ptr<void> dependents;
    };

    bool forget_if_over() noexcept;

    std::mutex mutex_;
    session session_;
    std::unordered_map<shmemx_offset_t, entry> entries_;
    std::vector<shmemx_offset_t> stacks_; // what is left of those that were taken
};

} // namespace shmem::detail
