#include "routes/protocol.hpp"

#include "base/settings.hpp"

#include <utility>

namespace isoshmem::am {
namespace {

constexpr std::size_t word_size = sizeof(std::uint64_t);

// Below this, a copy is cheaper than lending the segment to the fabric.
constexpr std::size_t shortest_result_in_place = 4 * kib;

constexpr unsigned bit_of(AtomicKind kind) {
    return 1U << int(opcode_of(kind));
}

constexpr unsigned short_opcodes = 1U << int(Opcode::put_word) | bit_of(AtomicKind::swap) |
                                   bit_of(AtomicKind::add) | bit_of(AtomicKind::bit_and) |
                                   bit_of(AtomicKind::bit_or) | bit_of(AtomicKind::bit_xor) |
                                   bit_of(AtomicKind::float_add);

struct Record {
    Descriptor descriptor{}; ///< without the rank
    std::size_t rank = 0;
    Blocks blocks{0, 1};
    std::ptrdiff_t stride = 0;
    const std::byte* payload = nullptr;
    std::uint64_t operand = 0;
    std::uint64_t comparand = 0;

    Opcode opcode() const { return descriptor.opcode(); }
    bool is_atomic() const { return opcode() >= Opcode::first_atomic; }
    bool is_accumulate() const { return opcode() == Opcode::put_strided && descriptor.width() != 1; }
    bool is_get() const { return opcode() == Opcode::get || opcode() == Opcode::get_strided; }
};

struct Place {
    std::size_t rank;
    std::size_t offset;
};

class Decoder {
public:
    Decoder(Bytes records, const NodeSegments* node)
        : rest_(records), rank_field_(node != nullptr ? (Rank::limit - 1) << 9 : 0),
          rank_bits_(node != nullptr ? Rank::among(node->n_pes).bits : 0) {}

    bool finished() const { return rest_.empty(); }

    /// Streams consist of records of one or two words that give no result. If the next is one, its
    /// descriptor.
    [[gnu::always_inline]] std::optional<Descriptor> peek_short() const {
        const Descriptor next{rest_.size() >= word_size ? word_at(rest_.data()) : 0};
        if (next.opcode() == Opcode::immediate) {
            return Immediate{next.bits}.expanded();
        }
        return rest_.size() >= 2 * word_size && (short_opcodes >> int(next.opcode()) & 1) != 0 &&
                       !next.fetches()
                   ? std::optional(Descriptor{next.bits & ~rank_field_})
                   : std::nullopt;
    }

    /// Takes that record and those that follow and differ from it only in rank, offset and value. It calls
    /// `visit` with its place and value, and with a guess at a later record's place.
    [[gnu::always_inline]] void take_run(const auto& visit) {
        Descriptor{word_at(rest_.data())}.opcode() == Opcode::immediate ? take_run_of<true>(visit)
                                                                        : take_run_of<false>(visit);
    }

