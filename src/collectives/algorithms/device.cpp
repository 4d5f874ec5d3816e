#include "collectives/algorithms/device.hpp"

#include "collectives/collectives.hpp"
#include "rma/operations.hpp"

namespace isoshmem {
namespace {

void fetch(const Group& group, Strided<std::byte*> dest, Strided<Location> source, Blocks blocks, int rank) {
    Context& context = group.context();
    if (blocks.bytes() != 0) {
        get_strided(
            context,
            {group.members().pe(rank), source, dest, blocks, memory_kind_of(context.segments(), dest.start)},
            Mode::non_blocking);
    }
}

void fetch(const Group& group, Location dest, Location source, std::size_t size, int rank) {
    fetch(group, {group.context().segments().own(dest), 0}, {source, 0}, {size, 1}, rank);
}

Task all_fetched(const Group& group) {
    Flush quiet = group.context().start_quiet();
    co_await until([&] { return quiet.is_done(); });
}

/// For a schedule that only fills. Each leader fetches from `place_on(node group)` once that has the data.
Task run_schedule_by_gets(Group& group, Schedule schedule, auto place_on, BlockOffsets offsets) {
    for (const Step& step : schedule) {
        Messages<2> ready(group);
        if (step.from != nobody) {
            ready.receive(group.rank_in(step.from, 0), {});
        }
        if (step.to != nobody) {
            ready.send(group.rank_in(step.to, 0), {});
        }
        co_await ready.all_done();
        for (const auto [offset, size] :
             ByteRanges(step.from, step.received, group.n_node_groups(), offsets)) {
            fetch(group, place_on(group.my_node_group()) + offset, place_on(step.from) + offset, size,
                  group.rank_in(step.from, 0));
        }
        co_await all_fetched(group);
    }
    co_await leaders_barrier(group);
}

} // namespace

// The root's node group reads the root's source. Any other reads its leader's dest, once that has been
// filled.
Task broadcast_on_device(Group& group, Location dest, Location source, std::size_t size, int root,
                         bool writes_roots_dest) {
    group.begin(Signature::of(Signature::Kind::device_broadcast, size));
    co_await group.sync_local_peers();
    if (group.is_local(root) && (group.rank() != root || writes_roots_dest)) {
        fetch(group, dest, source, size, root);
        co_await all_fetched(group);
    }
    if (group.is_leader() && group.n_node_groups() > 1) {
        const bool scatters =
            group.algorithm_for<Collective::device_broadcast>(size) == CollectiveAlgorithm::scatter;
        const auto schedule = scatters ? long_broadcast_schedule : short_broadcast_schedule;
        Task among_nodes = run_schedule_by_gets(
            group, schedule(group.my_node_group(), group.n_node_groups(), group.node_group_of(root)),
            [&](int node_group) { return group.rank_in(node_group, 0) == root ? source : dest; },
            even_blocks(group, size, 1));
        co_await among_nodes;
    }
    if (!group.is_local(root)) {
        co_await group.sync_local_peers();
        fetch(group, dest, dest, group.is_leader() ? 0 : size, group.rank_of_peer(0));
        co_await all_fetched(group);
    }
    co_await group.sync_local_peers();
}

// Each share goes from its owner's dest to one member of each node, and from there to the others.
Task collect_on_device(Group& group, std::byte* dest, const std::byte* source, BlockOffsets offsets) {
    const Segments& segments = group.context().segments();
    const Location all = segments.locate_data("dest", dest, offsets(group.size()), Access::write);
    const auto size_of = [&](int rank) { return offsets(rank + 1) - offsets(rank); };
    const auto fetcher_of = [&](int rank) {
        return group.is_local(rank) ? rank : group.rank_of_peer(rank % group.local_size());
    };
    if (const std::size_t size = size_of(group.rank()); size != 0) {
        fetch(group, all + offsets(group.rank()), segments.locate_data("source", source, size, Access::read),
              size, group.rank());
    }
    const Signature signature = Signature::of(Signature::Kind::device_collect, offsets(group.size()));
    for (const bool within_node : {false, true}) {
        co_await all_fetched(group);
        co_await sync_members(group, signature);
        for (int step = 1; step < group.size(); ++step) {
            const int rank = (group.rank() + step) % group.size();
            if (within_node == (fetcher_of(rank) != group.rank())) {
                fetch(group, all + offsets(rank), all + offsets(rank), size_of(rank),
                      within_node ? fetcher_of(rank) : rank);
            }
        }
    }
    co_await all_fetched(group);
    co_await group.sync_local_peers();
}

Task alltoall_on_device(Group& group, Strided<std::byte*> dest, Strided<Location> source, Blocks elements) {
    const Signature signature = Signature::of(Signature::Kind::device_alltoall, elements.bytes());
    co_await sync_members(group, signature);
    for (int step = 0; step < group.size(); ++step) {
        const int rank = (group.rank() + step) % group.size();
        fetch(group, dest.skip(static_cast<std::size_t>(rank) * elements.count),
              source.skip(static_cast<std::size_t>(group.rank()) * elements.count), elements, rank);
    }
    co_await all_fetched(group);
    co_await sync_members(group, signature);
}

} // namespace isoshmem
