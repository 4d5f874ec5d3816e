#include "fuzz/am_model.hpp"

#include "base/settings.hpp"
#include "routes/protocol.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace isoshmem::test {
namespace {

using am::Opcode;
__extension__ using Wide = __int128;

class Model {
public:
    Model(am::Bytes records, std::optional<std::size_t> bulk_size, ModelMemory& memory)
        : rest_(records), bulk_size_(bulk_size), memory_(memory) {}

    std::optional<Buffer> run() {
        for (bool first = true; !rest_.empty() && valid_; first = false) {
            apply({word()}, first);
            valid_ = valid_ && results_.size() <= max_am_batch_size;
        }
        return valid_ && !bulk_size_ ? std::optional(results_) : std::nullopt;
    }

private:
    bool need(bool holds) { return valid_ = valid_ && holds; }

    am::Bytes take(Wide size) {
        const Wide padded = (size + 7) / 8 * 8;
        if (!need(padded <= rest_.size())) {
            return {};
        }
        return std::exchange(rest_, rest_.subspan(std::size_t(padded))).first(std::size_t(size));
    }

    std::uint64_t word() {
        std::uint64_t value = 0;
        std::ranges::copy(take(sizeof value), reinterpret_cast<std::byte*>(&value));
        return value;
    }

    // A window that is not open acts as one of no bytes. Nothing may name any other unknown segment.
    ModelSegment& segment_of(Location at) {
        const ModelSegment unknown{{}, 0, is_window(at.segment), is_window(at.segment)};
        return memory_.try_emplace(index_of(at.segment), unknown).first->second;
    }

    std::span<std::byte> reach(Location at, Wide shift, Wide size, bool writes) {
        ModelSegment& segment = segment_of(at);
        const Wide start = at.offset + shift;
        return need((writes ? segment.writable : segment.readable) && start >= 0 &&
                    start + size <= segment.bytes.size())
                   ? std::span(segment.bytes).subspan(std::size_t(start), std::size_t(size))
                   : std::span<std::byte>();
    }

    void apply(am::Descriptor descriptor, bool first) {
        const Location at = descriptor.location();
        switch (const Opcode opcode = descriptor.opcode()) {
        case Opcode::immediate:
            return immediate(descriptor);
        case Opcode::put_word:
            return transfer(at, descriptor.width(), 1, 0, true);
        case Opcode::put:
        case Opcode::get:
            return transfer(at, word(), 1, 0, opcode == Opcode::put);
        case Opcode::put_strided:
        case Opcode::get_strided: {
            const std::uint64_t size = word();
            const std::uint64_t count = word();
            const auto stride = static_cast<std::int64_t>(word());
            need(size >= 1 && count >= 1 && Wide{size} <= max_am_batch_size && count <= max_am_batch_size);
            const bool puts = opcode == Opcode::put_strided;
            if (puts && descriptor.width() != 1) {
                return accumulate(descriptor, size, count, stride);
            }
            return transfer(at, size, count, stride, puts);
        }
        case Opcode::bulk_put: {
            const std::uint64_t size = word();
            need(first && std::exchange(bulk_size_, std::nullopt) == size && segment_of(at).address != 0);
            std::ranges::fill(reach(at, 0, size, true), bulk_byte);
            return;
        }
        default:
            return atomic(descriptor);
        }
    }

    void immediate(am::Descriptor word) {
        const Location at{Segment::heap, word.bits >> 32};
        const std::size_t width = word.width();
        const bool adds = word.fetches();
        const std::span<std::byte> bytes = reach(at, 0, width, true);
        if (!need(!adds || (width >= 4 && (segment_of(at).address + at.offset) % width == 0))) {
            return;
        }
        std::uint64_t value = 0;
        std::memcpy(&value, bytes.data(), adds ? width : 0);
        value += (word.bits >> 7 & 0xffffff) - (word.bits >> 7 & 0x1000000);
        std::memcpy(bytes.data(), &value, width);
    }

    void transfer(Location at, Wide size, Wide count, Wide stride, bool puts) {
        const am::Bytes payload = valid_ && puts ? take(size * count) : am::Bytes();
        for (Wide block = 0; block < count && need(results_.size() <= max_am_batch_size); ++block) {
            const std::span<std::byte> bytes = reach(at, block * stride, size, puts);
            if (puts) {
                std::ranges::copy(payload.subspan(std::size_t(block * size), bytes.size()), bytes.begin());
            } else {
                results_.insert(results_.end(), bytes.begin(), bytes.end());
            }
        }
    }

    void accumulate(am::Descriptor descriptor, Wide size, Wide count, Wide stride) {
        const std::size_t width = descriptor.width();
        const am::Bytes payload =
            need(width >= 4 && size % width == 0) && valid_ ? take(size * count) : am::Bytes();
        for (Wide block = 0; block < count && valid_; ++block) {
            const std::span<std::byte> bytes = reach(descriptor.location(), block * stride, size, true);
            for (std::size_t at = 0; at < bytes.size(); at += width) {
                const auto add = [&]<class T>(T sum) {
                    T term{};
                    std::memcpy(&sum, &bytes[at], sizeof sum);
                    std::memcpy(&term, &payload[std::size_t(block * size) + at], sizeof term);
                    sum += term;
                    segment_of(descriptor.location()).is_uncertain |= std::isnan(static_cast<double>(sum));
                    std::memcpy(&bytes[at], &sum, sizeof sum);
                };
                descriptor.fetches() ? (width == 4 ? add(0.0F) : add(0.0))
                                     : (width == 4 ? add(0U) : add(0UL));
            }
        }
    }

    void atomic(am::Descriptor descriptor) {
        const Location at = descriptor.location();
        const std::size_t width = descriptor.width();
        const int kind = int(descriptor.opcode()) - int(Opcode::first_atomic);
        const std::uint64_t operand = word();
        const std::uint64_t comparand =
            kind == int(AtomicKind::compare_swap) || kind == int(AtomicKind::min_or_max) ? word() : 0;
        const std::span<std::byte> bytes = reach(at, 0, width, true);
        if (!need(kind >= 0 && (kind != int(AtomicKind::min_or_max) || comparand < 6) && width >= 4 &&
                  (segment_of(at).address + at.offset) % width == 0)) {
            return;
        }
        if (descriptor.fetches()) {
            results_.insert(results_.end(), bytes.begin(), bytes.end());
        }
        std::uint64_t old = 0;
        std::memcpy(&old, bytes.data(), width);
        const bool matches = std::memcmp(&old, &comparand, width) == 0;
        // The arithmetic of the last two kinds is checked by the API's tests.
        const AtomicOp op{AtomicKind(kind), std::uint8_t(width), operand, comparand};
        const std::uint64_t computed = width == 8 ? updated(op, old) : updated(op, std::uint32_t(old));
        const std::array by_kind{old,           operand,       matches ? operand : old,
                                 old + operand, old & operand, old | operand,
                                 old ^ operand, computed,      computed};
        std::memcpy(bytes.data(), &by_kind.at(std::size_t(kind)), width);
    }

    am::Bytes rest_;
    std::optional<std::size_t> bulk_size_;
    ModelMemory& memory_;
    Buffer results_;
    bool valid_ = true;
};

} // namespace

std::optional<Buffer> apply_to_model(am::Bytes records, std::optional<std::size_t> bulk_size,
                                     ModelMemory& memory) {
    return Model(records, bulk_size, memory).run();
}

} // namespace isoshmem::test
