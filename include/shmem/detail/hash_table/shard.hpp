// A locked shard of a hash table, and all that can be done to it. The owner and other members use the same
// code.
#pragma once

#include "slots.hpp"
#include "stored.hpp"

#include <variant>

namespace shmem::detail {

template <storable K, storable V>
struct entry {
    stored<K> key;
    [[no_unique_address]] stored<V> value;

    /// Kept for a key that is not of a fixed size, whose hash would take a message to work out again.
    [[no_unique_address]] std::conditional_t<!transferable<K>, std::uint64_t, std::monostate> place;
};

/// `Placer` gives the place of a key. Whatever throws leaves the entries as they were.
template <storable K, storable V, class Placer>
class shard {
public:
    using entry_type = entry<K, V>;
    using position = typename slots<entry_type>::position;

    /// `known` is the directory's entry for the shard.
    [[gnu::always_inline]] shard(shard_directory& directory, const Placer& placer,
                                 shard_directory::known_table& known, std::size_t number,
                                 shard_lock::mode how)
        : directory_(directory), placer_(placer), owner_(known.member), number_(number),
          lock_(directory.lock(known, number, how)) {
        directory.refresh(known, number, lock_.state());
        table_ = known.table;
        if (known.mapped != nullptr) [[likely]] {
            slots_ = {known.mapped, table_.capacity};
        } else if (table_.capacity != 0) {
            slots_.open_remote(table_.block.address(), table_.capacity, directory.pe_of(table_.block));
        }
    }

    /// The lock's fence orders only what went to the lock's own PE.
    ~shard() {
        if (has_written_ && !slots_.is_mapped() && table_.block.member != owner_) {
            quiet(directory_.pe_of(table_.block));
        }
    }

    std::size_t size() noexcept { return lock_.state().count; }
    const shard_state& state() noexcept { return lock_.state(); }
    const shard_directory::table_ref& table() const noexcept { return table_; }
    bool is_mapped() const noexcept { return slots_.is_mapped(); }
    [[gnu::always_inline]] void prefetch(std::uint64_t place) const noexcept { slots_.prefetch(place); }

    position find(const view_t<K>& key, std::uint64_t place) {
        return slots_.find(place, [&](const entry_type& candidate) {
            if constexpr (!transferable<K>) {
                if (candidate.place != place) {
                    return false;
                }
            }
            return candidate.key.equals(key, directory_);
        });
    }

    V value_at(position at) { return slots_[at.index].value.load(directory_); }

    /// Until the next operation. Only the owner may change it, once the table is at home.
    stored<V>& stored_at(position at) { return slots_[at.index].value; }
    shard_directory& directory() noexcept { return directory_; }

    /// `at` is where the search for the key ended. Gives where the key is now.
    position insert(position at, const view_t<K>& key, std::uint64_t place, const view_t<V>& value) {
        if (size() >= room_in(table_.capacity)) [[unlikely]] {
            reserve(size() + 1);
            at.index = slots_.free_slot_for(place);
        }
        entry_type added{stored<K>::make(key, directory_), {}, {}};
        try {
            added.value = stored<V>::make(value, directory_);
        } catch (...) {
            added.key.release(directory_);
            throw;
        }
        if constexpr (!transferable<K>) {
            added.place = place;
        }
        slots_.store(at.index, place, added);
        ++lock_.state().count;
        note_written(added);
        return {at.index, true};
    }

    void assign(position at, const view_t<V>& value) {
        entry_type changed = slots_[at.index];
        const stored<V> old = std::exchange(changed.value, stored<V>::make(value, directory_));
        slots_.replace(at.index, changed);
        note_written(changed);
        old.release(directory_);
    }

    /// For values that are strings or vectors. Inserts the key if the search did not find it.
    void append(position at, const view_t<K>& key, std::uint64_t place, const view_t<V>& more) {
        if (!at.found) {
            insert(at, key, place, more);
            return;
        }
        entry_type changed = slots_[at.index];
        changed.value.append(more, directory_);
        slots_.replace(at.index, changed);
        note_written(changed);
    }

    void erase(position at) {
        const entry_type gone = slots_[at.index];
        slots_.erase(at.index, [this](const entry_type& moved) { return place_of(moved); });
        --lock_.state().count;
        has_written_ = true;
        gone.key.release(directory_);
        gone.value.release(directory_);
    }

    /// Calls `visit` with a view of each key and of its value. It needs no local memory, nor does erase_if.
    void for_each(const auto& visit) {
        std::vector<entry_type> copy;
        slots<entry_type>(readable_table(copy), table_.capacity).for_each([&](const entry_type& one) {
            with_views(one, visit);
        });
    }

    /// The table where loads reach it, or else fetched into `copy`.
    std::byte* readable_table(std::vector<entry_type>& copy) {
        if (slots_.is_mapped()) {
            return slots_.mapped();
        }
        const std::size_t bytes = slots<entry_type>::bytes(table_.capacity);
        copy.resize(divide_up(bytes, sizeof(entry_type)));
        shmem_getmem(copy.data(), table_.block.address(), bytes, directory_.pe_of(table_.block));
        return reinterpret_cast<std::byte*>(copy.data());
    }

