// The hash table under a map or a set.
#pragma once

#include "../../collectives/collectives.hpp"
#include "../../containers/hash.hpp"
#include "local_entries.hpp"
#include "shard.hpp"

namespace shmem::detail {

inline thread_local constinit bool holds_a_shard = false;

/// Finds the shard for a key, and locks it.
template <hash_key K, storable V, class Hash>
class hash_table {
public:
    using key_type = K;
    using mapped_type = V;

    /// The owner follows from the hash alone, so that tables on one team keep equal keys together. The place
    /// within the owner is salted: keys that arrive in another table's order would pile up in this one.
    struct placer {
        std::uint64_t salt; // first, since Clang 16 miscompiles an aggregate that starts with an empty member
        [[no_unique_address]] Hash hash;

        std::uint64_t operator()(const view_t<K>& key) const { return mix(hash(key) + salt); }
    };

    using shard_type = shard<K, V, placer>;
    using entry_type = entry<K, V>;
    using position = typename shard_type::position;

    /// Marks the table and the thread as in use. A callback that used this table would wait for its caller's
    /// lock, and callbacks that used each other's tables could wait for each other.
    class turn {
    public:
        explicit turn(hash_table& table) : busy_(table.busy_) {
            if (holds_a_shard) {
                raise<std::logic_error>(
                    "shmem: a hash table was used from inside a callback of a hash table, "
                    "which runs under a lock.");
            }
            // The acquire pairs with the destructor's release.
            if (table.has_threads_ && busy_.exchange(true, std::memory_order_acquire)) {
                raise<std::logic_error>("shmem: two threads of a PE used a hash table at once. Take turns.");
            }
            holds_a_shard = true;
        }
        turn(const turn&) = delete;
        turn& operator=(const turn&) = delete;
        ~turn() {
            holds_a_shard = false;
            busy_.store(false, std::memory_order_release);
        }

    private:
        std::atomic<bool>& busy_;
    };

    [[gnu::cold, gnu::noinline]] hash_table(const team& members, const char* name, Hash hash)
        : directory_(members, name, sizeof(entry_type), alignof(entry_type), describe_entry),
          placer_{0, std::move(hash)} {
        choose_salt();
    }

    ~hash_table() {
        forget_views();
        *exists_ = false;
    }

    /// True until the table is destroyed.
    std::shared_ptr<const bool> exists() const noexcept { return exists_; }

    const team_block& block() const noexcept { return directory_.block(); }
    const team& members() const noexcept { return directory_.members(); }
    std::uint64_t id() const noexcept { return directory_.block().id(); }
    const Hash& hash() const noexcept { return placer_.hash; }
    std::size_t size() const { return directory_.count_entries(); }

    int owner(const view_t<K>& key) const {
        return static_cast<int>(
            multiply_high(mix(placer_.hash(key)), static_cast<std::uint64_t>(members().n_pes())));
    }

    std::uint64_t place_of(const view_t<K>& key) const { return placer_(key); }
    static std::size_t shard_of(std::uint64_t place) noexcept { return place % shard_directory::shards; }

    shard_type& lock_own(std::optional<shard_type>& held, std::size_t number) {
        return held.emplace(directory_, placer_, directory_.known(directory_.me(), number), number,
                            shard_lock::mode::write);
    }

    /// Calls `act` with the key's shard, locked for reading, and the result of the search.
    auto read(const view_t<K>& key, const auto& act) {
        const turn mine(*this);
        const std::uint64_t place = place_of(key);
        shard_type held = lock(owner(key), place, shard_lock::mode::read);
        return act(held, held.find(key, place));
    }

    /// The same for writing. `act` is given the key's place too.
    auto write(const view_t<K>& key, const auto& act) {
        const turn mine(*this);
        const std::uint64_t place = place_of(key);
        const int member = owner(key);
        directory_.free_returned();
        shard_type held = lock(member, place, shard_lock::mode::write);
        if (member == directory_.me()) {
            held.prefer_table_at_home();
        }
        return act(held, held.find(key, place), place);
    }

    bool contains(const view_t<K>& key) {
        return read(key, [](shard_type&, position at) { return at.found; });
    }

    bool insert(const view_t<K>& key, const view_t<V>& value) {
        return write(key, [&](shard_type& held, position at, std::uint64_t place) {
            if (!at.found) {
                held.insert(at, key, place, value);
            }
            return !at.found;
        });
    }

    bool erase(const view_t<K>& key) {
        return write(key, [](shard_type& held, position at, std::uint64_t) {
            if (at.found) {
                held.erase(at);
            }
            return at.found;
        });
    }

