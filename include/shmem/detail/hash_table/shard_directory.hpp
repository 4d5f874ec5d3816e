// Where the shards of a hash table are, and the memory that they are made of.
#pragma once

#include "../../rma/global_ref.hpp"
#include "block_pool.hpp"
#include "shard_lock.hpp"

#include <array>

namespace shmem::detail {

/// A key belongs to one member, and there to one of 32 shards, each with a lock and a table of its own.
/// So members rarely meet, and growth copies a small part of the whole.
///
/// No PE can allocate another's memory. One that finds a shard full builds the larger table in its own, and
/// the owner brings it home when it next works on its entries, or writes to a shard that loads cannot reach.
class shard_directory {
public:
    static constexpr std::size_t shards = 32;

    struct table_ref {
        block_ref block;
        std::size_t capacity = 0;
    };

    /// What this PE last saw of a shard's table. A generation of 0 has none.
    struct known_table {
        table_ref table;
        std::byte* mapped = nullptr; ///< null if loads cannot reach it
        int member = -1;
        std::uint16_t generation = 0;
        bool lock_is_direct = false;
    };

    /// Collective.
    [[gnu::cold]] shard_directory(const team& members, const char* name, std::size_t entry_size,
                                  std::size_t alignment, shmemx_describe_t describe_entry);

    const team_block& block() const noexcept { return block_; }
    const team& members() const noexcept { return block_.members(); }
    int me() const noexcept { return members().my_pe(); }
    bool is_here(block_ref block) const noexcept { return block.member == me(); }
    int pe_of(block_ref block) const noexcept { return block_.pe(static_cast<int>(block.member)); }

    /// The same for the block of a long key or value, which diagnostics then know to be this table's.
    int pe_of(block_ref block, std::size_t size) const {
        block_.name().add(block.address(), size, pe_of(block));
        return pe_of(block);
    }

    /// It may be out of date, unless the lock is held and `refresh` has been called.
    known_table& known(int member, std::size_t shard);

    [[gnu::always_inline]] shard_lock lock(const known_table& known, std::size_t shard,
                                           shard_lock::mode how) const {
        return {block_, &header(known.member, shard).lock, block_.pe(known.member), known.lock_is_direct,
                how};
    }

    /// With the lock held. It costs a message only if the table has moved since this PE last saw it.
    void refresh(known_table& known, std::size_t shard, const shard_state& state);

    /// With the lock held for writing. Complete on return, so that no later one can be overtaken by it.
    void set_table(int member, std::size_t shard, shard_state& state, const table_ref& table);

    std::uint64_t& own_lock(std::size_t shard) const noexcept { return header(me(), shard).lock; }

    /// Throws out_of_memory.
    block_ref allocate(std::size_t size) { return {shmemx_offset_of(pool_->allocate(size)), me()}; }

    void release(block_ref block);

    void free_returned() noexcept { pool_->free_returned(); }

    /// Reads the counts of all shards, without locks.
    std::size_t count_entries() const;

    /// Collective.
    [[gnu::cold]] void clear();

private:
    struct alignas(cache_line) shard_header {
        std::uint64_t lock;
        table_ref table;
    };

    struct shared {
        std::array<shard_header, shards> headers;
        std::uint64_t returned;
    };

    static constexpr std::size_t most_known = 256 * shards;

    shard_header& header(int member, std::size_t shard) const noexcept {
        return block_.at<shared>(member)->headers[shard];
    }

    void fetch(known_table& known, std::size_t shard, std::uint64_t generation);

    void note(known_table& known, const table_ref& table, std::uint64_t generation) const;

    team_block block_;
    std::shared_ptr<block_pool> pool_;
    std::vector<known_table> known_;
    std::size_t entry_size_;
    shmemx_describe_t describe_entry_;
};

} // namespace shmem::detail
