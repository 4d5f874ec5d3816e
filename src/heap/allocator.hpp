// Places blocks in a range of offsets. The same calls give the same offsets on every PE, and the bookkeeping
// is outside the range, so one block can take all of it and no stray put can corrupt it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

namespace isoshmem {

class Allocator {
public:
    /// Blocks start on a cache line and fill whole ones, so that neighbours never share one.
    static constexpr std::size_t granule = 64;

    /// `capacity` is a multiple of the granule.
    explicit Allocator(std::size_t capacity);

    /// Takes the gap that has the least room from its first aligned offset on, the lowest among equals.
    /// `size` is not 0 and `alignment` is a power of two.
    std::optional<std::size_t> allocate(std::size_t size, std::size_t alignment);

    /// Grows or shrinks a block where it stands, if there is room.
    bool resize(std::size_t offset, std::size_t size);

    /// Returns the block's size.
    std::size_t free(std::size_t offset);

    /// The size, in whole granules, of the block that starts at `offset`, if one does.
    std::optional<std::size_t> size_of(std::size_t offset) const;

    /// The start of the block that covers `offset`, if one does.
    std::optional<std::size_t> block_around(std::size_t offset) const;

    std::size_t capacity() const { return capacity_; }
    std::size_t in_use() const { return in_use_; }
    std::size_t largest_free() const;

    /// Where the last block ends.
    std::size_t top() const { return std::max(gap_start(blocks_.end()), newest_.end); }

private:
    using Blocks = std::map<std::size_t, std::size_t>;

    /// The aligned part of each gap, as its size and offset.
    using Gaps = std::set<std::pair<std::size_t, std::size_t>>;

    const Gaps& gaps_for(std::size_t alignment);
    std::size_t gap_start(Blocks::const_iterator next) const;
    std::size_t gap_end(Blocks::const_iterator next) const;

    /// It may be empty.
    struct Range {
        std::size_t begin = 0;
        std::size_t end = 0;

        bool contains(std::size_t offset) const { return offset >= begin && offset < end; }
    };
    void replace_gap(Range before, Range after);
    void record_newest();

    std::size_t capacity_;
    std::size_t in_use_ = 0;

    /// The last block enters the trees only with the next change, so a temporary one never does.
    Range newest_;
    Blocks blocks_;                                  ///< offset to size
    std::vector<std::pair<std::size_t, Gaps>> gaps_; ///< for each alignment that has been asked for
};

} // namespace isoshmem
