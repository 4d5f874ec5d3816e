// The am route of one channel: operations become records in a batch for their PE, which executes them in
// order.
#pragma once

#include "transport/am/eager_flush.hpp"
#include "transport/network/channel.hpp"

namespace isoshmem::am {

class Sender {
public:
    Sender(Transport& transport, Channel& channel);

    template <Locking locking = Locking::only_biased>
    [[gnu::always_inline]] bool try_put(const Transfer& put) {
        const auto record = [&](Encoder& batch) __attribute__((always_inline)) {
            batch.put(put.remote, put.local, put.size);
            ++puts_[static_cast<std::size_t>(Protocol::in_line)];
        };
        return put.size < Channel::shortest_announced_put && protocols_.goes_inline(put) &&
               try_append<locking>(put.pe, put.size, record);
    }

    template <Locking locking = Locking::only_biased>
    [[gnu::always_inline]] bool try_atomic(const Atomic& atomic) {
        const auto record = [&](Encoder& batch) __attribute__((always_inline)) {
            batch.atomic(atomic.remote, atomic.op, false);
            ++other_operations_;
        };
        return atomic.result == nullptr && !atomic.urgent && try_append<locking>(atomic.pe, 0, record);
    }

    void put(const Transfer& put) { try_put<Locking::any>(put) ? void() : put_by_protocol(put, nullptr); }
    void atomic(const Atomic& atomic) { try_atomic<Locking::any>(atomic) ? void() : issue_atomic(atomic); }
    void get(Transfer get);
    void put_strided(const StridedTransfer& put);
    void get_strided(const StridedTransfer& get);
    void put_signal(const Transfer& put, const Atomic& signal) { put_by_protocol(put, &signal); }

    void fence() {
        if (!incomplete_.is_empty()) {
            order_links();
        }
    }

    void flush(Completion& done, std::optional<int> pe) {
        if (!incomplete_.is_empty()) {
            flush_links(done, pe);
        }
    }

    void send_open_batches();

    /// In a batching session the program accepts later delivery in return for fewer messages.
    void set_batching(bool batching);

    /// Forgets the habits of the context that had the channel before.
    void reset_eager_flush();

    // These need the worker's lock.
    void flush(Link& link, Completion* done);

    /// Has the link's next operation sent at once.
    void expect_flag(Link& link) const { link.am.expects_flag = eager_flush_.is_allowed(); }

    /// Asks for a reply that no operation depends on. All that was sent before has arrived when it comes.
    void ping(Link& link, Completion* done);

    // For the agent's tick. hasten returns whether anything is still under way.
    void send_stale_batches();
    bool hasten();

    MessagePool& messages() { return messages_; }
    void add_to(TrafficCounts& counts) const;

private:
    /// The fast path, which nearly all operations of a stream take: into a batch that is open already.
    template <Locking locking>
    [[gnu::always_inline]] bool try_append(int pe, std::size_t payload, const auto& record) {
        Link* const link = links_.find(pe);
        Channel& channel = channel_; // which the lock's fence would have loaded again
        Worker& worker = channel.worker();
        if (link == nullptr || !worker.try_lock_for_operation<locking>()) [[unlikely]] {
            return false;
        }
        // The agent takes the bias away when it leaves a task.
        const bool fits =
            payload + Encoder::overhead <= link->am.encoder.room() &&
            (locking == Locking::only_biased || !worker.has_tasks()) &&
            (link->order.has_passed(channel.fences()) ||
             (!link->am.expects_flag && link->order.admits_am(channel.fences(), link->rma.is_complete())));
        if (fits) [[likely]] {
            record(link->am.encoder);
        }
        worker.unlock();
        return fits;
    }

    void order_links();
    void issue(int pe, bool urgent, const auto& post);
    void put_by_protocol(Transfer put, const Atomic* signal);
    void send_bulk_put(Link& link, const Transfer& put, const Atomic* signal);
    void issue_atomic(Atomic atomic);
    void expect_result(Link& link, const Result& result, Completion* done);
    Encoder& batch_for(Link& link, std::size_t payload, std::size_t result);
    void send_batch(Link& link, bool wants_reply);
    void send_batches();
    MessagePool::Destination number_request(Link& link, Message& message, std::uint16_t flags);
    void flush_links(Completion& done, std::optional<int> pe);
    bool receive_reply(const Arrival& arrival);
    std::uint64_t operations() const { return other_operations_ + puts_[0] + puts_[1] + puts_[2]; }

    Channel& channel_;
    LinkTable::View links_;
    PutProtocols protocols_;
    ProtocolCounts puts_{};
    std::uint64_t other_operations_ = 0;
    std::uint64_t messages_sent_ = 0; ///< those that carried operations
    std::size_t batch_size_;
    const std::uint64_t& job_;
    int my_pe_;
    int n_pes_;
    LinkList<&Link::in_am_open> open_;             ///< holds every link that has an open batch
    LinkList<&Link::in_am_incomplete> incomplete_; ///< holds every link that is not complete
    EagerFlush eager_flush_;
    MessagePool messages_;
};

} // namespace isoshmem::am
