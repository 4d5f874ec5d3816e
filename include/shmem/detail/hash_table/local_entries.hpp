// The entries of a hash table that one member owns, as a range.
#pragma once

#include "../../containers/hash.hpp"
#include "slots.hpp"
#include "strays.hpp"

#include <iterator>

namespace shmem::detail {

/// An own shard as local() shows it: at home if there is room for it, and otherwise where it lies. A table
/// that loads cannot reach there is shown as a private copy, which a loop writes back when it has passed it.
template <class Entry>
class shown_shard {
public:
    void show(auto& held, std::size_t number) {
        if (has_unwritten_change()) {
            raise<out_of_memory>(lost_change);
        }
        directory_ = &held.directory();
        lock_ = &directory_->own_lock(number);
        // Earlier views of a shard that is unchanged may still be in use, so it stays where it is.
        is_away_ = (is_away_ && shape_ == (held.state().bits() & shard_state::shape)) || !held.bring_home();
        shape_ = held.state().bits() & shard_state::shape;
        table_ = held.table();
        if (held.is_mapped()) {
            copy_ = std::vector<Entry>();
        }
        bytes_ = held.readable_table(copy_);
        copy_hash_ = hash_of_copy();

        strays earlier = std::exchange(strays_, strays(directory_));
        if (held.state().has_strays) {
            slots<Entry>(bytes_, table_.capacity).for_each([&](const Entry& own) {
                own.key.add_to(strays_, earlier, directory_->me());
                own.value.add_to(strays_, earlier, directory_->me());
            });
        }
    }

    /// For when the entries are about to go. The others may have read the values that were not changed.
    void forget() noexcept {
        if (has_unwritten_change()) {
            shmem::abort(lost_change);
        }
        *this = {};
    }

    Entry* entries() const noexcept { return reinterpret_cast<Entry*>(bytes_); }
    std::span<const std::uint8_t> tags() const noexcept {
        return {slots<Entry>::tags_in(bytes_, table_.capacity), table_.capacity};
    }
    const strays& long_values() const noexcept { return strays_; }

    void require_unchanged() const {
        // Nothing is read on the strength of it, so it needs no order.
        if (lock_ == nullptr || (std::atomic_ref(*lock_).load(std::memory_order_relaxed) &
                                 shard_state::shape) != shape_) [[unlikely]] {
            refuse_changed_view();
        }
    }

    void write_back() {
        if (has_unwritten_change()) {
            const int pe = directory_->pe_of(table_.block);
            shmem_putmem(table_.block.address(), bytes_, table_.capacity * sizeof(Entry), pe);
            quiet(pe);
            copy_hash_ = hash_of_copy();
        }
    }

private:
    static constexpr const char* lost_change =
        "shmem: a value of a hash table was changed through local(), but not in a loop that ran to its end, "
        "and "
        "this PE had no local memory to hold it. The change is lost. Raise SHMEM_LOCAL_SIZE.";

    std::size_t hash_of_copy() const noexcept {
        return hash_bytes(copy_.data(), copy_.size() * sizeof(Entry));
    }
    bool has_unwritten_change() const noexcept { return !copy_.empty() && hash_of_copy() != copy_hash_; }

    const shard_directory* directory_ = nullptr;
    std::uint64_t* lock_ = nullptr;
    std::uint64_t shape_ = 0;
    bool is_away_ = false;
    shard_directory::table_ref table_;
    std::byte* bytes_ = nullptr;
    std::vector<Entry> copy_;
    std::size_t copy_hash_ = 0;
    strays strays_;
};

/// `present` turns an entry into what the user sees. An iterator throws std::logic_error if it finds that
/// entries have come, gone or moved.
template <class Entry, auto present>
class local_entries : public std::ranges::view_interface<local_entries<Entry, present>> {
public:
    class iterator {
    public:
        using value_type = std::remove_cvref_t<decltype(present(std::declval<Entry&>(), strays()))>;
        using difference_type = std::ptrdiff_t;

        iterator() = default;
        explicit iterator(shown_shard<Entry>* shards)
            : shard_(shards), last_shard_(shards + shard_directory::shards - 1) {
            enter_shard();
            skip_free();
        }

        decltype(auto) operator*() const { return present(*entry_, shard_->long_values()); }

        iterator& operator++() {
            shard_->require_unchanged();
            ++entry_;
            ++tag_;
            skip_free();
            return *this;
        }

        iterator operator++(int) {
            const iterator before = *this;
            ++*this;
            return before;
        }

        friend bool operator==(const iterator& a, const iterator& b) noexcept { return a.tag_ == b.tag_; }

    private:
        void enter_shard() {
            shard_->require_unchanged();
            entry_ = shard_->entries();
            tag_ = shard_->tags().data();
            last_tag_ = tag_ + shard_->tags().size();
        }

        /// Stops at an entry, or becomes the end, whose tag is null.
        void skip_free() {
            for (;;) {
                for (; tag_ != last_tag_; ++tag_, ++entry_) {
                    if (*tag_ != 0) {
                        return;
                    }
                }
                shard_->write_back();
                if (shard_ == last_shard_) {
                    tag_ = nullptr;
                    return;
                }
                ++shard_;
                enter_shard();
            }
        }

        shown_shard<Entry>* shard_ = nullptr;
        shown_shard<Entry>* last_shard_ = nullptr;
        Entry* entry_ = nullptr;
        const std::uint8_t* tag_ = nullptr;
        const std::uint8_t* last_tag_ = nullptr;
    };

    local_entries(shown_shard<Entry>* shards, std::size_t size) : shards_(shards), size_(size) {}

    iterator begin() const { return iterator(shards_); }
    iterator end() const noexcept { return {}; }
    std::size_t size() const noexcept { return size_; }

private:
    shown_shard<Entry>* shards_;
    std::size_t size_;
};

} // namespace shmem::detail

template <class Entry, auto present>
inline constexpr bool std::ranges::enable_borrowed_range<shmem::detail::local_entries<Entry, present>> = true;
