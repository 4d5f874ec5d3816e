#include "runtime/heap_barrier.hpp"

#include "collectives/collectives.hpp"

namespace isoshmem {
namespace {

// A bare exchange is quicker than a poll. If any two requests differ, every PE sees one that differs from its
// own, so all go on to the poll.
bool are_alike_on_node(Group& world, Signature::Kind kind, const HeapRequest& request,
                       const std::function<void()>& meanwhile) {
    world.exchange_now({kind}, std::as_bytes(std::span(&request, 1)), meanwhile);
    for (int local_rank = 0; local_rank < world.local_size(); ++local_rank) {
        if (local_rank != world.local_rank() &&
            std::memcmp(world.posted_by(local_rank), &request, sizeof request) != 0) {
            return false;
        }
    }
    return true;
}

} // namespace

HeapBarrier heap_barrier(Group& world, Signature::Kind kind) {
    return {world.rank(), [&world, kind](const HeapRequest& request, const std::function<void()>& meanwhile) {
                world.context().complete_indirect_operations();
                if (!world.is_flat()) {
                    meanwhile();
                } else if (are_alike_on_node(world, kind, request, meanwhile)) {
                    return;
                }
                const Poll poll = reduce_value(world, kind, Poll<HeapRequest>::of(world, request));
                if (!poll.is_unanimous()) {
                    fail("PE {} {}, but PE {} {}. All PEs must pass the same arguments; use the largest size "
                         "on all.",
                         poll.first_pe, poll.first.describe(), poll.dissenting_pe, poll.dissent.describe());
                }
            }};
}

} // namespace isoshmem
