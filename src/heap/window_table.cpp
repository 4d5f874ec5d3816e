#include "heap/window_table.hpp"

#include "base/bytes.hpp"

#include <sched.h>

namespace isoshmem {
namespace {

constexpr const char* use_window_address = "Name the byte from shmemx_window_address, which has one meaning.";

std::uintptr_t number_of(const void* address) {
    return reinterpret_cast<std::uintptr_t>(address);
}

} // namespace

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
    const std::span reach =
        reach_of(local(segment), std::ranges::max(window.parts, {}, &Window::Part::size).size);
    std::erase_if(closed_, [&](std::span<std::byte> range) { return overlap(range, reach); });
    slots_[slot_of(segment)].window = std::make_unique<Window>(std::move(window));
    open_.insert(std::ranges::upper_bound(open_, number_of(reach.data()), {}, &Reach::begin),
                 {segment, number_of(reach.data()), number_of(reach.data()) + reach.size()});
    write_index();
}

void WindowTable::close(Segment segment) {
    const std::scoped_lock lock(mutex_);
    if (std::erase_if(open_, [&](const Reach& reach) { return reach.segment == segment; }) != 0) {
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
    std::uintptr_t furthest = 0;
    for (std::size_t i = 0; i < open_.size(); ++i) {
        furthest = std::max(furthest, open_[i].end);
        index_[i].segment.store(open_[i].segment, std::memory_order_release);
        index_[i].begin.store(open_[i].begin, std::memory_order_release);
        index_[i].end.store(open_[i].end, std::memory_order_release);
        index_[i].furthest_end.store(furthest, std::memory_order_release);
    }
    index_size_.store(open_.size(), std::memory_order_release);
    version_.fetch_add(1, std::memory_order_release);
}

// Calls `visit` with the place that the address has in each window that reaches it.
[[gnu::always_inline]] inline void WindowTable::for_each_reaching(const void* address,
                                                                  const auto& visit) const {
    const std::uintptr_t wanted = number_of(address);
    const IndexEntry* entry =
        std::partition_point(index_.data(), index_.data() + index_size_.load(std::memory_order_acquire),
                             [&](const IndexEntry& other) { return other.begin <= wanted; });
    while (entry != index_.data() && std::prev(entry)->furthest_end > wanted) {
        --entry;
        if (entry->end > wanted) {
            visit(Location{entry->segment, wanted - entry->begin});
        }
    }
}

WindowTable::Reaching WindowTable::reaching(const void* address) const {
    for (;; sched_yield()) {
        const std::uint64_t version = version_.load(std::memory_order_acquire);
        Reaching found;
        for_each_reaching(address, [&](Location at) {
            ++found.count;
            if (is_own(at)) {
                found.own = at;
            }
        });
        std::atomic_thread_fence(std::memory_order_acquire); // keeps the loads above ahead of this one
        if (version % 2 == 0 && version == version_.load(std::memory_order_relaxed)) {
            return found;
        }
    }
}

// Under the lock. An address in this PE's part of one window also stands for each other window in which pe
// has that byte. An address in no part of its own stands for every window that reaches it, whatever pe has,
// so that no address leads to one window on one PE and to another on the next.
std::vector<Location> WindowTable::meanings_of(const void* address, int pe) const {
    std::vector<Location> found;
    if (window_address::is_one(address)) {
        if (const Location at = window_address::location_of(address); window(at.segment) != nullptr) {
            found.push_back(at);
        }
        return found;
    }
    for_each_reaching(address, [&](Location at) { found.insert(found.begin(), at); });
    if (std::ranges::any_of(found, [&](Location at) { return is_own(at); })) {
        std::erase_if(found, [&](Location at) { return !is_own(at) && !has_bytes(at, 1, pe); });
    }
    return found;
}

bool WindowTable::has_bytes(Location at, std::size_t bytes, int pe) const {
    const Window* const open = window(at.segment);
    const Window::Part* const part = open != nullptr ? open->part_of(pe) : nullptr;
    return part != nullptr && at.offset < part->size && bytes <= part->size - at.offset;
}

bool WindowTable::was_closed(const void* address) const {
    return !find_in_own_part(address) &&
           std::ranges::any_of(closed_, [&](std::span<std::byte> range) { return covers(range, address); });
}

std::optional<Location> WindowTable::find(const void* address, std::size_t bytes, int pe) const {
    Location at = window_address::location_of(address);
    if (!window_address::is_one(address)) {
        if (const Reaching found = reaching(address); found.count == 1 && found.own) {
            at = *found.own;
        } else {
            const std::scoped_lock lock(mutex_);
            const std::vector<Location> meanings = meanings_of(address, pe);
            if (meanings.size() != 1 || was_closed(address)) {
                return std::nullopt;
            }
            at = meanings.front();
        }
    }
    return has_bytes(at, bytes, pe) ? std::optional(at) : std::nullopt;
}

std::optional<Location> WindowTable::find_for_any_pe(const void* address) const {
    if (window_address::is_one(address)) {
        const Location at = window_address::location_of(address);
        return window(at.segment) != nullptr ? std::optional(at) : std::nullopt;
    }
    const Reaching found = reaching(address);
    if (found.own && found.count > 1) {
        const std::scoped_lock lock(mutex_);
        std::vector<Location> meanings;
        for_each_reaching(address, [&](Location at) { meanings.insert(meanings.begin(), at); });
        fail("addr {} could be {}. {}", address, describe(meanings), use_window_address);
    }
    return found.own;
}

std::byte* WindowTable::address_of(Location at) const {
    std::byte* const own = is_own(at) ? local(at.segment).data() + at.offset : nullptr;
    return own != nullptr && reaching(own).count == 1 ? own : window_address::of(at);
}

std::string WindowTable::describe(std::span<const Location> places) const {
    std::string text;
    for (const Location at : places) {
        const std::span<std::byte> own = local(at.segment);
        text += fmt::format("{}byte {} of the window at {} ({} bytes on this PE)", text.empty() ? "" : " or ",
                            at.offset, static_cast<void*>(own.data()), own.size());
    }
    return text;
}

std::string WindowTable::describe_byte_of(const void* address, int pe) const {
    const std::scoped_lock lock(mutex_);
    std::vector<Location> meanings = meanings_of(address, pe);
    std::erase_if(meanings, [&](Location at) { return !has_bytes(at, 1, pe); });
    return describe(meanings);
}

std::string WindowTable::explain(const void* address, std::size_t bytes, int pe) const {
    const std::scoped_lock lock(mutex_);
    std::vector<Location> meanings = meanings_of(address, pe);
    if (was_closed(address) && !meanings.empty()) {
        return fmt::format("could be in a window that has been destroyed, or {}. {}", describe(meanings),
                           use_window_address);
    }
    if (was_closed(address) || (window_address::is_one(address) && meanings.empty())) {
        return "was in a window that has been destroyed. Finish with a window before shmemx_window_destroy.";
    }
    if (meanings.size() > 1) {
        return fmt::format("on PE {} could be {}. {}", pe, describe(meanings), use_window_address);
    }
    for (auto reach = open_.rbegin(); meanings.empty() && reach != open_.rend(); ++reach) {
        const Location at{reach->segment, number_of(address) - reach->begin};
        if (reach->begin == 0 && has_bytes(at, 1, pe)) {
            return fmt::format("counts from NULL, which stands for no byte of a window. {}",
                               use_window_address);
        }
        // An overrun rarely starts far beyond the end.
        if (reach->begin != 0 && at.offset < reach->end - reach->begin + 4 * kib) {
            meanings.push_back(at);
        }
    }
    if (meanings.empty()) {
        return "";
    }
    const Location at = meanings.front();
    const void* const base = local(at.segment).data();
    const Window::Part* const part = window(at.segment)->part_of(pe);
    if (part == nullptr) {
        return fmt::format(
            "is in the window at {}, and PE {} is not in that window's team. Check pe; it is a "
            "number in the context's team, not the window's.",
            base, pe);
    }
    return fmt::format(
        "with {} bytes at offset {} runs past the end of the window at {}, which has {} bytes on "
        "PE {}. Check the count and that PE's size.",
        bytes, at.offset, base, part->size, pe);
}

} // namespace isoshmem
