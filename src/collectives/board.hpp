// How the members of a group on one node meet: each posts on a board in its own control segment, and reads
// the others'. A post's flag and the start of its payload share a cache line, so a round costs one transfer a
// peer.
#pragma once

#include "base/bytes.hpp"
#include "context/waiting.hpp"
#include "heap/segments.hpp"
#include "transport/mailbox.hpp"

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
        check
    };

    Kind kind : 8;
    std::size_t bytes : 56 = 0;

    static Signature of(Kind kind, std::size_t bytes) { return {kind, bytes & ((std::size_t{1} << 56) - 1)}; }

    bool operator==(const Signature&) const = default;
    std::string describe() const;
};

struct alignas(cache_line) Post {
    static constexpr std::size_t capacity = kib - 16;

    std::uint64_t round;
    Signature signature;
    std::array<std::byte, capacity> payload;
};

/// A PE cannot start round k + 2 until all have posted in round k + 1, and so have finished reading round k.
using Board = std::array<Post, 2>;

/// The control segment. Pages are committed as they are used.
struct ControlSegment {
    static constexpr std::size_t max_boards = 32768;

    /// Lets node-mates find a group's board, so that each PE can choose its own slot and no agreement is
    /// needed.
    struct Entry {
        std::uint64_t key;        ///< 0 while the board is free
        std::uint64_t last_round; ///< of the board's earlier groups; rounds never start again
    };

    PeStatus status;
    BlockedStatus blocked;
    alignas(Mailbox::offset) Mailbox mailbox;
    alignas(cache_line) std::uint64_t entries_used;
    std::array<Entry, max_boards> directory;
    std::array<Board, max_boards> boards;
};

static_assert(offsetof(ControlSegment, mailbox) == Mailbox::offset);

/// A board and the number of the round before its group's first.
struct BoardView {
    Board* board;
    std::uint64_t base;

    Post& post(std::uint64_t round) const { return (*board)[(base + round) % 2]; }
};

class BoardDirectory {
public:
    BoardDirectory(const Segments& segments, Waiting& waiting) : segments_(segments), waiting_(waiting) {}

    struct Release {
        BoardDirectory* directory;
        void operator()(ControlSegment::Entry* entry) const;
    };

    using Claim = std::unique_ptr<ControlSegment::Entry, Release>;

    /// Empty if all boards are taken. `key` is not 0, and no other live group has it.
    Claim claim(std::uint64_t key);

    /// Waits until the PE has claimed a board for this key.
    BoardView find(int pe, std::uint64_t key) const;

private:
    ControlSegment& own() const {
        return *reinterpret_cast<ControlSegment*>(segments_.local(Segment::control).data());
    }

    const Segments& segments_;
    Waiting& waiting_;
    std::mutex mutex_;
};

} // namespace isoshmem
