// Blocks that one PE allocates and any PE may give up.
#pragma once

#include "../core/team_block.hpp"

#include <cstring>

namespace shmem::detail {

/// A block of some member's pool. The default is none.
struct block_ref {
    shmemx_offset_t offset = 0;
    std::int64_t member = 0;

    std::byte* address() const { return static_cast<std::byte*>(shmemx_address_of(offset)); }
};

/// This PE's blocks for one container. It frees those that are left when it is destroyed.
///
/// Only the PE that allocated a block can free it. Another PE pushes it onto that PE's stack of returned
/// blocks, which is a word in the container's team_block, and linked through the blocks' first bytes.
class block_pool {
public:
    block_pool(std::size_t alignment, std::uint64_t* returned)
        : header_size_(std::max(alignment, sizeof(header))), returned_(returned) {}

    block_pool(const block_pool&) = delete;
    block_pool& operator=(const block_pool&) = delete;

    ~block_pool() {
        if (!session_.is_over()) {
            free_all();
        }
    }

    /// At least 8 bytes. Throws out_of_memory.
    [[gnu::noinline]] std::byte* allocate(std::size_t size) {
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

    void free(std::byte* block) noexcept {
        auto* const gone = reinterpret_cast<header*>(block - header_size_);
        (gone->previous != nullptr ? gone->previous->next : first_) = gone->next;
        if (gone->next != nullptr) {
            gone->next->previous = gone->previous;
        }
        shmemx_free_local(gone);
    }

    /// Returns a block to the pool whose stack is `returned` on `pe`.
    [[gnu::noinline]] static void give_back(block_ref block, std::uint64_t* returned, int pe) {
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

    void free_returned() noexcept {
        if (observe(*returned_) != 0) [[unlikely]] {
            free_stack();
        }
    }

    /// The stack of returned blocks must be forgotten too.
    void free_all() noexcept {
        while (first_ != nullptr) {
            shmemx_free_local(std::exchange(first_, first_->next));
        }
    }

private:
    struct header {
        header* previous;
        header* next;
    };

    [[gnu::noinline]] void free_stack() noexcept {
        for (std::uint64_t next = shmem_uint64_atomic_swap(returned_, 0, shmem_my_pe()); next != 0;) {
            auto* const block = static_cast<std::byte*>(shmemx_address_of(next));
            std::memcpy(&next, block, sizeof next);
            free(block);
        }
    }

    session session_ = session::current();
    std::size_t header_size_;
    std::uint64_t* returned_;
    header* first_ = nullptr;
};

} // namespace shmem::detail
