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

    ~block_pool();

    /// At least 8 bytes. Throws out_of_memory.
    std::byte* allocate(std::size_t size);

    void free(std::byte* block) noexcept;

    /// Returns a block to the pool whose stack is `returned` on `pe`.
    static void give_back(block_ref block, std::uint64_t* returned, int pe);

    void free_returned() noexcept;

    /// The stack of returned blocks must be forgotten too.
    void free_all() noexcept;

private:
    struct header {
        header* previous;
        header* next;
    };

    void free_stack() noexcept;

    session session_ = session::current();
    std::size_t header_size_;
    std::uint64_t* returned_;
    header* first_ = nullptr;
};

} // namespace shmem::detail
