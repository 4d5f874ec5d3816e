// The part of a collective that is between nodes.
//
// It runs in lanes. Each node group gives a lane to one of its members, so that all of a node's PEs can send
// at once. Lane 0 is the leaders'. A member that has several lanes takes them in order.
#pragma once

#include "collectives/group.hpp"
#include "collectives/reduction.hpp"
#include "collectives/select/schedule.hpp"
#include "routes/network/tagged_message.hpp"

#include <functional>

namespace isoshmem {

/// Up to `capacity` messages that are under way at once. Members are named by rank.
template <std::size_t capacity>
class Messages {
public:
    explicit Messages(Group& group) : group_(group), tagged_(group.context().routes().network->tagged()) {}

    void send(int rank, std::span<const std::byte> data) {
        tagged_.send(messages_.at(count_++), group_.key(), group_.members().pe(rank), data);
    }

    void receive(int rank, std::span<std::byte> buffer) {
        tagged_.receive(messages_.at(count_++), group_.key(), group_.members().pe(rank), buffer);
    }

    auto all_done() {
        return until([this] {
            for (; done_ < count_ && messages_[done_].done(); ++done_) {
                if (const std::optional<int> pe = messages_[done_].wrong_size_from()) {
                    group_.report_disagreement(*pe, std::nullopt);
                }
            }
            return done_ == count_;
        });
    }

private:
    Group& group_;
    TagMatcher& tagged_;
    std::array<TaggedMessage, capacity> messages_;
    std::size_t count_ = 0;
    std::size_t done_ = 0;
};

/// Where each block starts, in bytes; it is also asked for the end of the last.
using BlockOffsets = std::function<std::size_t(int block)>;

/// Where part `index` of `count` things starts, when they are cut into `parts` nearly equal parts.
constexpr std::size_t part_start(std::size_t count, int parts, int index) {
    const auto n = static_cast<std::size_t>(parts);
    const auto i = static_cast<std::size_t>(index);
    return count / n * i + std::min(i, count % n);
}

/// Cuts `count` elements into one block for each node group.
BlockOffsets even_blocks(const Group& group, std::size_t count, std::size_t element_size);

/// How many lanes it pays to use when each node has this much to send.
inline int lanes_for(const Group& group, std::size_t bytes) {
    constexpr std::size_t shortest_lane = 4 * kib;
    return static_cast<int>(std::clamp(bytes / shortest_lane, std::size_t{1},
                                       static_cast<std::size_t>(group.largest_node_group())));
}

struct ByteRange {
    std::size_t offset;
    std::size_t size;
};

/// A range of blocks that wraps around is two ranges of bytes, and travels as two messages.
struct ByteRanges {
    /// None if the partner is nobody.
    ByteRanges(int partner, BlockRange blocks, int n_blocks, const BlockOffsets& offsets);

    const ByteRange* begin() const { return ranges.data(); }
    const ByteRange* end() const { return ranges.data() + count; }

    std::array<ByteRange, 2> ranges{};
    std::size_t count = 0;
};

/// What a schedule works on.
struct ScheduleData {
    std::byte* data;
    BlockOffsets offsets;
    Reduction reduction{}; ///< needed if the schedule combines, and there is data
    const std::byte* origin =
        nullptr; ///< where the operand starts out, if not in `data`; the first step must combine
};

/// Runs a schedule among the node groups.
Task run_schedule(Group& group, int lane, Schedule schedule, ScheduleData work);

// Only leaders call these two.
Task leaders_barrier(Group& group);

/// For the end of a collective whose first PEs need not wait for its last.
Task limit_lead(Group& group);

} // namespace isoshmem
