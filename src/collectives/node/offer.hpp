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
        const std::size_t each = kind == Kind::staged ? step : size;
        const std::size_t start = std::min(round * each, size);
        return {start, std::min(each, size - start)};
    }
};

static_assert(sizeof(Offer) + Offer::capacity == Post::capacity);

/// This PE's offers in the rounds of one collective.
class Offerer {
public:
    /// There are `blocks`, each a whole number of units and at most `longest` bytes. `in_place` is where the
    /// local peers find their source, if they can.
    Offerer(Group& group, std::optional<Location> in_place, std::size_t blocks, std::size_t longest,
            std::size_t unit)
        : group_(group), offer_{blocks * longest <= Offer::capacity ? Offer::Kind::enclosed
                                : in_place                          ? Offer::Kind::in_place
                                                                    : Offer::Kind::staged,
                                in_place.value_or(Location{}).segment,
                                static_cast<std::uint32_t>(
                                    std::min(longest, std::max(round_down(piece_size / blocks, unit), unit))),
                                in_place.value_or(Location{}).offset, longest},
          staging_(group.resources().staging, blocks * offer_.step, 2) {}

    const Offer& offer() const { return offer_; }

    /// This PE's own comes from here, since a peer may have taken the cache line of its post.
    Offer offer_of(int peer) const { return peer == group_.local_rank() ? offer_ : Offer::of(group_, peer); }

    /// Writes the offer into the next post. Gives where to pack the round's parts, `step` apart, or null.
    std::byte* prepare(std::size_t round) {
        std::byte* packed =
            offer_.kind == Offer::Kind::enclosed ? group_.next_payload() + sizeof offer_ : nullptr;
        if (offer_.kind == Offer::Kind::staged) {
            offer_.segment = Segment::control;
            offer_.offset = staging_.place(round).offset;
            packed = staging_.data(round);
        }
        std::memcpy(group_.next_payload(), &offer_, sizeof offer_);
        return packed;
    }

    /// Looks at the local peers' offers of the first round. Afterwards `rounds` is how many they need, and
    /// `needs_last_sync` whether some buffer is in use beyond its round.
    void survey() {
        for (int peer = 0; peer < group_.local_size(); ++peer) {
            const Offer theirs = offer_of(peer);
            rounds = std::max(rounds, theirs.rounds());
            needs_last_sync = needs_last_sync || theirs.kind != Offer::Kind::enclosed;
        }
    }

    std::size_t rounds = 1;
    bool needs_last_sync = false;

private:
    Group& group_;
    Offer offer_;
    StagingBuffers staging_;
};

} // namespace isoshmem
