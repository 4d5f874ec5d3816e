#include "collectives/select/schedule.hpp"

#include <algorithm>
#include <bit>

namespace isoshmem {
namespace {

int wrap(int position, int size) {
    return (position % size + size) % size;
}

int power_of_two_within(int number) {
    return static_cast<int>(std::bit_floor(static_cast<unsigned>(number)));
}

// The subtree of the rank at distance d from the root covers the next `lowest set bit of d` ranks.
Schedule tree_schedule(int rank, int size, int root, bool scatters) {
    const int distance = wrap(rank - root, size);
    const auto share = [&](int first, int span) {
        return scatters ? BlockRange{wrap(first + root, size), std::min(span, size - first)}
                        : BlockRange{0, size};
    };
    const int span = distance == 0 ? 2 * power_of_two_within(size) : distance & -distance;
    Schedule schedule;
    if (distance != 0) {
        schedule.push_back({.from = wrap(rank - span, size), .received = share(distance, span)});
    }
    for (int reach = span / 2; reach > 0; reach /= 2) {
        if (distance + reach < size) {
            schedule.push_back({.to = wrap(rank + reach, size), .sent = share(distance + reach, reach)});
        }
    }
    return schedule;
}

// Before a step a rank has partial results for the `span` blocks from its own on. It hands on the far half.
Schedule reduce_scatter_schedule(int rank, int size) {
    Schedule schedule;
    for (int span = size; span > 1; span = (span + 1) / 2) {
        const int kept = (span + 1) / 2;
        const int partner = wrap(rank + kept, size);
        schedule.push_back({partner,
                            {partner, span - kept},
                            wrap(rank - kept, size),
                            {rank, span - kept},
                            Merge::combine_after});
    }
    return schedule;
}

} // namespace

Schedule short_reduce_schedule(int rank, int size) {
    // The first ranks pair up, leaving a power of two: the odd one of each pair acts for both.
    const BlockRange all{0, size};
    const int doublers = power_of_two_within(size);
    const int pairs = size - doublers;
    const bool paired = rank < 2 * pairs;
    if (paired && rank % 2 == 0) {
        return {{.to = rank + 1, .sent = all}, {.from = rank + 1, .received = all}};
    }
    Schedule schedule;
    if (paired) {
        schedule.push_back({.from = rank - 1, .received = all, .merge = Merge::combine_before});
    }
    const int position = paired ? rank / 2 : rank - pairs;
    for (int bit = 1; bit < doublers; bit *= 2) {
        const int other = position ^ bit;
        const int partner = other < pairs ? 2 * other + 1 : other + pairs;
        schedule.push_back(
            {partner, all, partner, all, other < position ? Merge::combine_before : Merge::combine_after});
    }
    if (paired) {
        schedule.push_back({.to = rank - 1, .sent = all});
    }
    return schedule;
}

// A reduce-scatter run backwards.
Schedule allgather_schedule(int rank, int size) {
    Schedule schedule = reduce_scatter_schedule(rank, size);
    std::ranges::reverse(schedule);
    for (Step& step : schedule) {
        step = {step.from, step.received, step.to, step.sent, Merge::fill};
    }
    return schedule;
}

Schedule long_reduce_schedule(int rank, int size) {
    Schedule schedule = reduce_scatter_schedule(rank, size);
    std::ranges::copy(allgather_schedule(rank, size), std::back_inserter(schedule));
    return schedule;
}

Schedule short_broadcast_schedule(int rank, int size, int root) {
    return tree_schedule(rank, size, root, false);
}

Schedule long_broadcast_schedule(int rank, int size, int root) {
    Schedule schedule = tree_schedule(rank, size, root, true);
    for (Step step : allgather_schedule(rank, size)) {
        step.to = step.to == root ? nobody : step.to;
        step.from = rank == root ? nobody : step.from;
        schedule.push_back(step);
    }
    return schedule;
}

Schedule exclusive_scan_schedule(int rank, int size) {
    const auto shift = [&](int distance, Merge merge) {
        const BlockRange all{0, size};
        return Step{rank + distance < size ? rank + distance : nobody, all,
                    rank >= distance ? rank - distance : nobody, all, merge};
    };
    // An inclusive scan, whose results then move up by one. The last rank's is not needed.
    Schedule schedule;
    for (int distance = 1; distance < size - 1; distance *= 2) {
        schedule.push_back(shift(distance, Merge::combine_before));
    }
    schedule.push_back(shift(1, Merge::replace));
    return schedule;
}

std::vector<Hop> alltoall_schedule(int rank, int size) {
    std::vector<Hop> hops;
    for (int distance = 1; distance < size; distance *= 2) {
        hops.push_back({wrap(rank + distance, size), wrap(rank - distance, size), distance});
    }
    return hops;
}

} // namespace isoshmem
