// The wire format of the am route, and its execution against a PE's segments.
//
// A request is a header and a series of records, each a whole number of 64-bit words:
//
//     immediate     one word: a put_word or an add, of a small value to the heap
//     put_word      descriptor, value
//     put           descriptor, size, payload
//     put_strided   descriptor, size, count, stride, payload
//     bulk_put      descriptor, size                  only first; the payload travels beside the records
//     get           descriptor, size
//     get_strided   descriptor, size, count, stride
//     an atomic     descriptor, operand               and the comparand of the kinds that have one
//
// put_word and the atomics cannot name the device heap.
//
// A request is for the PE that receives it, or for its whole node. Each record of the second kind also names
// a PE by its local rank, and can reach only the segments that the PEs of a node map.
//
// A reply is a header and the results of the request's records, packed in their order. It carries no address:
// the initiator remembers where results go.
#pragma once

#include "atomics/cpu/accumulate.hpp"
#include "atomics/cpu/atomic_op.hpp"
#include "base/copy.hpp"
#include "heap/segments.hpp"

#include <bit>

namespace isoshmem::am {

using Bytes = std::span<const std::byte>;

/// Every message between nodes begins with one.
struct Header {
    enum class Kind : std::uint8_t { request, reply, tagged, count };

    static constexpr std::uint8_t wants_reply = 1;
    static constexpr std::uint8_t bulk = 2;
    /// The request before it is a bulk put too, with no fence between, so their payloads may land in any
    /// order.
    static constexpr std::uint8_t overlaps = 4;
    static constexpr std::uint8_t for_node = 8;

    std::uint64_t job;      ///< a random number that only this job's PEs know
    std::uint64_t sequence; ///< counts the requests from one channel to one PE, from 1
    std::int32_t pe;        ///< the sender
    std::uint16_t channel;  ///< the initiator's
    Kind kind;
    std::uint8_t flags;
};

/// Empty if the message is too short, or not from a PE of this job.
std::optional<Header> read_header(Bytes bytes, std::uint64_t job, int n_pes);

enum class Opcode : std::uint8_t {
    put_word,
    put,
    put_strided,
    bulk_put,
    get,
    get_strided,
    immediate,
    first_atomic
};

constexpr Opcode opcode_of(AtomicKind kind) {
    return static_cast<Opcode>(int(Opcode::first_atomic) + int(kind));
}

/// The PE that a record names. In a request that is not for a node, it is all zeros.
struct Rank {
    static constexpr std::size_t limit = 2048;

    static Rank among(std::size_t pes, int rank = 0) {
        return {static_cast<std::uint16_t>(rank), static_cast<std::uint8_t>(std::bit_width(pes - 1))};
    }

    std::uint16_t number = 0;
    std::uint8_t bits = 0; ///< that its node's highest needs
};

/// Where the PEs of this PE's node have the segments that all of them map.
struct NodeSegments {
    NodeSegments() = default;

    /// Maps them.
    NodeSegments(const Segments& segments, std::span<const int> pes, bool with_statics);

    std::size_t n_pes = 0;

    /// By segment and rank, filled up with nulls to a power of two. Empty for a segment that is left out.
    std::array<std::vector<std::byte*>, index_of(Segment::control) + 1> bases;
    std::vector<std::byte*> accumulate_locks;
};

/// The first word of a record. From the low end: opcode (4 bits), log2 of the width (2), whether an atomic
/// fetches (1), segment (13), offset (44). For a node, the segment has 2 of those bits, and the rank the
/// others.
struct Descriptor {
    std::uint64_t bits;

    static Descriptor of(Opcode opcode, Location at, Rank rank, std::size_t width = 1, bool fetches = false) {
        return {static_cast<std::uint64_t>(opcode) |
                static_cast<std::uint64_t>(std::countr_zero(width)) << 4 | std::uint64_t{fetches} << 6 |
                index_of(at.segment) << 7 | std::uint64_t{rank.number} << 9 | at.offset << 20};
    }

    Opcode opcode() const { return static_cast<Opcode>(bits & 0xf); }
    AtomicKind atomic_kind() const {
        return static_cast<AtomicKind>(int(opcode()) - int(Opcode::first_atomic));
    }
    std::size_t width() const { return std::size_t{1} << (bits >> 4 & 3); }
    bool fetches() const { return (bits >> 6 & 1) != 0; }
    Location location() const { return {static_cast<Segment>(bits >> 7 & 0x1fff), bits >> 20}; }
};

/// Counters and indices are what streams mostly carry, and this halves their bytes. From the low end: opcode
/// and width as in a descriptor, whether it adds (1), the rank and a signed value (25 together), offset (32).
struct Immediate {
    std::uint64_t bits;

    static bool fits(Location at, Rank rank, std::uint64_t value) {
        const std::uint64_t bias = std::uint64_t{1} << 24 >> rank.bits;
        return at.segment == Segment::heap && at.offset <= UINT32_MAX && value + bias < 2 * bias;
    }

    static Immediate of(bool adds, Location at, Rank rank, std::size_t width, std::uint64_t value) {
        return {Descriptor::of(Opcode::immediate, {}, {}, width, adds).bits |
                static_cast<std::uint32_t>((value << rank.bits | rank.number) << 7) | at.offset << 32};
    }

    std::size_t offset() const { return bits >> 32; }
    std::uint64_t value(unsigned rank_bits) const {
        return static_cast<std::uint64_t>(static_cast<std::int32_t>(bits) >> (7 + rank_bits));
    }

