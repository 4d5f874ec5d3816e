#include "collectives/collectives.hpp"
#include "collectives/leaders.hpp"

namespace isoshmem {

void sync(Group& group) {
    group.begin({Signature::Kind::barrier});
    sync_within_collective(group);
}

void sync_within_collective(Group& group) {
    if (group.n_node_groups() == 1) {
        group.sync_node_group();
    } else {
        group.through_leader({}, [&](std::byte*) { leaders_barrier(group); });
    }
}

} // namespace isoshmem
