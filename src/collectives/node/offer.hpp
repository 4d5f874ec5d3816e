// How a member lets its local peers read its source, in the collectives whose blocks they copy as they are.
#pragma once

#include "collectives/messages.hpp"

namespace isoshmem {

/// The start of a post. Short data follows it there.
struct Offer {
    /// If a member declines, all take another way.
    enum class Kind : std::uint16_t { enclosed, in_place, staged, declined };

    static constexpr std::size_t capacity = Post::capacity - 24;

    Kind kind;
    Segment segment;
    std::uint32_t step; ///< unless it is in place, the most of each block that a round carries
    std::size_t offset;
    std::size_t longest; ///< of the blocks

    static Offer of(const Group& group, int peer) {
        Offer offer{};
        std::memcpy(&offer, group.posted_by(peer), sizeof offer);
        return offer;
    }

    const std::byte* data(const Group& group, int peer) const {
        return kind == Kind::enclosed
                   ? group.posted_by(peer) + sizeof(Offer)
                   : group.context().segments().mapped({segment, offset}, group.local_pe(peer));
    }

    std::size_t rounds() const { return kind == Kind::staged ? (longest + step - 1) / step : 1; }

    /// The part of a block of this size that the round carries.
    ByteRange part(std::size_t round, std::size_t size) const {
        if (kind != Kind::staged) {
            return {0, round == 0 ? size : 0};
        }
        const std::size_t start = std::min(round * step, size);
        return {start, std::min<std::size_t>(step, size - start)};
    }
};

static_assert(sizeof(Offer) + Offer::capacity == Post::capacity);

/// This PE's offers in the rounds of one collective.
class Offerer {
public:
    /// The source has `blocks`, each a whole number of units and at most `longest` bytes.
    Offerer(Group& group, std::span<const std::byte> source, std::size_t blocks, std::size_t longest,
            std::size_t unit, bool declines = false)
        : group_(group), source_(source.data()),
          offer_{declines ? Offer::Kind::declined : Offer::Kind::enclosed,
                 {},
                 static_cast<std::uint32_t>(
                     std::min(longest, std::max(round_down(piece_size / blocks, unit), unit))),
                 0,
                 longest},
          staging_(group.resources().staging, blocks * offer_.step, 2) {
        if (blocks * longest > Offer::capacity && !declines) {
            const std::optional<Location> place =
                group.resources().staging.shared_place(source.data(), source.size());
            offer_.kind = place ? Offer::Kind::in_place : Offer::Kind::staged;
            offer_.segment = place ? place->segment : Segment::control;
            offer_.offset = place ? place->offset : 0;
        }
    }

    const Offer& offer() const { return offer_; }
    std::size_t round() const { return round_; }

    /// This PE's own comes from here, since a peer may have taken the cache line of its post.
    Offer offer_of(int peer) const { return peer == group_.local_rank() ? offer_ : Offer::of(group_, peer); }

    /// Writes the offer into the next post. Gives where to pack the round's parts, `step` apart, or null.
    std::byte* prepare() {
        std::byte* const post = group_.next_payload();
        std::byte* packed = offer_.kind == Offer::Kind::enclosed ? post + sizeof offer_ : nullptr;
        if (offer_.kind == Offer::Kind::staged) {
            offer_.offset = staging_.place(round_).offset;
            packed = staging_.data(round_);
        }
        std::memcpy(post, &offer_, sizeof offer_);
        return packed;
    }

    /// Once the local peers have posted, calls `read(*this)` unless one has declined. True if another round
    /// follows.
    bool finish_round(const auto& read) {
        for (int peer = 0; peer < group_.local_size(); ++peer) {
            if (const Offer theirs = offer_of(peer); theirs.kind != Offer::Kind::enclosed) {
                rounds_ = std::max(rounds_, theirs.rounds());
                worst_ = std::max(worst_, theirs.kind);
            }
        }
        if (!is_declined()) {
            read(*this);
        }
        return !is_declined() && ++round_ < rounds_;
    }

    bool is_declined() const { return worst_ == Offer::Kind::declined; }

    /// Whether some buffer is in use beyond its round.
    bool needs_last_sync() const { return worst_ != Offer::Kind::enclosed && !is_declined(); }

    // For sources of one block: the part of a local peer's that this round carries, and where that is.
    ByteRange part_of(int peer) const { return offer_of(peer).part(round_, offer_of(peer).longest); }
    const std::byte* data_of(int peer) const {
        return peer == group_.local_rank() ? source_ + part_of(peer).offset
                                           : Offer::of(group_, peer).data(group_, peer);
    }

    /// Copies that part to its place in a buffer for the whole block.
    void copy_part(int peer, std::byte* block) const {
        const ByteRange part = part_of(peer);
        copy_bytes(block + part.offset, data_of(peer), part.size);
    }

    /// As prepare, but it also packs the one block.
    void prepare_block() {
        if (std::byte* const packed = prepare()) {
            const ByteRange part = offer_.part(round_, offer_.longest);
            copy_short(packed, source_ + part.offset, part.size);
        }
    }

private:
    Group& group_;
    const std::byte* source_;
    Offer offer_;
    StagingBuffers staging_;
    std::size_t round_ = 0;
    std::size_t rounds_ = 1;
    Offer::Kind worst_ = Offer::Kind::enclosed;
};

} // namespace isoshmem
