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
    [[gnu::cold, gnu::noinline]] shard_directory(const team& members, const char* name,
                                                 std::size_t entry_size, std::size_t alignment)
        : block_(members, {name, sizeof(shared), cache_line, {entry_size}},
                 [](std::byte* block) { new (block) shared{}; }),
          pool_(std::make_shared<block_pool>(alignment, &block_.mine<shared>()->returned)),
          known_(std::min(most_known, shards * static_cast<std::size_t>(members.n_pes()))) {
        block_.keep_with_block(pool_);
    }

    const team_block& block() const noexcept { return block_; }
    const team& members() const noexcept { return block_.members(); }
    int me() const noexcept { return members().my_pe(); }
    bool is_here(block_ref block) const noexcept { return block.member == me(); }
    int pe_of(block_ref block) const noexcept { return block_.pe(static_cast<int>(block.member)); }

    /// It may be out of date, unless the lock is held and `refresh` has been called.
    known_table& known(int member, std::size_t shard) {
        known_table& slot = known_[(static_cast<std::size_t>(member) * shards + shard) % most_known];
        if (slot.member != member) [[unlikely]] {
            const shmemx_route_t route = shmemx_atomic_route(block_.at(member), block_.pe(member));
            slot = {{}, nullptr, member, 0, route == SHMEMX_ROUTE_DIRECT};
        }
        return slot;
    }

    [[gnu::always_inline]] shard_lock lock(const known_table& known, std::size_t shard,
                                           shard_lock::mode how) const {
        return {block_, &header(known.member, shard).lock, block_.pe(known.member), known.lock_is_direct,
                how};
    }

    /// With the lock held. It costs a message only if the table has moved since this PE last saw it.
    void refresh(known_table& known, std::size_t shard, const shard_state& state) {
        if (known.generation != state.generation) [[unlikely]] {
            fetch(known, shard, state.generation);
        }
    }

    /// With the lock held for writing. Complete on return, so that no later one can be overtaken by it.
    [[gnu::noinline]] void set_table(int member, std::size_t shard, shard_state& state,
                                     const table_ref& table) {
        shmem_putmem(&header(member, shard).table, &table, sizeof table, block_.pe(member));
        quiet(block_.pe(member));
        note(known(member, shard), table, ++state.generation);
    }

    std::uint64_t& own_lock(std::size_t shard) const noexcept { return header(me(), shard).lock; }

    /// Throws out_of_memory.
    block_ref allocate(std::size_t size) { return {shmemx_offset_of(pool_->allocate(size)), me()}; }

    [[gnu::noinline]] void release(block_ref block) {
        if (block.offset == 0) {
            return;
        }
        if (is_here(block)) {
            pool_->free(block.address());
        } else {
            block_pool::give_back(block, &block_.at<shared>(static_cast<int>(block.member))->returned,
                                  pe_of(block));
        }
    }

    void free_returned() noexcept { pool_->free_returned(); }

    /// Reads the counts of all shards, without locks.
    std::size_t count_entries() const {
        constexpr int at_once = 64;
        shmem_quiet(); // this PE's own releases
        std::vector<std::uint64_t> locks;
        std::size_t count = 0;
        for (int first = 0; first < members().n_pes(); first += at_once) {
            locks.resize(shards * static_cast<std::size_t>(std::min(at_once, members().n_pes() - first)));
            for (std::size_t i = 0; i < locks.size(); ++i) {
                const int member = first + static_cast<int>(i / shards);
                shmem_uint64_atomic_fetch_nbi(&locks[i], &header(member, i % shards).lock, block_.pe(member));
            }
            shmem_quiet();
            for (const std::uint64_t lock : locks) {
                count += shard_state::of(lock).count;
            }
        }
        return count;
    }

    /// Collective.
    [[gnu::cold, gnu::noinline]] void clear() {
        members().barrier();
        *block_.mine<shared>() = {};
        pool_->free_all();
        std::fill_n(known_.data(), known_.size(), known_table{});
        members().barrier();
    }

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

    [[gnu::noinline]] void fetch(known_table& known, std::size_t shard, std::uint64_t generation) {
        table_ref table;
        shmem_getmem(&table, &header(known.member, shard).table, sizeof table, block_.pe(known.member));
        note(known, table, generation);
    }

    void note(known_table& known, const table_ref& table, std::uint64_t generation) const {
        known.table = table;
        known.mapped = static_cast<std::byte*>(shmem_ptr(table.block.address(), pe_of(table.block)));
        known.generation = static_cast<std::uint16_t>(generation);
    }

    team_block block_;
    std::shared_ptr<block_pool> pool_;
    std::vector<known_table> known_;
};

} // namespace shmem::detail
