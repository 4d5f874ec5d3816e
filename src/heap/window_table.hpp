// The windows that are open on this PE. A window has the same segment number on all its members.
//
// A window *reaches* from the start of this PE's part as far as the longest member's part would go. Parts
// never overlap, but a reach may run into other windows. An address that could then mean two things finds
// neither.
//
// Threads may open and close some windows while they and the agent use others. Finding an address takes no
// lock if it is a window address, or is in this PE's part and in no other window's reach.
#pragma once

#include "heap/window_address.hpp"
#include "job/pe_range.hpp"

#include <array>
#include <atomic>
#include <bitset>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace isoshmem {

/// What each member has put into a window.
struct Window {
    struct Part {
        std::uintptr_t base;
        std::size_t size;
    };

    PeRange members;
    bool keyless;                  ///< some part is not registered, so no NIC is used for any
    std::vector<Part> parts;       ///< by rank
    std::vector<std::byte> keys{}; ///< the members' packed keys by rank, padded to one size

    /// Null for a PE that is not a member.
    const Part* part_of(int pe) const {
        const int rank = members.rank_of(pe);
        return rank >= 0 ? &parts[static_cast<std::size_t>(rank)] : nullptr;
    }

    const std::byte* key_of(int pe) const {
        return keys.data() + keys.size() / parts.size() * static_cast<std::size_t>(members.rank_of(pe));
    }
};

class WindowTable {
public:
    static constexpr std::size_t capacity = 4096;

    using Slots = std::bitset<capacity>;

    static Segment segment_of(std::size_t slot) {
        return static_cast<Segment>(index_of(Segment::first_window) + slot);
    }

    /// A null pointer is the start of nothing.
    static std::span<std::byte> reach_of(std::span<std::byte> own, std::size_t longest) {
        return {own.data(), own.data() != nullptr ? longest : 0};
    }

    Slots free_slots() const;

    enum class Claim { granted, slot_taken, overlaps };

    /// From here on, requests for the segment are served.
    Claim claim(Segment segment, std::span<std::byte> bytes);

    /// From here on, addresses lead to it too.
    void open(Segment segment, Window window);

    /// Undoes claim, and open if that came after it.
    void close(Segment segment);

    /// A library's variable can be a window although the linker has moved it into the executable's static
    /// data. From the first such window on, addresses there are looked up here first.
    void allow_in_statics() { in_statics_.store(true, std::memory_order_relaxed); }
    bool may_lie_in_statics() const { return in_statics_.load(std::memory_order_relaxed); }

    bool reaches(const void* address) const { return reaching(address).count != 0; }
    std::optional<Location> find_in_own_part(const void* address) const { return reaching(address).own; }

    /// Empty for any number that is not claimed, however large.
    std::span<std::byte> local(Segment segment) const {
        if (slot_of(segment) >= capacity) {
            return {};
        }
        const Slot& slot = slots_[slot_of(segment)];
        const std::size_t size = slot.size.load(std::memory_order_acquire); // pairs with the release in claim
        return {slot.base.load(std::memory_order_relaxed), size};
    }

    /// Null unless it is open.
    const Window* window(Segment segment) const {
        return slot_of(segment) < capacity ? slots_[slot_of(segment)].window.get() : nullptr;
    }

    /// Where `bytes` at this address lie in pe's part of a window, if they all do. They may lie past the end
    /// of this PE's own part, provided that no other window can be meant.
    std::optional<Location> find(const void* address, std::size_t bytes, int pe) const;

    /// The place of a window address, or of one in this PE's part. An Error if another window reaches it too.
    std::optional<Location> find_for_any_pe(const void* address) const;

    /// An address that means this place only: that of this PE's own byte if it does, or else the window
    /// address.
    std::byte* address_of(Location at) const;

    /// Names the byte of pe's that the address stands for in any window. Empty if there is none.
    std::string describe_byte_of(const void* address, int pe) const;

    /// Why find has failed, with the remedy. Empty if the address has nothing to do with a window.
    std::string explain(const void* address, std::size_t bytes, int pe) const;

private:
    /// Enough to explain a stale pointer, and no burden on a program that makes windows in a loop.
    static constexpr std::size_t most_closed_remembered = 64;

    struct Slot {
        std::atomic<std::byte*> base = nullptr;
        std::atomic<std::size_t> size = 0;
        std::unique_ptr<Window> window;
    };

    struct Reach {
        Segment segment;
        std::uintptr_t begin;
        std::uintptr_t end;
    };

    struct IndexEntry {
        std::atomic<Segment> segment;
        std::atomic<std::uintptr_t> begin;
        std::atomic<std::uintptr_t> end;
        std::atomic<std::uintptr_t> furthest_end; ///< of this entry and all before it
    };

    /// The windows that reach an address.
    struct Reaching {
        int count = 0;
        std::optional<Location> own; ///< in the one whose part on this PE has it
    };

    static std::size_t slot_of(Segment segment) {
        return index_of(segment) - index_of(Segment::first_window);
    }

    bool is_own(Location at) const { return at.offset < local(at.segment).size(); }
    bool has_bytes(Location at, std::size_t bytes, int pe) const;
    void for_each_reaching(const void* address, const auto& visit) const;
    Reaching reaching(const void* address) const;
    std::vector<Location> meanings_of(const void* address, int pe) const;
    std::string describe(std::span<const Location> places) const;
    bool was_closed(const void* address) const;
    void write_index();

    std::atomic<bool> in_statics_ = false;
    mutable std::mutex mutex_;
    Slots claimed_;
    std::vector<Reach> open_; ///< by address
    std::deque<std::span<std::byte>> closed_;
    std::array<Slot, capacity> slots_;

    // A copy of open_ under a sequence lock. The version is odd during a change.
    std::atomic<std::uint64_t> version_ = 0;
    std::atomic<std::size_t> index_size_ = 0;
    std::array<IndexEntry, capacity> index_{};
};

} // namespace isoshmem