    /// The entries that this member owns. It needs no memory, so it cannot fail on one member alone.
    std::uint64_t own_size() {
        std::uint64_t count = 0;
        for_each_own_shard([&](shard_type& held) { count += held.size(); });
        return count;
    }

    template <auto present>
    local_entries<entry_type, present> local() {
        std::size_t count = 0;
        std::size_t number = 0;
        shown_.resize(shard_directory::shards);
        for_each_own_shard([&](shard_type& held) {
            shown_[number].show(held, number);
            ++number;
            count += held.size();
        });
        quiet(block().pe(directory_.me())); // iterators read the locks' words
        return {shown_.data(), count};
    }

    /// Calls `visit(key, value)` for the entries that this member owns, and moves none.
    void for_each_own(const auto& visit) {
        for_each_own_shard([&](shard_type& held) { held.for_each(visit); });
    }

    /// Collective.
    std::size_t erase_if(const auto& doomed) {
        std::size_t count = 0;
        change_own_shards([&](shard_type& held) {
            held.prefer_table_at_home();
            count += held.erase_if(doomed);
        });
        return shmem::reduce(members(), count);
    }

    /// Collective.
    void reserve(std::size_t count) {
        const std::size_t share =
            divide_up(count, shard_directory::shards * static_cast<std::size_t>(members().n_pes()));
        const auto spread = static_cast<std::size_t>(4 * __builtin_sqrt(static_cast<double>(share)));
        change_own_shards([&](shard_type& held) { held.reserve(share + spread); });
    }

    /// Collective.
    void clear() {
        forget_views();
        directory_.clear();
        choose_salt();
    }

    /// Collective. Throws on all members if any has failed to store `failures` things.
    [[gnu::cold, gnu::noinline]] void report_shortage(std::size_t failures, const char* what) {
        shmem_quiet();
        const auto all = values_of_all(members(), failures);
        directory_.free_returned();
        for (std::size_t member = 0; member < all.size(); ++member) {
            if (all[member].value != 0) {
                raise<out_of_memory>("shmem: PE ", member, " of the team is out of local memory, and ", what,
                                     ". What the hash table held before is intact.");
            }
        }
    }

private:
    [[gnu::cold]] static void describe_entry(void*, int, std::size_t, const void* entry, char* text,
                                             std::size_t size) {
        alignas(stored<K>) std::byte copy[sizeof(stored<K>)]; // the key is an entry's first member
        std::memcpy(copy, entry, sizeof copy);
        const std::string key = reinterpret_cast<const stored<K>*>(copy)->as_key();
        std::snprintf(text, size, "%s", key == "key" ? "an entry" : message("the entry with ", key).c_str());
    }

    /// The key's slots are on their way to the cache while the lock's line is. If the table has moved, the
    /// prefetch is only wasted.
    [[gnu::always_inline]] shard_type lock(int member, std::uint64_t place, shard_lock::mode how) {
        shard_directory::known_table& known = directory_.known(member, shard_of(place));
        if (known.mapped != nullptr) {
            const slots<entry_type> table(known.mapped, known.table.capacity);
            how == shard_lock::mode::write ? table.prefetch_to_write(place) : table.prefetch(place);
        }
        return {directory_, placer_, known, shard_of(place), how};
    }

    static int thread_level() noexcept {
        int level = SHMEM_THREAD_SINGLE;
        shmem_query_thread(&level);
        return level;
    }

    void forget_views() noexcept {
        for (shown_shard<entry_type>& shown : shown_) {
            shown.forget();
        }
    }

    void choose_salt() {
        static constinit std::atomic<std::uint64_t> tables = 0;
        placer_.salt = broadcast(members(), mix(++tables), 0);
    }

    void for_each_own_shard(const auto& act) {
        directory_.block().require_usable();
        const turn mine(*this);
        directory_.free_returned();
        for (std::size_t number = 0; number < shard_directory::shards; ++number) {
            shard_type held(directory_, placer_, directory_.known(directory_.me(), number), number,
                            shard_lock::mode::write);
            act(held);
        }
    }

    void change_own_shards(const auto& act) {
        members().barrier();
        std::size_t failures = 0;
        try {
            for_each_own_shard(act);
        } catch (const out_of_memory&) {
            failures = 1;
        }
        report_shortage(failures, "could not finish the operation");
    }

    shard_directory directory_;
    placer placer_;
    std::vector<shown_shard<entry_type>> shown_;
    std::shared_ptr<bool> exists_ = std::make_shared<bool>(true);
    std::atomic<bool> busy_ = false;
    bool has_threads_ = thread_level() == SHMEM_THREAD_MULTIPLE;
};

} // namespace shmem::detail
