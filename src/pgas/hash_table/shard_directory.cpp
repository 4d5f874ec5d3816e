#include <shmem/detail/hash_table/shard_directory.hpp>

namespace shmem::detail {

shard_directory::shard_directory(const team& members, const char* name, std::size_t entry_size,
                                 std::size_t alignment, shmemx_describe_t describe_entry)
    : block_(members, {name, sizeof(shared), cache_line, {entry_size}},
             [](std::byte* block) { new (block) shared{}; }),
      pool_(std::make_shared<block_pool>(alignment, &block_.mine<shared>()->returned)),
      known_(std::min(most_known, shards * static_cast<std::size_t>(members.n_pes()))),
      entry_size_(entry_size), describe_entry_(describe_entry) {
    block_.keep_with_block(pool_);
}

auto shard_directory::known(int member, std::size_t shard) -> known_table& {
    known_table& slot = known_[(static_cast<std::size_t>(member) * shards + shard) % most_known];
    if (slot.member != member) [[unlikely]] {
        const shmemx_route_t route = shmemx_atomic_route(block_.at(member), block_.pe(member));
        slot = {{}, nullptr, member, 0, route == SHMEMX_ROUTE_DIRECT};
    }
    return slot;
}

void shard_directory::refresh(known_table& known, std::size_t shard, const shard_state& state) {
    if (known.generation != state.generation) [[unlikely]] {
        fetch(known, shard, state.generation);
    }
}

void shard_directory::set_table(int member, std::size_t shard, shard_state& state, const table_ref& table) {
    shmem_putmem(&header(member, shard).table, &table, sizeof table, block_.pe(member));
    quiet(block_.pe(member));
    note(known(member, shard), table, ++state.generation);
}

void shard_directory::release(block_ref block) {
    if (block.offset == 0) {
        return;
    }
    if (is_here(block)) {
        pool_->free(block.address());
    } else {
        block_pool::give_back(block, &block_.at<shared>(static_cast<int>(block.member))->returned,
                              pe_of(block, sizeof(shmemx_offset_t)));
    }
}

std::size_t shard_directory::count_entries() const {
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

void shard_directory::clear() {
    members().barrier();
    *block_.mine<shared>() = {};
    pool_->free_all();
    std::fill_n(known_.data(), known_.size(), known_table{});
    members().barrier();
}

void shard_directory::fetch(known_table& known, std::size_t shard, std::uint64_t generation) {
    table_ref table;
    shmem_getmem(&table, &header(known.member, shard).table, sizeof table, block_.pe(known.member));
    note(known, table, generation);
}

void shard_directory::note(known_table& known, const table_ref& table, std::uint64_t generation) const {
    if (block_.name().is_used() && table.capacity != 0) {
        const std::byte* const entries = table.block.address();
        block_.name().add(entries, table.capacity, pe_of(table.block), entry_size_, describe_entry_);
        block_.name().add(entries + table.capacity * entry_size_, table.capacity,
                          pe_of(table.block)); // the tags
    }
    known.table = table;
    known.mapped = static_cast<std::byte*>(shmem_ptr(table.block.address(), pe_of(table.block)));
    known.generation = static_cast<std::uint16_t>(generation);
}

} // namespace shmem::detail
