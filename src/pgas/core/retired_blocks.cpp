#include <shmem/detail/core/retired_blocks.hpp>

namespace shmem::detail {

void retired_blocks::add(local_block block, std::shared_ptr<void> dependents) {
    const std::scoped_lock lock(mutex_);
    forget_if_over();
    session_ = block.get_deleter().allocated_in;
    const shmemx_offset_t offset = shmemx_offset_of(block.get());
    entries_.emplace(offset, entry{std::move(block), std::move(dependents)});
}

std::size_t retired_blocks::free_released() noexcept { // NOLINT(bugprone-exception-escape): a few words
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

bool retired_blocks::forget_if_over() noexcept {
    const bool is_over = session_.is_over();
    if (is_over) {
        entries_.clear();
        stacks_.clear();
    }
    return is_over;
}

} // namespace shmem::detail
