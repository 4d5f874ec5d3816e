// How the elements of an array are dealt to PEs.
#pragma once

#include "../detail/core/arithmetic.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>

namespace shmem {

/// Blocks of consecutive elements go to the PEs in turn.
class distribution {
public:
    /// One block for each PE, of the size divided by their number and rounded up.
    static constexpr distribution block() noexcept { return distribution(std::nullopt); }

    /// Blocks of one element, or of `block_size`.
    ///@{
    static constexpr distribution cyclic() noexcept { return distribution(1); }
    static constexpr distribution block_cyclic(std::size_t block_size) noexcept {
        return distribution(block_size);
    }
    ///@}

    /// The length of a block when `size` elements go to `pes` PEs.
    constexpr std::size_t block_size(std::size_t size, int pes) const noexcept {
        return block_size_.value_or(
            std::max<std::size_t>(1, detail::divide_up(size, static_cast<std::size_t>(pes))));
    }

private:
    explicit constexpr distribution(std::optional<std::size_t> block_size) noexcept
        : block_size_(block_size) {}

    std::optional<std::size_t> block_size_;
};

/// A distribution applied to a size and a number of PEs. It involves no communication.
class partition {
public:
    /// Where an element is.
    struct place {
        int pe;             ///< numbered in the team
        std::size_t offset; ///< among that PE's elements
    };

    /// `pes` must be positive.
    constexpr partition(std::size_t size, int pes, distribution how) noexcept
        : size_(size),
          block_(std::clamp<std::size_t>(how.block_size(size, pes), 1, std::max<std::size_t>(size, 1))),
          pes_(static_cast<std::size_t>(pes)),
          has_one_round_(detail::divide_up(size, block_.value()) <= pes_.value()) {}

    /// The elements in all, and in a block.
    ///@{
    constexpr std::size_t size() const noexcept { return size_; }
    constexpr std::size_t block_size() const noexcept { return block_.value(); }
    ///@}

    /// The place of an element. The index is not checked.
    [[gnu::always_inline]] constexpr place place_of(std::size_t index) const noexcept {
        if (block_size() == 1) {
            const auto [round, pe] = pes_.divide(index);
            return {static_cast<int>(pe), round};
        }
        const auto [block, within] = block_.divide(index);
        if (has_one_round_) {
            return {static_cast<int>(block), within};
        }
        const auto [round, pe] = pes_.divide(block);
        return {static_cast<int>(pe), round * block_size() + within};
    }

    /// The inverse of place_of.
    constexpr std::size_t index_of(int pe, std::size_t offset) const noexcept {
        const auto [round, within] = block_.divide(offset);
        return (round * pes_.value() + static_cast<std::size_t>(pe)) * block_size() + within;
    }

    /// How many of the elements before `index` a PE has.
    constexpr std::size_t count_before(std::size_t index, int pe) const noexcept {
        const auto [block, within] = block_.divide(index);
        const auto [rounds, last_pe] = pes_.divide(block);
        const auto asked = static_cast<std::size_t>(pe);
        return rounds * block_size() + (asked < last_pe ? block_size() : asked == last_pe ? within : 0);
    }

    /// How many elements a PE has.
    constexpr std::size_t size_on(int pe) const noexcept { return count_before(size_, pe); }

private:
    std::size_t size_;
    detail::divisor block_;
    detail::divisor pes_;
    bool has_one_round_;
};

} // namespace shmem
