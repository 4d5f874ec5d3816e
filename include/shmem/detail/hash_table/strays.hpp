// Lets an owner read the long keys and values that it has no room to bring home.
#pragma once

#include "shard_directory.hpp"

#include <map>

namespace shmem::detail {

[[noreturn, gnu::cold]] inline void refuse_changed_view() {
    raise<std::logic_error>(
        "shmem: a hash table was changed while its local() was in use. Put a barrier "
        "between the two, or copy the entries before a loop that inserts, erases or visits.");
}

/// Those of one shard. They are read where they lie if loads reach that, and otherwise from private copies.
class strays {
public:
    explicit strays(const shard_directory* directory = nullptr) noexcept : directory_(directory) {}

    /// `earlier` gives up its copy of the block, so that views of that stay valid.
    void add(block_ref block, std::size_t size, strays& earlier) {
        if (mapped(block) == nullptr) {
            copies_.insert(earlier.copies_.extract(key_of(block)));
            std::vector<std::byte>& copy = copies_[key_of(block)];
            copy.resize(size);
            shmem_getmem(copy.data(), block.address(), size, directory_->pe_of(block));
        }
    }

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

    [[gnu::noinline]] const std::byte* bytes_of_stray(block_ref block) const {
        if (const std::byte* const bytes = mapped(block)) {
            return bytes;
        }
        const auto copy = copies_.find(key_of(block));
        if (copy == copies_.end()) {
            refuse_changed_view();
        }
        return copy->second.data();
    }

    const shard_directory* directory_;
    std::map<key, std::vector<std::byte>> copies_;
};

} // namespace shmem::detail
