#include "collectives/messages.hpp"

#include "base/scratch.hpp"

namespace isoshmem {
namespace {

void merge(Merge how, std::byte* result, const std::byte* ours, const std::byte* theirs, std::size_t size,
           const Reduction& reduction) {
    if (how == Merge::replace) {
        std::copy_n(theirs, size, result);
    } else if (how != Merge::fill && size != 0) {
        const bool before = how == Merge::combine_before;
        reduction.combine(result, before ? theirs : ours, before ? ours : theirs,
                          size / reduction.element_size);
    }
}

void copy_untouched_blocks(const Step& step, int n_blocks, const ScheduleData& work) {
    for (int block = 0; block < n_blocks; ++block) {
        if (!step.sent.covers(block, n_blocks) && !step.received.covers(block, n_blocks)) {
            std::copy(work.origin + work.offsets(block), work.origin + work.offsets(block + 1),
                      work.data + work.offsets(block));
        }
    }
}

} // namespace

BlockOffsets even_blocks(const Group& group, std::size_t count, std::size_t element_size) {
    // Small enough for std::function to hold without allocating.
    return [count, parts = group.n_node_groups(), size = static_cast<std::uint32_t>(element_size)](
               int block) { return part_start(count, parts, block) * size; };
}

ByteRanges::ByteRanges(int partner, BlockRange blocks, int n_blocks, const BlockOffsets& offsets) {
    const auto add = [&](int begin, int end) {
        ranges.at(count++) = {offsets(begin), offsets(end) - offsets(begin)};
    };
    const int end = blocks.first + blocks.count;
    if (partner != nobody) {
        add(blocks.first, std::min(end, n_blocks));
        if (end > n_blocks) {
            add(0, end - n_blocks);
        }
    }
}

Task run_schedule(Group& group, int lane, Schedule schedule, ScheduleData work) {
    const auto partner = [&](int node_group) {
        return group.rank_in(node_group, lane % group.size_of(node_group));
    };
    std::byte* const data = work.data;
    const std::byte* ours = work.origin != nullptr ? work.origin : data;
    Scratch scratch;
    for (const Step& step : schedule) {
        const ByteRanges received(step.from, step.received, group.n_node_groups(), work.offsets);
        const bool in_place = step.merge == Merge::fill || ours != data;
        std::byte* const spare =
            scratch.at_least(in_place ? 0 : received.ranges[0].size + received.ranges[1].size);
        const auto arrival_of = [&](const ByteRange& range) {
            return in_place ? data + range.offset
                            : spare + (&range == received.begin() ? 0 : received.begin()->size);
        };

        Messages<4> messages(group);
        for (const ByteRange& range : received) {
            messages.receive(partner(step.from), {arrival_of(range), range.size});
        }
        for (const ByteRange& range : ByteRanges(step.to, step.sent, group.n_node_groups(), work.offsets)) {
            messages.send(partner(step.to), {ours + range.offset, range.size});
        }
        if (ours != data) {
            copy_untouched_blocks(step, group.n_node_groups(), work);
        }
        co_await messages.all_done();

        for (const ByteRange& range : received) {
            merge(step.merge, data + range.offset, ours + range.offset, arrival_of(range), range.size,
                  work.reduction);
        }
        ours = data;
    }
}

// The schedule of a short reduction, so that a barrier that meets one is told apart by the size of its
// messages.
Task leaders_barrier(Group& group) {
    return run_schedule(group, 0, short_reduce_schedule(group.my_node_group(), group.n_node_groups()),
                        {nullptr, even_blocks(group, 0, 1)});
}

Task limit_lead(Group& group) {
    return group.has_run_far_ahead() ? leaders_barrier(group) : Task();
}

} // namespace isoshmem
