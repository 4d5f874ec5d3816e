#include "heap/allocator.hpp"

#include "base/bytes.hpp"

namespace isoshmem {

Allocator::Allocator(std::size_t capacity) : capacity_(capacity) {
    add_gap(0, capacity);
}

std::optional<std::size_t> Allocator::allocate(std::size_t size, std::size_t alignment) {
    if (size > capacity_) {
        return std::nullopt;
    }
    size = round_up(size, granule);
    for (auto gap = gaps_.lower_bound({size, 0}); gap != gaps_.end(); ++gap) {
        const auto [room, begin] = *gap;
        const std::size_t offset = round_up(begin, alignment);
        if (offset - begin <= room - size) {
            gaps_.erase(gap);
            add_gap(begin, offset);
            add_gap(offset + size, begin + room);
            blocks_.emplace(offset, size);
            in_use_ += size;
            return offset;
        }
    }
    return std::nullopt;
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
    if (begin != end) {
        gaps_.emplace(end - begin, begin);
    }
}

void Allocator::remove_gap(std::size_t begin, std::size_t end) {
    if (begin != end) {
        gaps_.erase({end - begin, begin});
    }
}

} // namespace isoshmem
