// The initiator's end of the am route to one PE: batching, flow control and replies.
//
// The target executes requests in the order of their sequence numbers, so a fence needs nothing here, and one
// reply acknowledges every earlier request.
#pragma once

#include "transport/outbox.hpp"
#include "transport/protocols.hpp"

#include <deque>

namespace isoshmem::am {

/// A signal that follows a put.
struct Signal {
    Location at;
    AtomicOp op;
};

class Sender {
public:
    static constexpr Route route = Route::am;

    /// `identity` is the header of every request, but for its sequence number and flags.
    Sender(ucp_worker_h worker, Outbox& outbox, const Outbox::Envelope& to, const Header& identity,
           std::size_t batch_size);

    /// The most that one strided operation may carry.
    static std::size_t max_blocks_payload(std::size_t batch_size) { return batch_size - Encoder::overhead; }

    /// Whether flow control allows another operation.
    bool has_room() const { return sent_ - acknowledged_ < window; }

    void put(Location at, const Payload& payload) {
        count(payload.protocol);
        if (payload.protocol != Protocol::in_line) [[unlikely]] {
            return bulk_put(at, payload, nullptr);
        }
        batch(payload.size, 0).put(at, payload.data, payload.size);
    }

    void put_signal(Location at, const Payload& payload, const Signal& signal);
    void put_blocks(Location at, std::ptrdiff_t stride, const std::byte* source, std::ptrdiff_t source_stride,
                    Blocks blocks);

    // `arrived`, if given, tells when the result is there, and sends the batch at once.
    void get(void* dest, Location at, std::size_t size, Completion* arrived);
    void get_blocks(std::byte* dest, std::ptrdiff_t dest_stride, Location at, std::ptrdiff_t stride,
                    Blocks blocks);

    void atomic(Location at, const AtomicOp& op, void* result, Completion* arrived) {
        if (result != nullptr) {
            return fetching_atomic(at, op, result, arrived);
        }
        batch(0, 0).atomic(at, op, false);
    }

    bool has_open_batch() const { return open_ != nullptr; }
    Encoder* open_batch_with_room() { return encoder_.room() >= Encoder::overhead ? &encoder_ : nullptr; }
    void send_open_batch() { send_batch(false); }

    /// Hastens the completion of all operations so far. `done`, if given, tells when they are complete.
    void complete(Completion* done);
    bool is_complete() const { return open_ == nullptr && last_operation_ <= acknowledged_; }

    /// Asks for a reply that no operation depends on, as a sign of life.
    void probe();

    /// The same, where `done` tells of the reply. All that was sent before has arrived by then.
    void ping(Completion& done);

    bool awaits_reply() const { return !awaited_.empty(); }
    std::uint64_t acknowledged() const { return acknowledged_; }

    /// Returns whether it keeps the rendezvous handle.
    bool receive_reply(const Header& header, const Arrival& arrival);

    /// The messages that have carried operations.
    std::uint64_t messages() const { return messages_; }
    const ProtocolCounts& puts() const { return puts_; }

private:
    /// Requests that may be unacknowledged, and how often one asks for a reply to keep that window moving.
    static constexpr std::uint64_t window = 32;
    static constexpr std::uint64_t reply_interval = 8;

    struct Result {
        std::byte* dest;
        std::ptrdiff_t stride;
        Blocks blocks;
    };

    struct AwaitedReply {
        Sender* sender;
        std::uint64_t sequence;
        std::vector<Result> results;
        std::size_t size;
        std::vector<Completion*> waiters{};
        bool arrived = false;

        void land(ucs_status_t status);
    };

    void count(Protocol protocol) { ++puts_[static_cast<std::size_t>(protocol)]; }

    /// The open batch, or a new one if a record with this payload and result would not fit.
    Encoder& batch(std::size_t payload, std::size_t result) {
        if (payload + Encoder::overhead > encoder_.room() || result_size_ + result > batch_size_)
            [[unlikely]] {
            start_batch();
        }
        return encoder_;
    }

    void start_batch();
    void send_batch(bool wants_reply);
    void bulk_put(Location at, const Payload& payload, const Signal* signal);
    void fetching_atomic(Location at, const AtomicOp& op, void* result, Completion* arrived);
    void expect_result(const Result& result, Completion* arrived);
    bool is_reply_due() const;
    void stamp(Packet& packet, std::uint16_t flags);
    void retire_replies();

    Encoder encoder_;
    Packet* open_ = nullptr;
    std::size_t batch_size_;
    std::size_t result_size_ = 0; ///< of the open batch
    std::vector<Result> results_; ///< of the open batch

    std::uint64_t sent_ = 0;
    std::uint64_t acknowledged_ = 0;
    std::uint64_t last_operation_ = 0; ///< the last request that was not empty
    std::uint64_t messages_ = 0;
    ProtocolCounts puts_{};
    std::deque<AwaitedReply> awaited_;

    ucp_worker_h worker_;
    Outbox& outbox_;
    Outbox::Envelope to_;
    Header identity_;
};

} // namespace isoshmem::am