    /// That of the record of two words which means the same, but for the rank.
    Descriptor expanded() const {
        const Descriptor low{bits};
        return Descriptor::of(low.fetches() ? opcode_of(AtomicKind::add) : Opcode::put_word,
                              {Segment::heap, offset()}, {}, low.width());
    }
};

/// Writes records into a buffer that the caller has found large enough.
class Encoder {
public:
    /// No record takes more than this beyond its payload.
    static constexpr std::size_t overhead = 5 * sizeof(std::uint64_t);

    Encoder() = default;
    explicit Encoder(std::span<std::byte> buffer)
        : begin_(buffer.data()), cursor_(begin_), end_(begin_ + buffer.size()) {}

    std::size_t room() const { return static_cast<std::size_t>(end_ - cursor_); }
    Bytes written() const { return {begin_, cursor_}; }

    /// Counts no more than this much of the buffer as room.
    void limit(std::size_t size) { end_ = std::max(begin_ + size, cursor_); }

    static constexpr bool is_word(std::size_t size) {
        return size == 8 || size == 4 || size == 2 || size == 1;
    }

    [[gnu::always_inline]] void put_word(Location at, const void* source, std::size_t size, Rank rank) {
        std::uint64_t word = 0;
        std::memcpy(&word, source, size);
        if (Immediate::fits(at, rank, word)) [[likely]] {
            return write(Immediate::of(false, at, rank, size, word).bits);
        }
        write(Descriptor::of(Opcode::put_word, at, rank, size).bits, word);
    }

    [[gnu::always_inline]] void put(Location at, const void* source, std::size_t size, Rank rank = {}) {
        if (is_word(size) && at.segment != Segment::device) {
            return put_word(at, source, size, rank);
        }
        write(Descriptor::of(Opcode::put, at, rank).bits, size);
        copy_bytes(payload(size), source, size);
    }

    /// An accumulate has the width of its numbers, and counts as fetching if they are real. It carries them
    /// scaled.
    void put_strided(Location at, std::ptrdiff_t stride, const std::byte* source,
                     std::ptrdiff_t source_stride, Blocks blocks, Rank rank = {}, Scale scale = {}) {
        write(Descriptor::of(Opcode::put_strided, at, rank, scale ? scale.width : 1, scale.is_real).bits,
              blocks.size, blocks.count, stride);
        const auto packed = static_cast<std::ptrdiff_t>(blocks.size);
        scale ? scale_blocks(payload(blocks.bytes()), packed, source, source_stride, blocks, scale)
              : copy_blocks(payload(blocks.bytes()), packed, source, source_stride, blocks);
    }

    void bulk_put(Location at, std::size_t size, Rank rank = {}) {
        write(Descriptor::of(Opcode::bulk_put, at, rank).bits, size);
    }

    void get(Location at, std::size_t size, Rank rank = {}) {
        write(Descriptor::of(Opcode::get, at, rank).bits, size);
    }

    void get_strided(Location at, std::ptrdiff_t stride, Blocks blocks, Rank rank = {}) {
        write(Descriptor::of(Opcode::get_strided, at, rank).bits, blocks.size, blocks.count, stride);
    }

    [[gnu::always_inline]] void atomic(Location at, const AtomicOp& op, bool fetches, Rank rank = {}) {
        if (op.kind == AtomicKind::add && !fetches && Immediate::fits(at, rank, op.operand)) [[likely]] {
            return write(Immediate::of(true, at, rank, op.width, op.operand).bits);
        }
        write(Descriptor::of(opcode_of(op.kind), at, rank, op.width, fetches).bits, op.operand);
        if (has_comparand(op.kind)) {
            write(op.comparand);
        }
    }

private:
    [[gnu::always_inline]] void write(auto... values) {
        std::byte* next = cursor_;
        for (const std::uint64_t word : {static_cast<std::uint64_t>(values)...}) {
            std::memcpy(next, &word, sizeof word);
            next += sizeof word;
        }
        cursor_ = next;
    }

    // Zeroes the last word first, so that no stale memory leaves as padding.
    std::byte* payload(std::size_t size) {
        std::byte* const start = cursor_;
        if (size != 0) {
            cursor_ += (size - 1) / sizeof(std::uint64_t) * sizeof(std::uint64_t);
            write(0);
        }
        return start;
    }

    std::byte* begin_ = nullptr;
    std::byte* cursor_ = nullptr;
    std::byte* end_ = nullptr;
};

/// What a well-formed request needs besides execution.
struct Plan {
    std::byte* bulk_target = nullptr; ///< where the separate payload goes, before the records are executed
    std::size_t result_size = 0;
    const std::byte* result_in_place = nullptr; ///< set for a lone long get, which is answered without a copy
    bool on_device = false;                     ///< that is where either of the two pointers leads
    bool needs_gpu = false;                     ///< some record is for the device heap
};

/// Checks every record against the segments, and writes nothing. Empty if any is malformed or out of range.
/// `bulk_size` is the size of the separate payload, if there is one. `node` is given if the request is for
/// that.
std::optional<Plan> inspect(Bytes records, std::optional<std::size_t> bulk_size, const Segments& segments,
                            const NodeSegments* node = nullptr);

/// A fence leaves no mark in a request, so every write follows those before it. Pairs with a wait's acquire.
inline void keep_order() {
    std::atomic_thread_fence(std::memory_order_release);
}

/// Executes records that inspect has accepted, and packs their results.
void execute(Bytes records, const Segments& segments, std::byte* results, const NodeSegments* node = nullptr);

} // namespace isoshmem::am
