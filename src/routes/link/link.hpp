// One worker's connection to one PE, and what the two network routes have under way on it. The worker's lock
// guards all of this.
#pragma once

#include "fabric/fabric.hpp"
#include "routes/select_route.hpp"

namespace isoshmem {

class Worker;

/// One route's operations to one PE, or to one node. They have growing numbers, which several may share.
///
/// While it is hot, an operation needs no bookkeeping: the queue is on all its lists, no fence holds it back,
/// and flow control has left it room.
class SendQueue {
public:
    SendQueue(Worker& owner, int target) : worker(owner), pe(target) {}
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
    int pe;                      ///< any of its node's, since the layout is not known yet during start-up
    bool is_listed_by_sender = false;
    bool is_listed_for_fence = false;
    bool is_listed_by_node = false;

protected:
    void complete_up_to(std::uint64_t number) {
        std::atomic_ref(completed).store(number, std::memory_order_release); // see Condition
    }
};

struct Link {
    explicit Link(fabric::Endpoint& connected) : endpoint(connected) {}

    int pe() const { return endpoint.peer.pe; }

    /// For this PE alone. Null until the route is first used.
    std::unique_ptr<SendQueue>& queue(Route route) { return route == Route::am ? am : rma; }

    /// Calls `visit` with each queue that sends on it.
    void for_each_queue(const auto& visit) const {
        for (SendQueue* const one : {am.get(), rma.get(), nodes_queue}) {
            if (one != nullptr) {
                visit(*one);
            }
        }
    }

    /// Whether the peer owes this link an answer.
    bool awaits_answer() const {
        bool awaits = false;
        for_each_queue([&](const SendQueue& one) { awaits = awaits || one.awaits_answer(); });
        return awaits;
    }

    fabric::Endpoint& endpoint;
    std::unique_ptr<SendQueue> am;
    std::unique_ptr<SendQueue> rma;
    SendQueue* nodes_queue = nullptr; ///< while that uses this link
    std::uint64_t requests_for_node = 0;

    // For the heartbeats.
    bool needs_ping = false; ///< it has carried tagged messages, which nothing acknowledges
    int silent_seconds = 0;
    std::uint64_t answers_at_heartbeat = 0;
};

/// What a worker has for another node.
struct PeerNode {
    std::unique_ptr<SendQueue> queue; ///< of the am route, for the memory that all PEs there map
    std::vector<SendQueue*> fenced;   ///< its links' queues that a fence may have found incomplete
};

} // namespace isoshmem
