// One table with linear probing, in any PE's memory.
#pragma once

#include "../../rma/global_ref.hpp"
#include "../core/arithmetic.hpp"
#include "tag_group.hpp"

#include <algorithm>
#include <array>
#include <memory>

namespace shmem::detail {

[[gnu::always_inline]] inline void prefetch_line_to_write(const void* address) noexcept {
#ifdef __x86_64__
    // Without -mprfchw the builtin prefetches for reading. A CPU that lacks the instruction ignores it.
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
#endif
}

/// The entries, followed by a byte for each: 0 if it is free, and otherwise seven bits of its hash. A table
/// that loads cannot reach is read a window at a time, and written through.
///
/// An entry's `place` is a 64-bit hash whose high bits choose its home.
template <class Entry>
class slots {
public:
    /// Where a search ended: at the entry, or else at the free slot that it would take.
    struct position {
        std::size_t index = 0;
        bool found = false;
    };

    static std::size_t bytes(std::size_t capacity) noexcept { return bytes_for(capacity, sizeof(Entry) + 1); }

    static std::uint8_t* tags_in(std::byte* table, std::size_t capacity) noexcept {
        return reinterpret_cast<std::uint8_t*>(table + capacity * sizeof(Entry));
    }

    slots() = default;

    /// A table at an ordinary address.
    slots(std::byte* table, std::size_t capacity) noexcept
        : capacity_(capacity), entries_(reinterpret_cast<Entry*>(table)), tags_(tags_in(table, capacity)),
          visible_(capacity) {}

    /// Turns to a table that loads cannot reach, at a symmetric address.
    [[gnu::noinline]] void open_remote(std::byte* table, std::size_t capacity, int pe) {
        remote_ = std::make_unique<remote>(table, pe);
        capacity_ = capacity;
        entries_ = remote_->entries.data();
        tags_ = remote_->tags.data();
    }

    bool is_mapped() const noexcept { return remote_ == nullptr; }

    bool is_used(std::size_t index) { return tags_[show(index)] != 0; }

    /// Until the next call. Changes to it reach only a mapped table.
    Entry& operator[](std::size_t index) { return entries_[show(index)]; }

    /// For a mapped table.
    [[gnu::always_inline]] void prefetch(std::uint64_t place) const noexcept {
        __builtin_prefetch(tags_ + home_of(place));
        __builtin_prefetch(entries_ + home_of(place));
        __builtin_prefetch(reinterpret_cast<const std::byte*>(entries_ + home_of(place)) + 64);
    }

    /// The same for a writer, who would otherwise wait a second time, for other cores to give the lines up.
    [[gnu::always_inline]] void prefetch_to_write(std::uint64_t place) const noexcept {
        prefetch_line_to_write(tags_ + home_of(place));
        prefetch_line_to_write(entries_ + home_of(place));
        prefetch_line_to_write(reinterpret_cast<const std::byte*>(entries_ + home_of(place)) + 64);
    }

    position find(std::uint64_t place, const std::predicate<const Entry&> auto& matches) {
        if (capacity_ == 0) {
            return {};
        }
        for (std::size_t index = home_of(place);;) {
            const std::size_t shown = show(index);
            const tag_group group(tags_ + shown, visible_ - shown);
            for (tag_group::set candidates = group.before_free(tag_of(place)); candidates; ++candidates) {
                if (matches(entries_[shown + *candidates])) {
                    return {index + *candidates, true};
                }
            }
            if (const tag_group::set free = group.free()) {
                return {index + *free, false};
            }
            index = after(index + group.size() - 1);
        }
    }

    /// For a mapped table.
    void for_each(const std::invocable<Entry&> auto& visit) {
        for (std::size_t first = 0; first < capacity_; first += tag_group::most) {
            for (tag_group::set used = tag_group(tags_ + first, capacity_ - first).used(); used; ++used) {
                visit(entries_[first + *used]);
            }
        }
    }

    /// For mapped tables, of which this one is empty. Entries come nearly in the order of their homes, so
    /// tags are read singly: a load of eight would wait for the store just before it.
    void fill_from(slots& other, const auto& place_of) {
        std::uint8_t* const tags = tags_; // copies, which a store of a tag cannot alias
        Entry* const entries = entries_;
        const std::size_t capacity = capacity_;
        std::fill_n(tags, capacity, 0);
        other.for_each([=](const Entry& entry) {
            const std::uint64_t place = place_of(entry);
            std::size_t index = multiply_high(place, capacity);
            while (tags[index] != 0) {
                index = index + 1 == capacity ? 0 : index + 1;
            }
            tags[index] = tag_of(place);
            std::construct_at(entries + index, entry);
        });
    }

