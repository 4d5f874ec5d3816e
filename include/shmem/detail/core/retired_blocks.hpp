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
    [[gnu::cold, gnu::noinline]] void add(local_block block, std::shared_ptr<void> dependents) {
        const std::scoped_lock lock(mutex_);
        forget_if_over();
        session_ = block.get_deleter().allocated_in;
        const shmemx_offset_t offset = shmemx_offset_of(block.get());
        entries_.emplace(offset, entry{std::move(block), std::move(dependents)});
    }

    /// Gives how many blocks it has looked at.
    [[gnu::noinline]] std::size_t free_released() noexcept { // NOLINT(bugprone-exception-escape): a few words
        const std::scoped_lock lock(mutex_);
        if (entries_.empty() || forget_if_over()) {
            return 0;
        }
        if (std::uint64_t* const top = session_.released_blocks(); observe(*top) != 0) {
            stacks_.push_back(shmem_uint64_atomic_swap(top, 0, shmem_my_pe()));
        }
        std::size_t looks = 0;
        for (shmemx_offset_t& next : stacks_) {
            while (next != 0) {
                ++looks;
                const std::uint64_t link = observe(*static_cast<std::uint64_t*>(shmemx_address_of(next)));
                if (link == 0) {
                    break; // the push is under way
                }
                entries_.erase(std::exchange(next, link - 1));
            }
        }
        std::erase(stacks_, 0);
        return looks;
    }

private:
    struct entry {
        local_block block;
        std::shared_ptr<void> dependents;
    };

    bool forget_if_over() noexcept {
        const bool is_over = session_.is_over();
        if (is_over) {
            entries_.clear();
            stacks_.clear();
        }
        return is_over;
    }

    std::mutex mutex_;
    session session_;
    std::unordered_map<shmemx_offset_t, entry> entries_;
    std::vector<shmemx_offset_t> stacks_; // what is left of those that were taken
};

} // namespace shmem::detail
