// The word that guards a shard of a hash table.
#pragma once

#include "../core/team_block.hpp"

namespace shmem::detail {

/// What a shard's lock says about it, so that taking the lock also reads this and releasing it writes it.
struct shard_state {
    std::uint64_t count = 0;      ///< of entries
    std::uint64_t generation = 0; ///< of its table. Tables grow geometrically, so 8 bits never wrap.
    bool has_strays = false;      ///< some long key or value may be in another member's memory

    static constexpr int generation_shift = 35;
    static constexpr int strays_shift = 43;
    static constexpr std::uint64_t most_entries = (std::uint64_t{1} << generation_shift) - 1;

    static shard_state of(std::uint64_t word) noexcept {
        return {word & most_entries, word >> generation_shift & 0xff, (word >> strays_shift & 1) != 0};
    }

    /// The bits of a lock's word that change when entries come, go or move.
    static constexpr std::uint64_t shape = (std::uint64_t{1} << strays_shift) - 1;

    std::uint64_t bits() const noexcept {
        return count | generation << generation_shift | std::uint64_t{has_strays} << strays_shift;
    }
};

/// A held readers-writer lock. A writer that waits keeps new readers out.
///
/// Releasing does not wait: whoever looks at the shard next takes the lock first, and so sees the changes.
class shard_lock {
public:
    enum class mode { read, write };

    /// `is_direct` says that atomics reach the word on the direct route.
    [[gnu::always_inline]] shard_lock(const team_block& block, std::uint64_t* word, int pe, bool is_direct,
                                      mode how)
        : word_(word), pe_(pe), is_direct_(is_direct), held_(how == mode::write ? writer : reader),
          state_(shard_state::of(how == mode::write ? await_writing(block) : await_reading(block))) {
        held_ += state_.bits();
    }

    shard_lock(const shard_lock&) = delete;
    shard_lock& operator=(const shard_lock&) = delete;

    /// On a network a signal leaves at once, where an atomic could wait for a batch to fill. On the direct
    /// route they do the same, and the atomic is inline.
    ~shard_lock();

    /// A writer may change it.
    shard_state& state() noexcept { return state_; }

private:
    static constexpr std::uint64_t reader = std::uint64_t{1} << 44;
    static constexpr std::uint64_t writer = std::uint64_t{1} << 63;
    static constexpr std::uint64_t readers = writer - reader;

    std::uint64_t await_clear(const team_block& block, std::uint64_t bits, std::uint64_t word) const;

    std::uint64_t await_writing(const team_block& block) const;

    std::uint64_t await_reading(const team_block& block) const;

    std::uint64_t* word_;
    int pe_;
    bool is_direct_;
    std::uint64_t held_; // what this holder's part of the word was
    shard_state state_;
};

} // namespace shmem::detail
