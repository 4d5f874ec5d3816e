#include "heap/placement.hpp"

namespace isoshmem {

Placement::Placement(std::size_t size, std::size_t room) : actual_(room) {
    if (room > size) {
        nominal_.emplace(size);
    }
}

std::optional<std::size_t> Placement::allocate_guarded(std::size_t size, std::size_t alignment) {
    const std::optional<std::size_t> nominal = nominal_ ? nominal_->allocate(size, alignment) : std::nullopt;
    if (!nominal_ || !nominal) {
        return std::nullopt;
    }
    do {
        if (const std::optional<std::size_t> offset = actual_.allocate(size + guard, alignment)) {
            nominal_offsets_[*offset] = *nominal;
            return offset;
        }
    } while (end_a_rest());
    nominal_->free(*nominal);
    return std::nullopt;
}

bool Placement::end_a_rest() {
    if (resting_.empty()) {
        return false;
    }
    actual_.free(resting_.front());
    resting_.pop_front();
    return true;
}

bool Placement::resize(std::size_t offset, std::size_t size) {
    if (!nominal_) {
        return actual_.resize(offset, size);
    }
    const std::size_t before = size_of(offset).value_or(0);
    if (!nominal_->resize(nominal_offsets_.at(offset), size)) {
        return false;
    }
    do {
        if (actual_.resize(offset, size + guard)) {
            return true;
        }
    } while (end_a_rest());
    nominal_->resize(nominal_offsets_.at(offset), before);
    return false;
}

std::size_t Placement::free(std::size_t offset) {
    if (!nominal_) {
        return actual_.free(offset);
    }
    if (resting_.size() == most_resting) {
        end_a_rest();
    }
    resting_.push_back(offset);
    return nominal_->free(nominal_offsets_.extract(offset).mapped());
}

std::optional<std::size_t> Placement::size_of(std::size_t offset) const {
    return nominal_ ? nominal_->size_of(nominal_offsets_.at(offset)) : actual_.size_of(offset);
}

std::optional<std::size_t> Placement::block_around(std::size_t offset) const {
    const std::optional<std::size_t> start = actual_.block_around(offset);
    return start && nominal_ && !nominal_offsets_.contains(*start) ? std::nullopt : start;
}

} // namespace isoshmem
