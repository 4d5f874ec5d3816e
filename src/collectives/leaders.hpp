// Runs schedules among the leaders of a group's node groups. Only leaders call these.
#pragma once

#include "collectives/group.hpp"
#include "collectives/reduction.hpp"
#include "collectives/schedule.hpp"

#include <functional>

namespace isoshmem {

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

/// `reduction` is needed if the schedule combines, and there is data. With `origin`, the operand starts out
/// there instead of in `data`; the schedule's first step must then combine.
void run_schedule(Group& group, const Schedule& schedule, std::byte* data, const BlockOffsets& offsets,
                  const Reduction* reduction = nullptr, const std::byte* origin = nullptr);

/// The same for a schedule that only fills, on symmetric memory that messages cannot carry. Each leader gets
/// its blocks from `place_on(node group)` when that node group's leader has them. Nobody reads this PE's
/// after it returns.
void run_schedule_by_gets(Group& group, const Schedule& schedule,
                          const std::function<Location(int node_group)>& place_on,
                          const BlockOffsets& offsets);

/// Sends to one node group's leader while receiving from another's.
void swap_with_leaders(Group& group, int to, std::span<const std::byte> sent, int from,
                       std::span<std::byte> received);

void leaders_barrier(Group& group);

/// Call this in a collective whose first PEs need not wait for its last.
void limit_lead(Group& group);

} // namespace isoshmem
