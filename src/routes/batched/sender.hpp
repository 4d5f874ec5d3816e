// The am route of one channel: operations become records in a batch, which their target executes in order.
//
// A batch leaves when the next record cannot join it, when somebody waits for it, or at the next tick.
#pragma once

#include "routes/batched/eager_flush.hpp"
#include "routes/batched/queue.hpp"
#include "routes/link/network_sender.hpp"

namespace isoshmem::batched {

class Sender final : public NetworkSender {
public:
    Sender(Worker& worker, const Registry* registry);

    void put(const Transfer& put) override { put_by_protocol(put, nullptr); }
    void get(const Transfer& get) override;
    void put_strided(const StridedTransfer& put) override;
    void get_strided(const StridedTransfer& get) override;
    void atomic(const Atomic& atomic) override;
    bool put_signal(const Transfer& put, const Atomic& signal) override {
        return put_by_protocol(put, &signal), true;
    }
    Ticket mark(int pe) override;

    /// The longest put that may take the hot path.
    std::size_t hot_limit() const {
        return std::min(protocols_.inline_limit(), Worker::shortest_long_put - 1);
    }

    /// What a record for this PE carries in its node's queue, if that may have it.
    std::optional<am::Rank> rank_of(int pe) const;

    /// In a batching session the program accepts later delivery in return for fewer messages.
    void set_batching(bool batching);

    /// Forgets the habits of the context that had the channel before.
    void reset();

    // These need the worker's lock.

    /// Has the link's tagged messages acknowledged. See Queue::ping.
    void ping(Link& link, bool is_operation);
    MessagePool& messages() { return messages_; }

private:
    /// One record, and how soon it has to leave.
    struct Record {
        int pe;
        bool is_for_node;
        bool is_urgent = false;  ///< its target may be waiting for it
        bool is_awaited = false; ///< its caller waits for it
    };

    bool is_for_node(int pe, Segment segment) const;
    Queue& queue_of(Link& link);
    void issue(Record record, const auto& post);
    void put_by_protocol(const Transfer& put, const Atomic* signal);
    void send_batches(Cause cause, bool wants_replies = false);

    bool receive(const am::Header& header, const fabric::Arrival& arrival) override;
    bool advance() override;
    bool on_tick() override;
    void hurry() override;

    std::size_t batch_size_;
    std::vector<Queue*> open_; ///< holds every queue that has an open batch
    std::atomic<bool> has_open_ = false;
    std::vector<Queue*> receiving_; ///< they wait for the payload of a reply
    bool is_batching_ = false;
    EagerFlush eager_flush_;
    MessagePool messages_;
};

} // namespace isoshmem::batched
