#include <shmem/detail/hash_table/block_pool.hpp>

namespace shmem::detail {

block_pool::~block_pool() {
    if (!session_.is_over()) {
        free_all();
    }
}

std::byte* block_pool::allocate(std::size_t size) {
    free_returned();
    void* block = shmemx_align_local(header_size_, header_size_ + size);
    if (block == nullptr) {
        retired_blocks::instance().free_released();
        block = shmemx_align_local(header_size_, header_size_ + size);
    }
    if (block == nullptr) {
        raise<out_of_memory>("shmem: a hash table needs ", size, " bytes more, and PE ", shmem_my_pe(),
                             " is out of local memory.");
    }
    header* const added = new (block) header{nullptr, first_};
    if (first_ != nullptr) {
        first_->previous = added;
    }
    first_ = added;
    return static_cast<std::byte*>(block) + header_size_;
}

void block_pool::free(std::byte* block) noexcept {
    auto* const gone = reinterpret_cast<header*>(block - header_size_);
    (gone->previous != nullptr ? gone->previous->next : first_) = gone->next;
    if (gone->next != nullptr) {
        gone->next->previous = gone->previous;
    }
    shmemx_free_local(gone);
}

void block_pool::give_back(block_ref block, std::uint64_t* returned, int pe) {
    // The owner takes the whole stack at once, so a top that comes back is still the top.
    for (std::uint64_t top = 0;;) {
        shmem_putmem(block.address(), &top, sizeof top, pe);
        shmem_fence();
        const std::uint64_t found = shmem_uint64_atomic_compare_swap(returned, top, block.offset, pe);
        if (found == std::exchange(top, found)) {
            return;
        }
    }
}

void block_pool::free_returned() noexcept {
    if (observe(*returned_) != 0) [[unlikely]] {
        free_stack();
    }
}

void block_pool::free_all() noexcept {
    while (first_ != nullptr) {
        shmemx_free_local(std::exchange(first_, first_->next));
    }
}

void block_pool::free_stack() noexcept {
    for (std::uint64_t next = shmem_uint64_atomic_swap(returned_, 0, shmem_my_pe()); next != 0;) {
        auto* const block = static_cast<std::byte*>(shmemx_address_of(next));
        std::memcpy(&next, block, sizeof next);
        free(block);
    }
}

} // namespace shmem::detail
