// Which addresses of the local area start a live block, so that a bad free is named and corrupts nothing.
#pragma once

#include "heap/mapping.hpp"

#include <atomic>

namespace isoshmem::local {

class BlockMarks {
public:
    /// Every block starts on a multiple of this.
    static constexpr std::size_t granule = 16;

    enum class Mark : std::uint8_t { none, from_arena, whole_range };

    /// A byte for each granule, committed as it is used. Sharing bytes would take two atomic updates a block.
    explicit BlockMarks(std::size_t area_size) : marks_(Mapping::anonymous(area_size / granule + 1)) {}

    // A block passes between threads through the program or the allocator, so these need no order.
    void set(std::size_t offset, Mark mark) { mark_of(offset).store(mark, std::memory_order_relaxed); }

    Mark take(std::size_t offset) {
        const Mark mark =
            offset % granule == 0 ? mark_of(offset).load(std::memory_order_relaxed) : Mark::none;
        if (mark != Mark::none) {
            set(offset, Mark::none);
        }
        return mark;
    }

private:
    std::atomic_ref<Mark> mark_of(std::size_t offset) const {
        return std::atomic_ref(reinterpret_cast<Mark*>(marks_.data())[offset / granule]);
    }

    Mapping marks_;
};

} // namespace isoshmem::local
