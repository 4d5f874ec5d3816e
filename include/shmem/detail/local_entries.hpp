// The entries of a hash table that one member owns, as a range.
#pragma once

#include "shard_directory.hpp"
#include "slots.hpp"

#include <iterator>

namespace shmem::detail {

/// The member's tables must all be at home. `present` turns an entry into what the user sees.
template <class Entry, auto present>
class local_entries : public std::ranges::view_interface<local_entries<Entry, present>> {
public:
    class iterator {
    public:
        using value_type = std::remove_cvref_t<decltype(present(std::declval<Entry&>()))>;
        using difference_type = std::ptrdiff_t;

        iterator() = default;
        explicit iterator(const shard_directory& directory) : directory_(&directory) { skip_free(); }

        decltype(auto) operator*() const { return present(*entry_); }

        iterator& operator++() {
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
        /// Stops at an entry, or becomes the end, whose tag is null.
        void skip_free() {
            for (;;) {
                for (; tag_ != last_tag_; ++tag_, ++entry_) {
                    if (*tag_ != 0) {
                        return;
                    }
                }
                if (next_shard_ == shard_directory::shards) {
                    tag_ = nullptr;
                    return;
                }
                const shard_directory::table_ref& table = directory_->own_table(next_shard_++);
                entry_ = reinterpret_cast<Entry*>(table.block.address());
                tag_ = slots<Entry>::tags_in(table.block.address(), table.capacity);
                last_tag_ = tag_ + table.capacity;
            }
        }

        const shard_directory* directory_ = nullptr;
        std::size_t next_shard_ = 0;
        Entry* entry_ = nullptr;
        const std::uint8_t* tag_ = nullptr;
        const std::uint8_t* last_tag_ = nullptr;
    };

    local_entries(const shard_directory& directory, std::size_t size) : directory_(&directory), size_(size) {}

    iterator begin() const { return iterator(*directory_); }
    iterator end() const noexcept { return {}; }
    std::size_t size() const noexcept { return size_; }

private:
    const shard_directory* directory_;
    std::size_t size_;
};

} // namespace shmem::detail

template <class Entry, auto present>
inline constexpr bool std::ranges::enable_borrowed_range<shmem::detail::local_entries<Entry, present>> = true;
