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

Queue::Queue(Worker& owner, MessagePool& messages, Link& link, bool is_for_node)
    : SendQueue(owner, link.pe()), messages_(messages), link_(&link), is_for_node_(is_for_node) {
    link.nodes_queue = is_for_node ? this : link.nodes_queue;
}

// A stream that is off course waits until it can change links, or many PEs might keep sending to the same
// one.
bool Queue::has_room() const {
    return sent_ - completed < (is_off_course_ ? 1 : request_window);
}

// Returns whether the next request should ask for a reply, so that the one after it can take a better link.
bool Queue::choose_link(Cause cause) {
    const bool is_stream = choice_.is_stream();
    const std::optional<LinkChoice::Target> target = choice_.take_target(cause);
    if (!is_for_node_) {
        return false;
    }
    Link* best = target ? worker.find(target->pe) : nullptr;
    if (best == nullptr) {
        const Layout& layout = worker.transport.layout;
        const int counterpart = layout.counterpart_on(layout.node_of(pe));
        best = worker.find(counterpart);
        missing_link_ = target && target->deserves_link ? target->pe
                        : best == nullptr               ? std::optional(counterpart)
                                                        : std::nullopt;
    }
    if (best != nullptr && best != link_ && sent_ == completed) {
        link_->nodes_queue = nullptr;
        link_->requests_for_node = sent_ - numbered_ahead_;
        link_ = best;
        link_->nodes_queue = this;
        numbered_ahead_ = sent_ - link_->requests_for_node;
    }
    is_off_course_ = is_stream && best != link_;
    return best != link_ || missing_link_;
}

bool Queue::is_reply_due() const {
    return sent_ + 1 - (awaited_.empty() ? completed : awaited_.back().sequence) >= reply_interval;
}

void Queue::cool() {
    encoder_.limit(0);
    may_overlap_ = false;
}

Encoder& Queue::batch_for(int pe, std::size_t payload, std::size_t result) {
    const std::size_t size = batch_size();
    encoder_.limit(is_open() ? size : 0);
    if (payload + Encoder::overhead > encoder_.room() ||
        (has_results() ? awaited_.back().size : 0) + result > size) {
        send_batch(Cause::unawaited);
        batch_ = &messages_.take();
        encoder_ = Encoder({batch_->buffer.at_least(size), size});
        issued = sent_ + 1;
    }
    choice_.note_operation(pe);
    return encoder_;
}

void Queue::expect_result(const Result& result, Completion* done) {
    AwaitedReply& reply = has_results() ? awaited_.back() : awaited_.emplace_back(sent_ + 1);
    reply.results.push_back(result);
    reply.size += result.blocks.bytes();
    if (done != nullptr) {
        done->expect();
        reply.waiter = done;
        send_batch(Cause::awaited);
    }
}

void Queue::send_request(std::uint8_t flags, const fabric::Message& message, am::Bytes records) {
    if ((flags & Header::wants_reply) != 0 && !has_results()) {
        awaited_.emplace_back(sent_ + 1);
    }
    ++sent_;
    may_overlap_ = (flags & Header::bulk) != 0;
    flags |= is_for_node_ ? Header::for_node : 0;
    worker.send(link_->endpoint.peer, {0, sent_ - numbered_ahead_, 0, 0, Header::Kind::request, flags},
                message, records);
}

void Queue::send_batch(Cause cause, bool wants_reply) {
    if (Message* const batch = std::exchange(batch_, nullptr)) {
        ++worker.counts.am_messages;
        send_request(
            choose_link(cause) || wants_reply || has_results() || is_reply_due() ? Header::wants_reply : 0,
            {.header = {}, .data = std::exchange(encoder_, {}).written(), .sent = &batch->sent});
        messages_.give_back(*batch);
    }
}

void Queue::send_bulk_put(const Transfer& put, const Atomic* signal, am::Rank rank, Completion* sent) {
    send_batch(Cause::unawaited);
    choice_.note_operation(put.pe);
    const bool is_awaited = put.done != nullptr || (signal != nullptr && signal->urgent);
    std::array<std::byte, 2 * Encoder::overhead> buffer{};
    Encoder records(buffer);
    records.bulk_put(put.remote, put.size, rank);
    if (signal != nullptr) {
        records.atomic(signal->remote, signal->op, false, rank);
    }
    // Next to this payload a reply costs little, and it saves a later quiet its round trip.
    const bool wants_reply =
        choose_link(is_awaited ? Cause::awaited : Cause::unawaited) || !put.more_follows || is_reply_due();
    issued = sent_ + 1;
    ++worker.counts.am_messages;
    send_request(static_cast<std::uint8_t>(Header::bulk | (wants_reply ? Header::wants_reply : 0) |
                                           (may_overlap_ ? Header::overlaps : 0)),
                 {.header = {}, .data = {put.local, put.size}, .sent = sent, .in_place = true},
                 records.written());
}

void Queue::ping(bool is_operation) {
    send_batch(Cause::unawaited);
    issued = is_operation ? sent_ + 1 : issued;
    send_request(Header::wants_reply, {});
}

void Queue::flush() {
    send_batch(Cause::awaited, true);
    if (!is_complete() && (awaited_.empty() || awaited_.back().sequence < issued)) {
        ping(false);
    }
}

bool Queue::receive_reply(const Header& header, const fabric::Arrival& arrival) {
    const auto reply =
        std::ranges::find(awaited_, header.sequence + numbered_ahead_, &AwaitedReply::sequence);
    if (reply == awaited_.end() || reply->has_arrived || reply->size != arrival.size ||
        (arrival.payload != nullptr && (reply->results.size() != 1 || reply->results[0].blocks.count != 1))) {
        abort_job(
            fmt::format("PE {} sent a reply that fits no request. Please report this as a bug.", header.pe));
    }
    reply->has_arrived = true;
    if (arrival.payload != nullptr) {
        worker.fabric().receive(arrival.payload, {reply->results[0].dest.start, arrival.size}, header.pe,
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
