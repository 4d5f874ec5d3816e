#include "heap/allocator.hpp"

#include "base/bytes.hpp"

#include <algorithm>

namespace isoshmem {
namespace {

std::optional<std::pair<std::size_t, std::size_t>> aligned_part(std::size_t begin, std::size_t end,
                                                                std::size_t alignment) {
    const std::size_t offset = round_up(begin, alignment);
    return offset < end ? std::optional(std::pair(end - offset, offset)) : std::nullopt;
}

} // namespace

Allocator::Allocator(std::size_t capacity) : capacity_(capacity) {
    gaps_for(granule);
}

std::optional<std::size_t> Allocator::allocate(std::size_t size, std::size_t alignment) {
    if (size > capacity_) {
        return std::nullopt;
    }
    record_newest();
    size = round_up(size, granule);
    const Gaps& gaps = gaps_for(std::max(alignment, granule));
    const auto gap = gaps.lower_bound({size, 0});
    if (gap == gaps.end()) {
        return std::nullopt;
    }
    newest_ = {gap->second, gap->second + size};
    in_use_ += size;
    return newest_.begin;
}

void Allocator::record_newest() {
    if (const auto [offset, block_end] = std::exchange(newest_, {}); block_end != 0) {
        const auto next = blocks_.upper_bound(offset);
        const std::size_t begin = gap_start(next);
        const std::size_t end = gap_end(next);
        replace_gap({begin, end}, {block_end, end});
        replace_gap({}, {begin, offset});
        blocks_.emplace_hint(next, offset, block_end - offset);
    }
}

const Allocator::Gaps& Allocator::gaps_for(std::size_t alignment) {
    for (const auto& [known, gaps] : gaps_) {
        if (known == alignment) {
            return gaps;
        }
    }
    Gaps& gaps = gaps_.emplace_back(alignment, Gaps()).second;
    for (auto next = blocks_.begin();; ++next) {
        if (const auto part = aligned_part(gap_start(next), gap_end(next), alignment)) {
            gaps.insert(*part);
        }
        if (next == blocks_.end()) {
            return gaps;
        }
    }
}

// The trees still have the whole of the gap that the newest block is in.
std::size_t Allocator::largest_free() const {
    const Gaps& gaps = gaps_.front().second;
    if (gaps.empty()) {
        return 0;
    }
    const auto [size, offset] = *gaps.rbegin();
    if (newest_.end == 0 || !Range{offset, offset + size}.contains(newest_.begin)) {
        return size;
    }
    return std::max({newest_.begin - offset, offset + size - newest_.end,
                     gaps.size() > 1 ? std::next(gaps.rbegin())->first : 0});
}

bool Allocator::resize(std::size_t offset, std::size_t size) {
    record_newest();
    const auto block = blocks_.find(offset);
    const std::size_t limit = gap_end(std::next(block));
    if (size > limit - offset) {
        return false;
    }
    size = round_up(size, granule);
    replace_gap({offset + block->second, limit}, {offset + size, limit});
    in_use_ += size - block->second;
    block->second = size;
    return true;
}

std::size_t Allocator::free(std::size_t offset) {
    if (newest_.contains(offset)) {
        const std::size_t size = std::exchange(newest_, {}).end - offset;
        in_use_ -= size;
        return size;
    }
    record_newest();
    const auto block = blocks_.find(offset);
    const std::size_t begin = gap_start(block);
    const std::size_t end = gap_end(std::next(block));
    replace_gap({begin, offset}, {});
    replace_gap({offset + block->second, end}, {begin, end});
    const std::size_t size = blocks_.extract(block).mapped();
    in_use_ -= size;
    return size;
}

std::optional<std::size_t> Allocator::size_of(std::size_t offset) const {
    if (newest_.contains(offset) && offset == newest_.begin) {
        return newest_.end - offset;
    }
    const auto block = blocks_.find(offset);
    return block != blocks_.end() ? std::optional(block->second) : std::nullopt;
}

std::optional<std::size_t> Allocator::block_around(std::size_t offset) const {
    if (newest_.contains(offset)) {
        return newest_.begin;
    }
    const auto next = blocks_.upper_bound(offset);
    return offset < gap_start(next) ? std::optional(std::prev(next)->first) : std::nullopt;
}

// The gap before a block, or before the end; it may be empty.
std::size_t Allocator::gap_start(Blocks::const_iterator next) const {
    return next == blocks_.begin() ? 0 : std::prev(next)->first + std::prev(next)->second;
}

std::size_t Allocator::gap_end(Blocks::const_iterator next) const {
    return next == blocks_.end() ? capacity_ : next->first;
}

void Allocator::replace_gap(Range before, Range after) {
    if (before.begin == before.end && after.begin == after.end) {
        return;
    }
    for (auto& [alignment, gaps] : gaps_) {
        const auto old_part = aligned_part(before.begin, before.end, alignment);
        const auto new_part = aligned_part(after.begin, after.end, alignment);
        Gaps::node_type node = old_part ? gaps.extract(*old_part) : Gaps::node_type();
        if (new_part && node) {
            node.value() = *new_part;
            gaps.insert(std::move(node));
        } else if (new_part) {
            gaps.insert(*new_part);
        }
    }
}

} // namespace isoshmem
