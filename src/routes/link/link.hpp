// One worker's connection to one PE, and what the two network routes have under way on it. The worker's lock
// guards all of this.
#pragma once

#include "fabric/fabric.hpp"
#include "routes/select_route.hpp"

namespace isoshmem {

class Worker;

/// One route's operations to one peer. They have growing numbers, which several may share.
///
/// While it is hot, an operation needs no bookkeeping: the queue is on all its lists, no fence holds it back,
/// and flow control has left it room.
class SendQueue {
public:
    explicit SendQueue(Worker& owner) : worker(owner) {}
    SendQueue(const SendQueue&) = delete;
    SendQueue& operator=(const SendQueue&) = delete;
    virtual ~SendQueue() = default;

    bool is_complete() const { return completed >= issued; }

    /// Has `completed` reach `issued` with no further call.
    virtual void flush() = 0;

    /// Sends the next operation by the slow path.
    virtual void cool() = 0;

    // For the heartbeats.
    virtual bool awaits_answer() const = 0;
    virtual std::uint64_t answers() const { return completed; }

    Worker& worker;
    std::uint64_t issued = 0;
    std::uint64_t fenced = 0;    ///< the last operation before the last fence
    std::uint64_t completed = 0; ///< tickets read it without the lock
    bool is_listed_by_sender = false;
    bool is_listed_for_fence = false;

protected:
    void complete_up_to(std::uint64_t number) {
        std::atomic_ref(completed).store(number, std::memory_order_release); // see Condition
    }
};

struct Link {
    explicit Link(fabric::Endpoint& connected) : endpoint(connected) {}

    int pe() const { return endpoint.peer.pe; }

    /// Null until the route is first used.
    std::unique_ptr<SendQueue>& queue(Route route) { return queues[route == Route::am ? 1 : 0]; }

    /// Whether the peer owes this link an answer.
    bool awaits_answer() const {
        return std::ranges::any_of(queues, [](const auto& one) { return one && one->awaits_answer(); });
    }

    fabric::Endpoint& endpoint;
    std::array<std::unique_ptr<SendQueue>, 2> queues;

    // For the heartbeats.
    bool needs_ping = false; ///< it has carried tagged messages, which nothing acknowledges
    int silent_seconds = 0;
    std::uint64_t answers_at_heartbeat = 0;
};

} // namespace isoshmem
