#include "routes/batched/queue.hpp"

namespace isoshmem::batched {
namespace {

using am::Encoder;
using am::Header;

// Requests that a queue may have unacknowledged, and how often one asks for a reply to keep that window
// moving.
constexpr std::uint64_t request_window = 32;
constexpr std::uint64_t reply_interval = 8;

} // namespace

bool Queue::has_room() const {
    return sent_ - completed < request_window;
}

bool Queue::is_reply_due() const {
    return sent_ + 1 - (awaited_.empty() ? completed : awaited_.back().sequence) >= reply_interval;
}

void Queue::cool() {
    encoder_.limit(0);
    may_overlap_ = false;
}

Encoder& Queue::batch_for(std::size_t payload, std::size_t result) {
    const std::size_t size = worker.transport.settings.am_batch_size;
    encoder_.limit(is_open() ? size : 0);
    if (payload + Encoder::overhead > encoder_.room() || result_size_ + result > size) {
        send_batch();
        batch_ = &messages_.take();
        encoder_ = Encoder({batch_->buffer.at_least(size), size});
        issued = sent_ + 1;
    }
    return encoder_;
}

void Queue::expect_result(const Result& result, Completion* done) {
    results_.push_back(result);
    result_size_ += result.blocks.bytes();
    if (done != nullptr) {
        done->expect();
        waiter_ = done;
        send_batch();
    }
}

void Queue::send_request(std::uint8_t flags, const fabric::Message& message, am::Bytes records) {
    ++sent_;
    may_overlap_ = (flags & Header::bulk) != 0;
    if ((flags & Header::wants_reply) != 0) {
        awaited_.emplace_back(sent_, std::exchange(results_, {}), std::exchange(result_size_, 0),
                              std::exchange(waiter_, nullptr));
    }
    worker.send(link_.endpoint.peer, {0, sent_, 0, 0, Header::Kind::request, flags}, message, records);
}

void Queue::send_batch(bool wants_reply) {
    if (Message* const batch = std::exchange(batch_, nullptr)) {
        ++worker.counts.am_messages;
        send_request(wants_reply || !results_.empty() || is_reply_due() ? Header::wants_reply : 0,
                     {.header = {}, .data = std::exchange(encoder_, {}).written(), .sent = &batch->sent});
        messages_.give_back(*batch);
    }
}

void Queue::send_bulk_put(const Transfer& put, const Atomic* signal, Completion* sent) {
    send_batch();
    std::array<std::byte, 2 * Encoder::overhead> buffer{};
    Encoder records(buffer);
    records.bulk_put(put.remote, put.size);
    if (signal != nullptr) {
        records.atomic(signal->remote, signal->op, false);
    }
    // Next to this payload a reply costs little, and it saves a later quiet its round trip.
    const bool wants_reply = !put.more_follows || is_reply_due();
    issued = sent_ + 1;
    ++worker.counts.am_messages;
    send_request(static_cast<std::uint8_t>(Header::bulk | (wants_reply ? Header::wants_reply : 0) |
                                           (may_overlap_ ? Header::overlaps : 0)),
                 {.header = {}, .data = {put.local, put.size}, .sent = sent, .in_place = true},
                 records.written());
}

void Queue::ping(bool is_operation) {
    send_batch();
    issued = is_operation ? sent_ + 1 : issued;
    send_request(Header::wants_reply, {});
}

void Queue::flush() {
    send_batch(true);
    if (!is_complete() && (awaited_.empty() || awaited_.back().sequence < issued)) {
        ping(false);
    }
}

bool Queue::receive_reply(std::uint64_t sequence, const fabric::Arrival& arrival) {
    const auto reply = std::ranges::find(awaited_, sequence, &AwaitedReply::sequence);
    if (reply == awaited_.end() || reply->has_arrived || reply->size != arrival.size ||
        (arrival.payload != nullptr && (reply->results.size() != 1 || reply->results[0].blocks.count != 1))) {
        abort_job(
            fmt::format("PE {} sent a reply that fits no request. Please report this as a bug.", link_.pe()));
    }
    reply->has_arrived = true;
    if (arrival.payload != nullptr) {
        worker.fabric().receive(arrival.payload, {reply->results[0].dest.start, arrival.size}, link_.pe(),
                                reply->payload);
        return true;
    }
    const std::byte* packed = arrival.data;
    for (const auto& [dest, blocks] : reply->results) {
        copy_blocks(dest.start, dest.stride, packed, static_cast<std::ptrdiff_t>(blocks.size), blocks);
        packed += blocks.bytes();
    }
    return false;
}

// Replies may overtake each other. Retiring them in order makes each stand for all before it.
bool Queue::retire_replies() {
    for (; !awaited_.empty() && awaited_.front().has_arrived; awaited_.pop_front()) {
        if (!awaited_.front().payload.done()) {
            return true;
        }
        complete_up_to(awaited_.front().sequence);
        if (Completion* const waiter = awaited_.front().waiter) {
            waiter->finish();
        }
    }
    return false;
}

} // namespace isoshmem::batched
