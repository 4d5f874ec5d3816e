// The state of the am route on one link.
//
// The target executes requests in the order of their sequence numbers, so one reply acknowledges all earlier.
#pragma once

#include "transport/am/message_pool.hpp"
#include "transport/sender.hpp"

#include <list>

namespace isoshmem {

class Link;

namespace am {

/// Where the result of a get or a fetching atomic goes.
struct Result {
    Strided<std::byte*> dest;
    Blocks blocks;
};

struct AwaitedReply {
    Link* link;
    std::uint64_t sequence;
    std::vector<Result> results;
    std::size_t size;
    std::vector<Completion*> waiters{};
    bool arrived = false;

    void finish(ucs_status_t status);
};

struct SendQueue {
    bool is_complete() const { return batch == nullptr && last_operation <= acknowledged; }

    // The open batch.
    Encoder encoder;
    Message* batch = nullptr;
    bool expects_flag =
        false; ///< a long put and a fence came last, so the next operation probably tells the target
    std::size_t result_size = 0;
    std::vector<Result> results;

    std::uint64_t sent = 0;
    std::uint64_t acknowledged = 0;
    std::uint64_t last_operation = 0; ///< the last request that was not empty
    std::uint64_t overlaps_until_fence =
        0; ///< if the last request was a bulk put, the number of the next fence
    std::list<AwaitedReply> awaited;
};

} // namespace am
} // namespace isoshmem
