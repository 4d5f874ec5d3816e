// The am route's open batch for one PE or for one node, and its requests that have not been answered.
//
// An operation has the number of its request. The target executes requests in order, so a fence costs
// nothing, and one reply acknowledges all earlier requests.
#pragma once

#include "routes/batched/link_choice.hpp"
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
    /// A node's queue changes its link only while all that it has sent is complete, so it keeps its order.
    Queue(Worker& owner, MessagePool& messages, Link& link, bool is_for_node);

    // The hot path: into a batch that is open already. Each returns false if it has done nothing.

    [[gnu::always_inline]] bool try_put(Worker& owner, const Transfer& put, am::Rank rank) {
        return try_append(owner, put.size, owner.counts.am.puts[0],
                          [&] { encoder_.put(put.remote, put.local, put.size, rank); });
    }

    /// For one that has no result.
    [[gnu::always_inline]] bool try_atomic(Worker& owner, const Atomic& atomic, am::Rank rank) {
        return try_append(owner, 0, owner.counts.am.others,
                          [&] { encoder_.atomic(atomic.remote, atomic.op, false, rank); });
    }

    void flush() override;
    void cool() override;
    bool awaits_answer() const override { return !awaited_.empty(); }

    /// Whether flow control allows another request.
    bool has_room() const;
    bool is_open() const { return batch_ != nullptr; }
    std::uint64_t requests_sent() const { return sent_; }

    /// The open batch, or a new one if a record for this PE with this payload and result would not fit.
    am::Encoder& batch_for(int pe, std::size_t payload, std::size_t result);

    /// After an operation. The first few of a batch take the slow path, which sees whom they are for.
    void heat_if_streaming() { encoder_.limit(is_open() && choice_.is_stream() ? batch_size() : 0); }

    /// The PE whose link a batch would have taken, had there been one.
    std::optional<int> take_missing_link() { return std::exchange(missing_link_, std::nullopt); }

    /// For the record that has just been written. With `done`, the batch leaves at once.
    void expect_result(const Result& result, Completion* done);

    void send_batch(Cause cause, bool wants_reply = false);
    void send_bulk_put(const Transfer& put, const Atomic* signal, am::Rank rank, Completion* sent);

    /// Asks for a reply. All that was sent before has arrived when it comes. Unless it `is_operation`, no
    /// ticket waits for it.
    void ping(bool is_operation);

    /// As fabric::Receiver.
    bool receive_reply(const am::Header& header, const fabric::Arrival& arrival);

    /// Retires the replies that have arrived. Returns whether the payload of one is still on its way.
    bool retire_replies();

    bool is_listed_as_open = false;

private:
    struct AwaitedReply {
        std::uint64_t sequence;
        std::vector<Result> results{};
        std::size_t size = 0;
        Completion* waiter = nullptr;
        Completion payload{};
        bool has_arrived = false;
    };

    [[gnu::always_inline]] bool try_append(Worker& owner, std::size_t payload, std::uint64_t& count,
                                           const auto& record) {
        if (!owner.try_lock_biased()) [[unlikely]] {
            return false;
        }
        const bool fits = payload + am::Encoder::overhead <= encoder_.room();
        if (fits) [[likely]] {
            record();
            ++count;
        }
        Worker::unlock_biased();
        return fits;
    }

    std::size_t batch_size() const { return worker.transport.settings.am_batch_size; }
    bool has_results() const { return !awaited_.empty() && awaited_.back().sequence > sent_; }
    bool is_reply_due() const;
    bool choose_link(Cause cause);
    void send_request(std::uint8_t flags, const fabric::Message& message, am::Bytes records = {});

    am::Encoder encoder_;
    MessagePool& messages_;
    Link* link_;
    Message* batch_ = nullptr;
    std::uint64_t sent_ = 0;
    std::list<AwaitedReply> awaited_;  ///< the last may be for the open batch
    std::uint64_t numbered_ahead_ = 0; ///< of the link's count of requests
    LinkChoice choice_;
    std::optional<int> missing_link_;
    bool is_for_node_;
    bool is_off_course_ = false; ///< a stream has taken another link than its counterpart's
    bool may_overlap_ = false;   ///< the last request was a bulk put, and no fence has followed it
};

} // namespace isoshmem::batched
