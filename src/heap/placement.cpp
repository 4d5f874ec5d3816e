#include "heap/placement.hpp"

namespace isoshmem {

Placement::Placement(std::size_t size, std::size_t room) : actual_(room) {
    if (room > size) {
        nominal_.emplace(size);
    }
}

std::optional<std::size_t> Placement::allocate_guarded(Allocator& nominal_allocator, std::size_t size,
                                                       std::size_t alignment) {
    const std::optional<std::size_t> nominal = nominal_allocator.allocate(size, alignment);
    if (!nominal) {
        return std::nullopt;
    }
    const std::optional<std::size_t> offset = find_room(size, alignment);
    if (offset) {
        nominal_offsets_[*offset] = *nominal;
    } else {
        nominal_allocator.free(*nominal);
    }
    return offset;
}

std::optional<std::size_t> Placement::find_room(std::size_t size, std::size_t alignment) {
    std::optional<std::size_t> offset;
    do {
        offset = actual_.allocate(size + guard, alignment);
    } while (!offset && end_a_rest());
    return offset;
}

void Placement::start_rest(std::size_t offset) {
    if (resting_.size() == most_resting) {
        end_a_rest();
    }
    resting_.push_back(offset);
    nominal_offsets_.erase(offset);
}

bool Placement::end_a_rest() {
    if (resting_.empty()) {
        return false;
    }
    actual_.free(resting_.front());
    resting_.pop_front();
    return true;
}

std::optional<std::size_t> Placement::resize(std::size_t offset, std::size_t size) {
    if (!nominal_) {
        return actual_.resize(offset, size) ? std::optional(offset) : std::nullopt;
    }
    Allocator& nominal_allocator = *nominal_;
    const std::size_t nominal = nominal_offsets_.at(offset);
    const std::size_t before = nominal_allocator.size_of(nominal).value_or(0);
    if (!nominal_allocator.resize(nominal, size)) {
        return std::nullopt;
    }
    if (actual_.resize(offset, size + guard)) {
        return offset;
    }
    const std::optional<std::size_t> moved = find_room(size, Allocator::granule);
    if (moved) {
        start_rest(offset);
        nominal_offsets_[*moved] = nominal;
    } else {
        nominal_allocator.resize(nominal, before);
    }
    return moved;
}

std::size_t Placement::free(std::size_t offset) {
    if (!nominal_) {
        return actual_.free(offset);
    }
    const std::size_t size = nominal_->free(nominal_offsets_.at(offset));
    start_rest(offset);
    return size;
}

std::optional<std::size_t> Placement::size_of(std::size_t offset) const {
    return nominal_ ? nominal_->size_of(nominal_offsets_.at(offset)) : actual_.size_of(offset);
}

std::optional<std::size_t> Placement::block_around(std::size_t offset) const {
    const std::optional<std::size_t> start = actual_.block_around(offset);
    return start && nominal_ && !nominal_offsets_.contains(*start) ? std::nullopt : start;
}

} // namespace isoshmem
