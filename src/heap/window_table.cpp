#include "heap/window_table.hpp"

#include "base/bytes.hpp"

#include <sched.h>

namespace isoshmem {

WindowTable::Slots WindowTable::free_slots() const {
    const std::scoped_lock lock(mutex_);
    return ~claimed_;
}

WindowTable::Claim WindowTable::claim(Segment segment, std::span<std::byte> bytes) {
    const std::scoped_lock lock(mutex_);
    for (std::size_t slot = 0; slot < capacity; ++slot) {
        if (claimed_[slot] && overlap(local(segment_of(slot)), bytes)) {
            return Claim::overlaps;
        }
    }
    if (claimed_[slot_of(segment)]) {
        return Claim::slot_taken;
    }
    claimed_.set(slot_of(segment));
    Slot& slot = slots_[slot_of(segment)];
    slot.base.store(bytes.data(), std::memory_order_relaxed);
    slot.size.store(bytes.size(), std::memory_order_release);
    return Claim::granted;
}

void WindowTable::open(Segment segment, Window window) {
    const std::scoped_lock lock(mutex_);
    const std::span reach(local(segment).data(),
                          std::ranges::max(window.parts, {}, &Window::Part::size).size);
    std::erase_if(closed_, [&](std::span<std::byte> range) { return overlap(range, reach); });
    slots_[slot_of(segment)].window = std::make_unique<Window>(std::move(window));
    const auto base_of = [this](Segment other) { return local(other).data(); };
    open_.insert(std::ranges::upper_bound(open_, reach.data(), {}, base_of), segment);
    write_index();
}

void WindowTable::close(Segment segment) {
    const std::scoped_lock lock(mutex_);
    if (std::erase(open_, segment) != 0) {
        write_index();
        closed_.push_front(local(segment));
        closed_.resize(std::min(closed_.size(), most_closed_remembered));
    }
    Slot& slot = slots_[slot_of(segment)];
    slot.size.store(0, std::memory_order_release);
    slot.window.reset();
    claimed_.reset(slot_of(segment));
}

// A reader that sees any of these releases then sees the odd version, or a later one.
void WindowTable::write_index() {
    version_.fetch_add(1, std::memory_order_relaxed);
    std::size_t size = 0;
    for (const Segment segment : open_) {
        if (!local(segment).empty()) {
            index_[size++].store(segment, std::memory_order_release);
        }
    }
    index_size_.store(size, std::memory_order_release);
    version_.fetch_add(1, std::memory_order_release);
}

std::optional<Location> WindowTable::find_in_own_part(const void* address) const {
    for (;; sched_yield()) {
        const std::uint64_t version = version_.load(std::memory_order_acquire);
        std::optional<Location> found;
        for (std::size_t low = 0, high = index_size_.load(std::memory_order_acquire); low < high && !found;) {
            const std::size_t middle = (low + high) / 2;
            const Segment segment = index_[middle].load(std::memory_order_acquire);
            if (const std::span<std::byte> range = local(segment); covers(range, address)) {
                found = {segment, offset_in(range, address)};
            } else if (std::less<>()(address, static_cast<const void*>(range.data()))) {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        std::atomic_thread_fence(std::memory_order_acquire); // keeps the loads above ahead of this one
        if (version % 2 == 0 && version == version_.load(std::memory_order_relaxed)) {
            return found;
        }
    }
}

// The places that the address could stand for if pe's parts were `slack` bytes longer, the nearest last.
std::vector<Location> WindowTable::find_past_own_parts(const void* address, int pe, std::size_t slack) const {
    std::vector<Location> found;
    for (const Segment segment : open_) {
        const Window::Part* const part = window(segment)->part_of(pe);
        if (const std::size_t offset = offset_in(local(segment), address);
            part != nullptr && offset < part->size + slack) {
            found.push_back({segment, offset});
        }
    }
    return found;
}

bool WindowTable::was_closed(const void* address) const {
    return std::ranges::any_of(closed_, [&](std::span<std::byte> range) { return covers(range, address); });
}

std::optional<Location> WindowTable::find(const void* address, std::size_t bytes, int pe) const {
    std::optional<Location> at = find_in_own_part(address);
    std::unique_lock lock(mutex_, std::defer_lock);
    if (!at) {
        lock.lock();
        const std::vector<Location> candidates = find_past_own_parts(address, pe, 0);
        if (candidates.size() != 1 || was_closed(address)) {
            return std::nullopt;
        }
        at = candidates.front();
    }
    const Window::Part* const part = window(at->segment)->part_of(pe);
    return part != nullptr && at->offset < part->size && bytes <= part->size - at->offset ? at : std::nullopt;
}

std::string WindowTable::explain(const void* address, std::size_t bytes, int pe) const {
    const std::scoped_lock lock(mutex_);
    std::optional<Location> at = find_in_own_part(address);
    if (!at && was_closed(address)) {
        return "was in a window that has been destroyed. Finish with a window before shmemx_window_destroy.";
    }
    if (!at && find_past_own_parts(address, pe, 0).size() > 1) {
        return fmt::format(
            "is past the end of this PE's part of two windows, and within PE {}'s part of both. "
            "Reserve room behind each for the largest part.",
            pe);
    }
    // An overrun rarely starts far beyond the end.
    if (const std::vector<Location> near = find_past_own_parts(address, pe, 4 * kib); !at && !near.empty()) {
        at = near.back();
    }
    if (!at) {
        return "";
    }
    const void* const base = local(at->segment).data();
    const Window::Part* const part = window(at->segment)->part_of(pe);
    if (part == nullptr) {
        return fmt::format(
            "is in the window at {}, and PE {} is not in that window's team. Check pe; it is a "
            "number in the context's team, not the window's.",
            base, pe);
    }
    return fmt::format(
        "with {} bytes at offset {} runs past the end of the window at {}, which has {} bytes on "
        "PE {}. Check the count and that PE's size.",
        bytes, at->offset, base, part->size, pe);
}

} // namespace isoshmem