    std::size_t free_slot_for(std::uint64_t place) {
        return find(place, [](const Entry&) { return false; }).index;
    }

    void store(std::size_t index, std::uint64_t place, const Entry& entry) {
        replace(index, entry);
        set_tag(index, tag_of(place));
    }

    void replace(std::size_t index, const Entry& entry) {
        if (is_mapped()) [[likely]] {
            std::construct_at(entries_ + index, entry);
        } else {
            shmem_putmem(remote_->table + index * sizeof(Entry), &entry, sizeof entry, remote_->pe);
            remote_->has_written = true;
            if (is_visible(index)) {
                std::construct_at(entries_ + (index - first_visible_), entry);
            }
        }
    }

    /// Closes the gap with later entries, so that there are no tombstones. It writes each byte once, so a
    /// remote table needs no fence.
    void erase(std::size_t gap, const auto& place_of) {
        for (std::size_t index = after(gap); is_used(index); index = after(index)) {
            const Entry& entry = (*this)[index];
            const std::uint64_t place = place_of(entry);
            if (distance(home_of(place), index) >= distance(gap, index)) {
                store(std::exchange(gap, index), place, entry);
            }
        }
        set_tag(gap, 0);
    }

    /// Between two operations that may write the same slot.
    void order_writes() const {
        if (!is_mapped()) {
            shmem_fence();
        }
    }

    std::byte* mapped() const noexcept {
        return is_mapped() ? reinterpret_cast<std::byte*>(entries_) : nullptr;
    }

    std::size_t after(std::size_t index) const noexcept { return index + 1 == capacity_ ? 0 : index + 1; }

private:
    /// Long enough for nearly every search, and short enough to cost no more than its round trip.
    static constexpr std::size_t window = std::clamp<std::size_t>(1024 / sizeof(Entry), 2, 32);

    struct remote {
        remote(std::byte* address, int owner) : table(address), pe(owner) {}

        std::byte* table;
        int pe;
        bool has_written = false;
        std::array<Entry, window> entries;
        std::array<std::uint8_t, window> tags;
    };

    static std::uint8_t tag_of(std::uint64_t place) noexcept {
        return static_cast<std::uint8_t>(place >> 8 | 0x80);
    }
    std::size_t home_of(std::uint64_t place) const noexcept { return multiply_high(place, capacity_); }

    std::size_t distance(std::size_t from, std::size_t to) const noexcept {
        return to >= from ? to - from : to + capacity_ - from;
    }

    void set_tag(std::size_t index, std::uint8_t tag) {
        if (is_mapped()) [[likely]] {
            tags_[index] = tag;
        } else {
            shmem_uint8_p(tags_in(remote_->table, capacity_) + index, tag, remote_->pe);
            remote_->has_written = true;
            if (is_visible(index)) {
                tags_[index - first_visible_] = tag;
            }
        }
    }

    bool is_visible(std::size_t index) const noexcept { return index - first_visible_ < visible_; }

    /// Where the slot is in entries_ and tags_.
    std::size_t show(std::size_t index) {
        if (!is_visible(index)) [[unlikely]] {
            fetch_window(index);
        }
        return index - first_visible_;
    }

    [[gnu::noinline]] void fetch_window(std::size_t first) {
        if (std::exchange(remote_->has_written, false)) {
            quiet(remote_->pe); // an erase may come back to slots that it has just written
        }
        first_visible_ = first;
        visible_ = std::min(window, capacity_ - first);
        shmem_getmem_nbi(entries_, remote_->table + first * sizeof(Entry), visible_ * sizeof(Entry),
                         remote_->pe);
        shmem_getmem_nbi(tags_, tags_in(remote_->table, capacity_) + first, visible_, remote_->pe);
        quiet(remote_->pe);
    }

    std::size_t capacity_ = 0;
    Entry* entries_ = nullptr;
    std::uint8_t* tags_ = nullptr;
    std::size_t first_visible_ = 0;
    std::size_t visible_ = 0;
    std::unique_ptr<remote> remote_;
};

} // namespace shmem::detail
