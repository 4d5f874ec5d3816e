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
    size = round_up(size, granule);
    const Gaps& gaps = gaps_for(std::max(alignment, granule));
    const auto gap = gaps.lower_bound({size, 0});
    if (gap == gaps.end()) {
        return std::nullopt;
    }
    const std::size_t offset = gap->second;
    const auto next = blocks_.upper_bound(offset);
    const std::size_t begin = gap_start(next);
    const std::size_t end = gap_end(next);
    remove_gap(begin, end);
    add_gap(begin, offset);
    add_gap(offset + size, end);
    blocks_.emplace_hint(next, offset, size);
    in_use_ += size;
    return offset;
}

const Allocator::Gaps& Allocator::gaps_for(std::size_t alignment) {
    const auto [entry, is_new] = gaps_.try_emplace(alignment);
    for (auto next = blocks_.begin(); is_new; ++next) {
        if (const auto part = aligned_part(gap_start(next), gap_end(next), alignment)) {
            entry->second.insert(*part);
        }
        if (next == blocks_.end()) {
            break;
        }
    }
    return entry->second;
}

std::size_t Allocator::largest_free() const {
    const Gaps& gaps = gaps_.at(granule);
    return gaps.empty() ? 0 : gaps.rbegin()->first;
}

bool Allocator::resize(std::size_t offset, std::size_t size) {
    const auto block = blocks_.find(offset);
    const std::size_t limit = gap_end(std::next(block));
    if (size > limit - offset) {
        return false;
    }
    size = round_up(size, granule);
    remove_gap(offset + block->second, limit);
    add_gap(offset + size, limit);
    in_use_ += size - block->second;
    block->second = size;
    return true;
}

std::size_t Allocator::free(std::size_t offset) {
    const auto block = blocks_.find(offset);
    const std::size_t begin = gap_start(block);
    const std::size_t end = gap_end(std::next(block));
    remove_gap(begin, offset);
    remove_gap(offset + block->second, end);
    add_gap(begin, end);
    const std::size_t size = blocks_.extract(block).mapped();
    in_use_ -= size;
    return size;
}

std::optional<std::size_t> Allocator::size_of(std::size_t offset) const {
    const auto block = blocks_.find(offset);
    return block != blocks_.end() ? std::optional(block->second) : std::nullopt;
}

std::optional<std::size_t> Allocator::block_around(std::size_t offset) const {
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

void Allocator::add_gap(std::size_t begin, std::size_t end) {
    for (auto& [alignment, gaps] : gaps_) {
        if (const auto part = aligned_part(begin, end, alignment)) {
            gaps.insert(*part);
        }
    }
}

void Allocator::remove_gap(std::size_t begin, std::size_t end) {
    for (auto& [alignment, gaps] : gaps_) {
        if (const auto part = aligned_part(begin, end, alignment)) {
            gaps.erase(*part);
        }
    }
}

} // namespace isoshmem
