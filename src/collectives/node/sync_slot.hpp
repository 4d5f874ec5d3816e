// The members of a group on one node synchronise through flags in shared memory. Each posts in a sync slot in
// its own control segment, and reads those of the others. A post's flag and the start of its payload share a
// cache line, so a round costs one transfer for each peer.
#pragma once

#include "collectives/select/table.hpp"
#include "heap/node_memory.hpp"
#include "progress/progress.hpp"
#include "routes/shm/mailbox.hpp"

#include <memory>

namespace isoshmem {

/// Says which collective a post belongs to, so that PEs which are in different ones stop instead of mixing
/// data.
struct Signature {
    enum class Kind : std::uint8_t {
        barrier,
        allocation,
        split,
        destroy,
        finalize,
        broadcast,
        collect,
        alltoall,
        reduce,
        scan,
        window,
        device_heap,
        device_broadcast,
        device_alltoall,
        device_collect,
        reduce_scatter, ///< its bytes are a hash of the counts
        check
    };

    Kind kind : 8;
    std::size_t bytes : 56 = 0;

    static Signature of(Kind kind, std::size_t bytes) { return {kind, bytes & ((std::size_t{1} << 56) - 1)}; }

    /// Whether, between nodes, some members can be through while others still have long to go.
    bool lets_members_leave_early() const {
        return kind == Kind::broadcast || kind == Kind::device_broadcast || kind == Kind::scan ||
               kind == Kind::alltoall || kind == Kind::reduce_scatter;
    }

    bool operator==(const Signature&) const = default;
    std::string describe() const;
};

struct alignas(cache_line) Post {
    static constexpr std::size_t capacity = post_capacity;

    std::uint64_t round;
    Signature signature;
    std::array<std::byte, capacity> payload;
};

/// A PE cannot start round k + 2 until all have posted in round k + 1, and so have finished reading round k.
using SyncSlot = std::array<Post, 2>;

/// Where a PE lays out its profile for PE 0, a piece at a time. It is here since the heap may be full, and
/// still belongs to the program at exit.
struct GatherBuffer {
    std::size_t size; ///< of what is in `piece`
    std::array<std::byte, 256 * kib> piece;
};

/// The control segment. Pages are committed as they are used.
struct ControlSegment {
    static constexpr std::size_t max_slots = 32768;

    /// Lets local peers find a group's sync slot, so that each PE can choose its own slot and no agreement is
    /// needed.
    struct Entry {
        std::uint64_t key;        ///< 0 while the sync slot is free
        std::uint64_t last_round; ///< of the sync slot's earlier groups; rounds never start again
    };

    std::array<std::byte, Mailbox::offset> wait_status;
    Mailbox mailbox;
    GatherBuffer gather_buffer;
    alignas(cache_line) std::uint64_t entries_used;
    std::array<Entry, max_slots> directory;

    // These come last, since the file behind them grows with their use.
    std::array<SyncSlot, max_slots> sync_slots;
    std::array<std::byte, 64 * mib> staging;
};

static_assert(offsetof(ControlSegment, mailbox) == Mailbox::offset);

/// A sync slot and the number of the round before its group's first.
struct SyncSlotView {
    SyncSlot* sync_slot;
    std::uint64_t base;

    Post& post(std::uint64_t round) const { return (*sync_slot)[(base + round) % 2]; }
};

class SyncSlotTable {
public:
    SyncSlotTable(NodeMemory& memory, Progress& progress)
        : segments_(memory.segments()), file_(memory.file_of(Segment::control)), progress_(progress) {}

    struct Release {
        SyncSlotTable* directory;
        void operator()(ControlSegment::Entry* entry) const;
    };

    using Claim = std::unique_ptr<ControlSegment::Entry, Release>;

    /// Empty if all sync slots are taken. `key` is not 0, and no other live group has it.
    Claim claim(std::uint64_t key);

    /// Waits until the PE has claimed a sync slot for the same key.
    SyncSlotView find(int pe, const Claim& own_slot) const;

private:
    ControlSegment& own() const {
        return *reinterpret_cast<ControlSegment*>(segments_.local(Segment::control).data());
    }

    const Segments& segments_;
    SegmentFile& file_;
    Progress& progress_;
    std::mutex mutex_;
    std::vector<std::size_t> released_;
};

} // namespace isoshmem