    /// False if the record is truncated or has no meaning.
    [[gnu::always_inline]] bool next(Record& record) {
        if (!read(record.descriptor.bits)) {
            return false;
        }
        record.rank = (record.descriptor.bits & rank_field_) >> 9;
        record.descriptor.bits &= ~rank_field_;
        record.blocks.size = record.descriptor.width();
        if (record.is_atomic()) {
            const AtomicKind kind = record.descriptor.atomic_kind();
            return read(record.operand) && (!has_comparand(kind) || read(record.comparand)) &&
                   (kind != AtomicKind::min_or_max || record.comparand <= std::uint64_t(Extremum::float_max));
        }
        switch (record.opcode()) {
        case Opcode::put_word:
            return read_payload(record);
        case Opcode::put:
            return read(record.blocks.size) && read_payload(record);
        case Opcode::put_strided:
            return read_blocks(record) && read_payload(record) && record.descriptor.width() != 2 &&
                   record.blocks.size % record.descriptor.width() == 0;
        case Opcode::bulk_put:
        case Opcode::get:
            return read(record.blocks.size);
        case Opcode::get_strided:
            return read_blocks(record);
        default:
            return false;
        }
    }

private:
    template <bool immediates>
    [[gnu::always_inline]] void take_run_of(const auto& visit) {
        constexpr std::size_t size = immediates ? word_size : 2 * word_size;
        constexpr std::size_t distance = size * 24;
        const std::uint64_t rank_field = immediates ? ((1U << rank_bits_) - 1) << 7 : rank_field_;
        const std::uint64_t common_bits = immediates ? 0x7f : 0xfffff & ~rank_field;
        const unsigned rank_bits = rank_bits_;
        const auto place_at = [rank_field](const std::byte* record) __attribute__((always_inline)) {
            const std::uint64_t bits = word_at(record);
            return Place{(bits & rank_field) >> (immediates ? 7 : 9),
                         immediates ? Immediate{bits}.offset() : Descriptor{bits}.location().offset};
        };
        const std::byte* next = rest_.data();
        const std::byte* const last = next + rest_.size() - size;
        for (const std::uint64_t first = word_at(next);
             next <= last && ((word_at(next) ^ first) & common_bits) == 0; next += size) {
            visit(place_at(next),
                  immediates ? Immediate{word_at(next)}.value(rank_bits) : word_at(next + word_size),
                  place_at(std::size_t(last - next) >= distance ? next + distance : next));
        }
        rest_ = rest_.subspan(static_cast<std::size_t>(next - rest_.data()));
    }

    static std::uint64_t word_at(const std::byte* bytes) {
        std::uint64_t word = 0;
        std::memcpy(&word, bytes, word_size);
        return word;
    }

    bool read(auto& word) {
        static_assert(sizeof word == word_size);
        if (rest_.size() < word_size) {
            return false;
        }
        std::memcpy(&word, rest_.data(), word_size);
        rest_ = rest_.subspan(word_size);
        return true;
    }

    // The bounds keep size * count from overflowing, and a record from being endless.
    bool read_blocks(Record& record) {
        Blocks& blocks = record.blocks;
        return read(blocks.size) && read(blocks.count) && read(record.stride) &&
               blocks.size - 1 < max_am_batch_size && blocks.count - 1 < max_am_batch_size;
    }

    bool read_payload(Record& record) {
        const std::size_t size = record.blocks.bytes();
        if (size > round_down(rest_.size(), word_size)) {
            return false;
        }
        record.payload = rest_.data();
        rest_ = rest_.subspan(round_up(size, word_size));
        return true;
    }

