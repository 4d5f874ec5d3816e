// The am route's open batch for one peer, and its requests that have not been answered.
//
// An operation has the number of its request. The target executes requests in order, so a fence costs
// nothing, and one reply acknowledges all earlier requests.
#pragma once

#include "routes/batched/message_pool.hpp"
#include "routes/link/worker.hpp"

namespace isoshmem::batched {

/// Where the result of a get or a fetching atomic goes.
struct Result {
    Strided<std::byte*> dest;
    Blocks blocks;
};

class Queue final : public SendQueue {
public:
    Queue(Worker& owner, MessagePool& messages, Link& link)
        : SendQueue(owner), messages_(messages), link_(link) {}

    // The hot path: into a batch that is open already. Each returns false if it has done nothing.

    [[gnu::always_inline]] bool try_put(const Transfer& put) {
        return try_append(put.size, worker.counts.am.puts[0],
                          [&] { encoder_.put(put.remote, put.local, put.size); });
    }

    /// For one that has no result.
    [[gnu::always_inline]] bool try_atomic(const Atomic& atomic) {
        return try_append(0, worker.counts.am.others,
                          [&] { encoder_.atomic(atomic.remote, atomic.op, false); });
    }

    void flush() override;
    void cool() override;
    bool awaits_answer() const override { return !awaited_.empty(); }

    /// Whether flow control allows another request.
    bool has_room() const;
    bool is_open() const { return batch_ != nullptr; }
    std::uint64_t requests_sent() const { return sent_; }

    /// The open batch, or a new one if a record with this payload and result would not fit.
    am::Encoder& batch_for(std::size_t payload, std::size_t result);

    /// For the record that has just been written. With `done`, the batch leaves at once.
    void expect_result(const Result& result, Completion* done);

    void send_batch(bool wants_reply = false);
    void send_bulk_put(const Transfer& put, const Atomic* signal, Completion* sent);

    /// Asks for a reply. All that was sent before has arrived when it comes. Unless it `is_operation`, no
    /// ticket waits for it.
    void ping(bool is_operation);

    /// As fabric::Receiver.
    bool receive_reply(std::uint64_t sequence, const fabric::Arrival& arrival);

    /// Retires the replies that have arrived. Returns whether the payload of one is still on its way.
    bool retire_replies();

    bool is_listed_as_open = false;

private:
    struct AwaitedReply {
        std::uint64_t sequence;
        std::vector<Result> results;
        std::size_t size;
        Completion* waiter = nullptr;
        Completion payload{};
        bool has_arrived = false;
    };

    [[gnu::always_inline]] bool try_append(std::size_t payload, std::uint64_t& count, const auto& record) {
        Worker& owner = worker; // which the lock's fence would have loaded again
        if (!owner.try_lock_biased()) [[unlikely]] {
            return false;
        }
        const bool fits = payload + am::Encoder::overhead <= encoder_.room();
        if (fits) [[likely]] {
            record();
            ++count;
        }
        owner.unlock();
        return fits;
    }

    bool is_reply_due() const;
    void send_request(std::uint8_t flags, const fabric::Message& message, am::Bytes records = {});

    am::Encoder encoder_;
    MessagePool& messages_;
    Link& link_;
    Message* batch_ = nullptr;
    std::vector<Result> results_;
    std::size_t result_size_ = 0;
    Completion* waiter_ = nullptr; ///< for the open batch's results
    std::uint64_t sent_ = 0;
    std::list<AwaitedReply> awaited_;
    bool may_overlap_ = false; ///< the last request was a bulk put, and no fence has followed it
};

} // namespace isoshmem::batched