    /// Erases the entries for which `doomed(key, value)` holds, and returns their number.
    std::size_t erase_if(const auto& doomed) {
        const std::size_t before = size();
        if (before != 0) {
            // No entry moves across a free slot, so a round from one meets each entry once.
            const std::size_t start = slots_.free_slot_for(0);
            for (std::size_t index = slots_.after(start); index != start; index = slots_.after(index)) {
                while (slots_.is_used(index) && with_views(slots_[index], doomed)) {
                    erase({index, true});
                    slots_.order_writes();
                }
            }
        }
        return before - size();
    }

    void reserve(std::size_t count) {
        if (count > shard_state::most_entries) {
            raise<out_of_memory>("shmem: a shard of a hash table cannot hold ", count, " entries.");
        }
        if (count > room_in(table_.capacity)) {
            rebuild(capacity_for(count));
        }
    }

    /// For the owner: moves the table into its own memory.
    void bring_table_home() {
        if (table_.capacity != 0 && !directory_.is_here(table_.block)) [[unlikely]] {
            const std::size_t bytes = slots<entry_type>::bytes(table_.capacity);
            const block_ref home = directory_.allocate(bytes);
            shmem_getmem(home.address(), table_.block.address(), bytes, directory_.pe_of(table_.block));
            move_to({home, table_.capacity});
        }
    }

    /// The same for one that loads cannot reach, if there is room.
    void prefer_table_at_home() {
        if (!is_mapped()) {
            try {
                bring_table_home();
            } catch (const out_of_memory&) { // NOLINT(bugprone-empty-catch): it works where it is, too
            }
        }
    }

    /// Moves the table and the long keys and values, as far as there is room. True if all are at home.
    bool bring_home() try {
        bring_table_home();
        if (lock_.state().has_strays) {
            slots_.for_each([&](entry_type& own) {
                own.key.bring_home(directory_);
                own.value.bring_home(directory_);
            });
            lock_.state().has_strays = false;
        }
        return true;
    } catch (const out_of_memory&) {
        return false;
    }

private:
    auto with_views(const entry_type& one, const auto& visit) const {
        if (one.key.is_stray(directory_.me()) || one.value.is_stray(directory_.me())) {
            return visit(view_t<K>(one.key.load(directory_)), view_t<V>(one.value.load(directory_)));
        }
        return visit(one.key.view(), one.value.view());
    }

    static std::size_t room_in(std::size_t capacity) noexcept { return capacity * 3 / 4; }

    /// Tables grow by half, each shard through sizes of its own. So shards grow in turn and not all at once:
    /// memory follows the count smoothly, and freed tables are neighbours whose space a larger one can use.
    [[gnu::cold, gnu::noinline]] std::size_t capacity_for(std::size_t count) const noexcept {
        constexpr double growth = 1.5;
        double capacity = 8 * __builtin_pow(growth, static_cast<double>(number_) / shard_directory::shards);
        while (room_in(static_cast<std::size_t>(capacity)) < count) {
            capacity *= growth;
        }
        return static_cast<std::size_t>(capacity);
    }

    std::uint64_t place_of(const entry_type& stored_entry) const {
        if constexpr (!transferable<K>) {
            return stored_entry.place;
        } else {
            return placer_(stored_entry.key.view());
        }
    }

    void note_written(const entry_type& written) noexcept {
        has_written_ = true;
        if (written.key.is_stray(owner_) || written.value.is_stray(owner_)) {
            lock_.state().has_strays = true;
        }
    }

    /// Moves the entries to a new table in this PE's memory.
    [[gnu::noinline]] void rebuild(std::size_t capacity) {
        local_block copy;
        slots<entry_type> fetched;
        if (!slots_.is_mapped()) {
            const std::size_t bytes = slots<entry_type>::bytes(table_.capacity);
            copy = allocate_local(bytes, std::max(alignof(entry_type), cache_line));
            if (!copy) {
                raise<out_of_memory>("shmem: PE ", shmem_my_pe(),
                                     " has no local memory to move a hash table.");
            }
            shmem_getmem(copy.get(), table_.block.address(), bytes, directory_.pe_of(table_.block));
            fetched = {copy.get(), table_.capacity};
        }
        slots<entry_type>& from = copy ? fetched : slots_;

        const block_ref block = directory_.allocate(slots<entry_type>::bytes(capacity));
        slots<entry_type>(block.address(), capacity).fill_from(from, [this](const entry_type& moved) {
            return place_of(moved);
        });
        move_to({block, capacity});
    }

    /// `table` is in this PE's memory, and has all the entries.
    [[gnu::noinline]] void move_to(const shard_directory::table_ref& table) {
        slots_ = {table.block.address(), table.capacity};
        const block_ref old = std::exchange(table_, table).block;
        directory_.set_table(owner_, number_, lock_.state(), table_);
        directory_.release(old);
    }

    shard_directory& directory_;
    const Placer& placer_;
    int owner_;
    std::size_t number_;
    shard_lock lock_;
    shard_directory::table_ref table_;
    slots<entry_type> slots_;
    bool has_written_ = false;
};

} // namespace shmem::detail
