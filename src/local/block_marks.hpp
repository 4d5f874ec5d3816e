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

    /// Two bits for each granule, committed as they are used.
    explicit BlockMarks(std::size_t area_size)
        : bits_(Mapping::anonymous(area_size / bytes_a_word * 8 + 8)) {}

    // A block passes between threads through the program or the allocator, so these need no order.
    void set(std::size_t offset, Mark mark) {
        word_of(offset).fetch_or(std::uint64_t(mark) << shift_of(offset), std::memory_order_relaxed);
    }

    Mark take(std::size_t offset) {
        if (offset % granule != 0) {
            return Mark::none;
        }
        const std::uint64_t before =
            word_of(offset).fetch_and(~(std::uint64_t{3} << shift_of(offset)), std::memory_order_relaxed);
        return static_cast<Mark>(before >> shift_of(offset) & 3);
    }

private:
    static constexpr std::size_t bytes_a_word = 32 * granule;

    std::atomic_ref<std::uint64_t> word_of(std::size_t offset) const {
        return std::atomic_ref(reinterpret_cast<std::uint64_t*>(bits_.data())[offset / bytes_a_word]);
    }

    static std::size_t shift_of(std::size_t offset) { return offset % bytes_a_word / granule * 2; }

    Mapping bits_;
};

} // namespace isoshmem::local
