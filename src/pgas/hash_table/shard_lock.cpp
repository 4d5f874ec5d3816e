#include <shmem/detail/hash_table/shard_lock.hpp>

namespace shmem::detail {

shard_lock::~shard_lock() {
    shmem_fence(); // pairs with the next holder's fetching atomic
    if (is_direct_) {
        shmem_uint64_atomic_add(word_, state_.bits() - held_, pe_);
    } else {
        shmem_signal_add(word_, state_.bits() - held_, pe_);
    }
}

std::uint64_t shard_lock::await_clear(const team_block& block, std::uint64_t bits, std::uint64_t word) const {
    while ((word & bits) != 0) {
        block.pause();
        word = shmem_uint64_atomic_fetch(word_, pe_);
    }
    return word;
}

std::uint64_t shard_lock::await_writing(const team_block& block) const {
    for (;;) {
        const std::uint64_t word = shmem_uint64_atomic_fetch_or(word_, writer, pe_);
        if ((word & writer) == 0) {
            return (word & readers) == 0 ? word : await_clear(block, readers, word);
        }
        block.pause();
    }
}

std::uint64_t shard_lock::await_reading(const team_block& block) const {
    for (;;) {
        const std::uint64_t word = shmem_uint64_atomic_fetch_add(word_, reader, pe_);
        if ((word & writer) == 0) {
            return word;
        }
        shmem_signal_add(word_, -reader, pe_);
        await_clear(block, writer, word);
    }
}

} // namespace shmem::detail
