#include "transport/am_sender.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <utility>

namespace isoshmem::am {

Sender::Sender(ucp_worker_h worker, Outbox& outbox, const Outbox::Envelope& to, const Header& identity,
               std::size_t batch_size)
    : batch_size_(batch_size), worker_(worker), outbox_(outbox), to_(to), identity_(identity) {}

void Sender::put_signal(Location at, const Payload& payload, const Signal& signal) {
    count(payload.protocol);
    if (payload.protocol != Protocol::in_line) {
        return bulk_put(at, payload, &signal);
    }
    Encoder& encoder = batch(payload.size + Encoder::overhead, 0);
    encoder.put(at, payload.data, payload.size);
    encoder.atomic(signal.at, signal.op, false);
}

void Sender::put_blocks(Location at, std::ptrdiff_t stride, const std::byte* source,
                        std::ptrdiff_t source_stride, Blocks blocks) {
    batch(blocks.bytes(), 0).put_blocks(at, stride, source, source_stride, blocks);
}

void Sender::bulk_put(Location at, const Payload& payload, const Signal* signal) {
    send_batch(false);
    Packet& packet = outbox_.take();
    Encoder encoder(packet.bulk_records);
    encoder.bulk_put(at, payload.size);
    if (signal != nullptr) {
        encoder.atomic(signal->at, signal->op, false);
    }
    packet.bulk_records_size = encoder.written().size();
    // Next to this payload a reply costs little, and it saves a later quiet its round trip.
    stamp(packet,
          !payload.more_follows || is_reply_due() ? Header::bulk | Header::wants_reply : Header::bulk);
    last_operation_ = sent_;
    ++messages_;
    outbox_.send_in_place(to_, packet, {payload.data, payload.size}, payload.reusable);
}

void Sender::get(void* dest, Location at, std::size_t size, Completion* arrived) {
    // Alone in its request, a get is answered straight from the segment into dest.
    const bool alone = size > batch_size_ / 2;
    if (alone) {
        send_batch(false);
    }
    batch(0, size).get(at, size);
    expect_result({static_cast<std::byte*>(dest), 0, {size, 1}}, arrived);
    if (alone) {
        send_batch(true);
    }
}

void Sender::get_blocks(std::byte* dest, std::ptrdiff_t dest_stride, Location at, std::ptrdiff_t stride,
                        Blocks blocks) {
    batch(0, blocks.bytes()).get_blocks(at, stride, blocks);
    expect_result({dest, dest_stride, blocks}, nullptr);
}

void Sender::fetching_atomic(Location at, const AtomicOp& op, void* result, Completion* arrived) {
    batch(0, op.width).atomic(at, op, true);
    expect_result({static_cast<std::byte*>(result), 0, {op.width, 1}}, arrived);
}

void Sender::expect_result(const Result& result, Completion* arrived) {
    results_.push_back(result);
    result_size_ += result.blocks.bytes();
    if (arrived != nullptr) {
        complete(arrived);
    }
}

void Sender::complete(Completion* done) {
    send_batch(true);
    if (is_complete()) {
        return;
    }
    if (awaited_.empty() || awaited_.back().sequence < last_operation_) {
        probe();
    }
    if (done != nullptr) {
        done->expect();
        awaited_.back().waiters.push_back(done);
    }
}

void Sender::probe() {
    if (open_ != nullptr) {
        return send_batch(true);
    }
    Packet& packet = outbox_.take();
    stamp(packet, Header::wants_reply);
    outbox_.send(to_, packet, {});
}

void Sender::ping(Completion& done) {
    probe();
    done.expect();
    awaited_.back().waiters.push_back(&done);
}

void Sender::start_batch() {
    send_batch(false);
    open_ = &outbox_.take();
    encoder_ = Encoder(open_->buffer(batch_size_));
}

void Sender::send_batch(bool wants_reply) {
    if (open_ == nullptr) {
        return;
    }
    Packet& packet = *std::exchange(open_, nullptr);
    wants_reply = wants_reply || !results_.empty() || is_reply_due();
    stamp(packet, wants_reply ? Header::wants_reply : 0);
    last_operation_ = sent_;
    ++messages_;
    outbox_.send(to_, packet, std::exchange(encoder_, {}).written());
}

bool Sender::is_reply_due() const {
    const std::uint64_t last_asked = awaited_.empty() ? acknowledged_ : awaited_.back().sequence;
    return sent_ + 1 - last_asked >= reply_interval;
}

void Sender::stamp(Packet& packet, std::uint16_t flags) {
    packet.header = identity_;
    packet.header.sequence = ++sent_;
    packet.header.flags = flags;
    if ((flags & Header::wants_reply) != 0) {
        awaited_.push_back({this, sent_, std::exchange(results_, {}), std::exchange(result_size_, 0)});
    }
}

bool Sender::receive_reply(const Header& header, const Arrival& arrival) {
    const auto reply = std::ranges::find(awaited_, header.sequence, &AwaitedReply::sequence);
    if (reply == awaited_.end() || reply->arrived || reply->size != arrival.size ||
        (arrival.rendezvous && (reply->results.size() != 1 || reply->results[0].blocks.count != 1))) {
        abort_job(
            fmt::format("PE {} sent a reply that fits no request. Please report this as a bug.", to_.pe));
    }
    if (arrival.rendezvous) {
        const ucp_request_param_t parameters = calling_on_arrival<&AwaitedReply::land>(&*reply);
        AwaitedReply* const owner = &*reply;
        follow_up<&AwaitedReply::land>(
            ucx().am_recv_data(worker_, arrival.data, reply->results[0].dest, arrival.size, &parameters),
            owner);
        return true;
    }
    const std::byte* packed = arrival.eager_data().data();
    for (const Result& result : reply->results) {
        copy_blocks(result.dest, result.stride, packed, static_cast<std::ptrdiff_t>(result.blocks.size),
                    result.blocks);
        packed += result.blocks.bytes();
    }
    reply->land(UCS_OK);
    return false;
}

void Sender::AwaitedReply::land(ucs_status_t status) {
    check_traffic(status, sender->to_.pe);
    arrived = true;
    sender->retire_replies();
}

// Replies may overtake each other. Retiring them in order makes each stand for all before it.
void Sender::retire_replies() {
    while (!awaited_.empty() && awaited_.front().arrived) {
        acknowledged_ = awaited_.front().sequence;
        for (Completion* const waiter : awaited_.front().waiters) {
            waiter->finish();
        }
        awaited_.pop_front();
    }
}

} // namespace isoshmem::am