    Bytes rest_;
    std::uint64_t rank_field_; ///< of a descriptor
    unsigned rank_bits_;
};

// By its address, since a window may start anywhere.
bool suits_atomic(std::uintptr_t address, std::size_t width) {
    return width >= sizeof(std::uint32_t) && (address & (width - 1)) == 0;
}

// A segment has the same size and alignment on all PEs of a node, so this PE's stands for theirs.
bool has_rank(const NodeSegments* node, Segment segment, std::size_t rank) {
    return node == nullptr || (rank < node->n_pes && !node->bases.at(index_of(segment)).empty());
}

std::byte* target_of(const Record& record, const Segments& segments, const NodeSegments* node) {
    const Location at = record.descriptor.location();
    return node != nullptr ? node->bases[index_of(at.segment)][record.rank] + at.offset : segments.own(at);
}

[[gnu::always_inline]] inline bool in_range(const Record& record, const Segments& segments) {
    const Location at = record.descriptor.location();
    const bool on_device = at.segment == Segment::device;
    const bool is_exit_notice = at.segment == exit_notice_location.segment &&
                                at.offset == exit_notice_location.offset &&
                                record.blocks.size == exit_notice_size && record.blocks.count == 1;
    if (on_device ? record.is_atomic() || record.is_accumulate() || record.opcode() == Opcode::put_word
                  : !(record.is_get() ? segments.is_readable(at.segment)
                                      : segments.is_writable(at.segment) || is_exit_notice)) {
        return false;
    }
    if (record.is_atomic() &&
        !suits_atomic(reinterpret_cast<std::uintptr_t>(segments.local(at.segment).data()) + at.offset,
                      record.blocks.size)) {
        return false;
    }
    const std::size_t size = (on_device ? segments.device_heap() : segments.local(at.segment)).size();
    if (on_device && (size == 0 || record.blocks.size == 0)) {
        return false;
    }
    const std::optional<Extent> extent = extent_of(record.blocks, record.stride);
    return extent && extent->before <= at.offset && extent->size <= size &&
           at.offset - extent->before <= size - extent->size;
}

bool take_run_in_range(Decoder& decoder, Descriptor first, const Segments& segments,
                       const NodeSegments* node) {
    const Segment segment = first.location().segment;
    const std::span<std::byte> bytes = segments.local(segment);
    const auto base = reinterpret_cast<std::uintptr_t>(bytes.data());
    std::uint64_t highest = 0;
    std::uintptr_t address_bits = 0;
    std::size_t highest_rank = 0;
    decoder.take_run([&](Place place, std::uint64_t, Place) {
        highest = std::max(highest, place.offset);
        highest_rank = std::max(highest_rank, place.rank);
        address_bits |= base + place.offset;
    });
    return has_rank(node, segment, highest_rank) && segments.is_writable(segment) &&
           highest + first.width() <= bytes.size() &&
           (first.opcode() == Opcode::put_word || suits_atomic(address_bits, first.width()));
}

[[gnu::flatten]] void execute_run(Decoder& decoder, Descriptor first, const Segments& segments,
                                  const NodeSegments* node) {
    const Segment segment = first.location().segment;
    std::byte* const own = segments.local(segment).data();
    const std::span<std::byte* const> bases =
        node != nullptr ? std::span(node->bases[index_of(segment)]) : std::span(&own, 1);
    const auto for_each_word = [&](const auto& write) {
        decoder.take_run([=](Place place, std::uint64_t value, Place later) {
            // It overlaps the cache misses of random updates, and a wrong guess does no harm.
            __builtin_prefetch(
                reinterpret_cast<const void*>(
                    reinterpret_cast<std::uintptr_t>(bases[later.rank & (bases.size() - 1)]) + later.offset),
                1);
            keep_order();
            write(bases[place.rank] + place.offset, value);
        });
    };
    const auto width = static_cast<std::uint8_t>(first.width());
    const auto update_by = [&](AtomicKind kind, std::uint8_t bytes) {
        for_each_word([=](std::byte* target, std::uint64_t value) {
            apply_atomic({kind, bytes, value}, target, nullptr);
        });
    };
    if (first.opcode() == Opcode::put_word) {
        for_each_word([=](std::byte* target, std::uint64_t value) { copy_bytes(target, &value, width); });
    } else if (first.atomic_kind() == AtomicKind::add && width == word_size) {
        update_by(AtomicKind::add, word_size); // with constants, the loop is one instruction and its address
    } else {
        update_by(first.atomic_kind(), width);
    }
}

void execute_long(const Record& record, const Segments& segments, const NodeSegments* node,
                  std::byte*& results) {
    std::byte* const target = target_of(record, segments, node);
    const Location at = record.descriptor.location();
    const auto copy = [&](auto... arguments) {
        at.segment == Segment::device ? segments.device()->copier->copy(arguments...)
                                      : copy_blocks(arguments...);
    };
    const Blocks blocks = record.blocks;
    const auto packed = static_cast<std::ptrdiff_t>(blocks.size);
    keep_order();
    if (record.is_atomic()) {
        const AtomicOp op{record.descriptor.atomic_kind(), static_cast<std::uint8_t>(blocks.size),
                          record.operand, record.comparand};
        apply_atomic(op, target,
                     record.descriptor.fetches() ? std::exchange(results, results + blocks.size) : nullptr);
    } else if (record.is_accumulate()) {
        std::byte* const lock =
            node != nullptr ? node->accumulate_locks[record.rank] : segments.local(accumulate_lock_location);
        accumulate_blocks(
            target, record.stride, record.payload, packed, blocks,
            Scale::one(static_cast<std::uint8_t>(record.descriptor.width()), record.descriptor.fetches()),
            *reinterpret_cast<SpinLock*>(lock));
    } else if (record.is_get()) {
        copy(std::exchange(results, results + blocks.bytes()), packed, target, record.stride, blocks);
    } else if (record.opcode() != Opcode::bulk_put) {
        copy(target, record.stride, record.payload, packed, blocks);
    }
}

} // namespace

NodeSegments::NodeSegments(const Segments& segments, std::span<const int> pes, bool with_statics)
    : n_pes(std::min(pes.size(), Rank::limit)) {
    std::ranges::transform(pes.first(n_pes), std::back_inserter(accumulate_locks),
                           [&](int pe) { return segments.mapped(accumulate_lock_location, pe); });
    for (const Segment segment : {Segment::heap, Segment::statics, Segment::local}) {
        if (segment != Segment::statics || with_statics) {
            std::vector<std::byte*>& of_segment = bases.at(index_of(segment));
            of_segment.resize(std::bit_ceil(n_pes));
            std::ranges::transform(pes.first(n_pes), of_segment.begin(),
                                   [&](int pe) { return segments.mapped({segment, 0}, pe); });
        }
    }
}

std::optional<Header> read_header(Bytes bytes, std::uint64_t job, int n_pes) {
    Header header{};
    if (bytes.size() < sizeof header) {
        return std::nullopt;
    }
    std::memcpy(&header, bytes.data(), sizeof header);
    return header.job == job && header.pe >= 0 && header.pe < n_pes && header.kind < Header::Kind::count
               ? std::optional(header)
               : std::nullopt;
}

std::optional<Plan> inspect(Bytes records, std::optional<std::size_t> bulk_size, const Segments& segments,
                            const NodeSegments* node) {
    Plan plan;
    bool first = true;
    for (Decoder decoder(records, node); !decoder.finished(); first = false) {
        if (const std::optional<Descriptor> run = decoder.peek_short()) {
            if (!take_run_in_range(decoder, *run, segments, node)) {
                return std::nullopt;
            }
            continue;
        }
        Record record;
        if (!decoder.next(record) || !in_range(record, segments) ||
            !has_rank(node, record.descriptor.location().segment, record.rank)) {
            return std::nullopt;
        }
        const Location at = record.descriptor.location();
        std::byte* const target = target_of(record, segments, node);
        plan.on_device = first ? at.segment == Segment::device : plan.on_device;
        plan.needs_gpu = plan.needs_gpu || at.segment == Segment::device;
        if (record.opcode() == Opcode::bulk_put) {
            if (!first || bulk_size != record.blocks.size) {
                return std::nullopt;
            }
            plan.bulk_target = target;
        } else if (record.is_get() || (record.is_atomic() && record.descriptor.fetches())) {
            plan.result_size += record.blocks.bytes();
            if (first && decoder.finished() && record.opcode() == Opcode::get &&
                plan.result_size >= shortest_result_in_place) {
                plan.result_in_place = target;
            } else if (plan.result_size > max_am_batch_size) {
                return std::nullopt;
            }
        }
    }
    return bulk_size.has_value() == (plan.bulk_target != nullptr) ? std::optional(plan) : std::nullopt;
}

void execute(Bytes records, const Segments& segments, std::byte* results, const NodeSegments* node) {
    for (Decoder decoder(records, node); !decoder.finished();) {
        if (const std::optional<Descriptor> run = decoder.peek_short()) {
            execute_run(decoder, *run, segments, node);
        } else if (Record record; decoder.next(record)) {
            execute_long(record, segments, node, results);
        }
    }
}

} // namespace isoshmem::am
