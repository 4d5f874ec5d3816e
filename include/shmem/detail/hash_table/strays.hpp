// Lets an owner read the long keys and values that it has no room to bring home.
#pragma once

#include "shard_directory.hpp"

#include <map>

namespace shmem::detail {

[[noreturn, gnu::cold]] void refuse_changed_view();

/// Those of one shard. They are read where they lie if loads reach that, and otherwise from private copies.
class strays {
public:
    explicit strays(const shard_directory* directory = nullptr) noexcept : directory_(directory) {}

    /// `earlier` gives up its copy of the block, so that views of that stay valid.
    void add(block_ref block, std::size_t size, strays& earlier);

    /// Of a block of this PE's, or one that was added.
    const std::byte* bytes_of(block_ref block) const {
        return directory_->is_here(block) ? block.address() : bytes_of_stray(block);
    }

private:
    using key = std::pair<std::int64_t, shmemx_offset_t>;

    static key key_of(block_ref block) noexcept { return {block.member, block.offset}; }

    const std::byte* mapped(block_ref block) const {
        return static_cast<const std::byte*>(shmem_ptr(block.address(), directory_->pe_of(block)));
    }

    const std::byte* bytes_of_stray(block_ref block) const;

    const shard_directory* directory_;
    std::map<key, std::vector<std::byte>> copies_;
};

} // namespace shmem::detail
