#include "collectives/collectives.hpp"
#include "collectives/messages.hpp"

namespace isoshmem {

Task sync_members(Group& group, Signature signature) {
    group.begin(signature);
    if (group.n_node_groups() == 1) {
        co_await sync_node_group(group);
        co_return;
    }
    co_await group.meet_leader();
    if (group.is_leader()) {
        co_await leaders_barrier(group);
        group.release();
    }
}

Task sync_node_group(Group& group) {
    if (group.has_few_local_peers()) {
        co_await group.exchange();
        co_return;
    }
    co_await group.meet_leader();
    if (group.is_leader()) {
        group.release();
    }
}

} // namespace isoshmem
