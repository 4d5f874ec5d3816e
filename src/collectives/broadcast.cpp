#include "collectives/collectives.hpp"
#include "collectives/leaders.hpp"
#include "collectives/transfers.hpp"

namespace isoshmem {
namespace {

// A tree sends everything log(node groups) times, so from here on scattering first is quicker.
constexpr std::size_t shortest_scattered = 128 * kib;

Schedule schedule_for(const Group& group, std::size_t size, int root) {
    const bool scatters = size >= shortest_scattered && group.n_node_groups() > 2;
    const auto schedule = scatters ? long_broadcast_schedule : short_broadcast_schedule;
    return schedule(group.my_node_group(), group.n_node_groups(), group.node_group_of(root));
}

void broadcast_among_leaders(Group& group, std::byte* data, std::size_t size, int root) {
    run_schedule(group, schedule_for(group, size, root), data, even_blocks(group, size, 1));
    limit_lead(group);
}

// Gives the data as posted on a sync slot.
const std::byte* broadcast_short(Group& group, const std::byte* source, std::size_t size, int root) {
    const std::span payload(source, group.rank() == root ? size : 0);
    if (group.is_flat()) {
        group.exchange(payload);
        return group.posted_by(root);
    }
    return group.through_leader(payload, [&](std::byte* data) {
        if (const int peer = root - group.rank(); peer > 0 && peer < group.local_size()) {
            std::copy_n(group.posted_by(peer), size, data);
        }
        broadcast_among_leaders(group, data, size, root);
    });
}

} // namespace

void broadcast(Group& group, Location dest, Location source, std::size_t size, int root,
               RootsDest roots_dest) {
    const bool on_device = dest.segment == Segment::device || source.segment == Segment::device;
    group.begin(
        Signature::of(on_device ? Signature::Kind::device_broadcast : Signature::Kind::broadcast, size));
    Transfers transfers(group);
    std::byte* const mine = transfers.local(dest);
    const bool is_root = group.rank() == root;
    bool lacks_data = !is_root || (roots_dest == RootsDest::written && mine != transfers.local(source));
    if (size <= Post::capacity && !on_device) {
        const std::byte* const data = broadcast_short(group, transfers.local(source), size, root);
        return copy_bytes(mine, data, lacks_data ? size : 0);
    }

    // The root's node group reads the root's source. Any other reads its leader's dest, once that has been
    // filled.
    const bool near_root = group.node_group_of(root) == group.my_node_group();
    const auto fetch = [&] {
        if (std::exchange(lacks_data, false)) {
            transfers.get(mine, near_root ? source : dest, size,
                          near_root ? root : group.first_rank_of(group.my_node_group()));
            transfers.finish();
        }
    };
    const auto pass_on = [&] {
        const auto place_on = [&](int node_group) {
            return group.first_rank_of(node_group) == root ? source : dest;
        };
        if (on_device) {
            run_schedule_by_gets(group, schedule_for(group, size, root), place_on,
                                 even_blocks(group, size, 1));
        } else {
            broadcast_among_leaders(group, transfers.local(place_on(group.my_node_group())), size, root);
        }
    };
    if (near_root) {
        group.sync_node_group();
        fetch();
        if (group.local_rank() == 0 && group.n_node_groups() > 1) {
            pass_on();
        }
    } else {
        group.through_leader({}, [&](std::byte*) {
            pass_on();
            lacks_data = false;
        });
        fetch();
    }
    group.sync_node_group();
}

} // namespace isoshmem
