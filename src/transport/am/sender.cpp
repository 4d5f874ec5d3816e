#include "transport/am/sender.hpp"

#include "transport/transport.hpp"

namespace isoshmem::am {
namespace {

// Requests that a link may have unacknowledged, and how often one asks for a reply to keep that window
// moving.
constexpr std::uint64_t request_window = 32;
constexpr std::uint64_t reply_interval = 8;

// Bounds the buffers of a channel however many peers it has.
constexpr std::size_t most_messages = 512;

bool is_reply_due(const SendQueue& queue) {
    const std::uint64_t last_asked =
        queue.awaited.empty() ? queue.acknowledged : queue.awaited.back().sequence;
    return queue.sent + 1 - last_asked >= reply_interval;
}

} // namespace

Sender::Sender(Transport& transport, Channel& channel)
    : channel_(channel), links_(channel.links().view()),
      protocols_(Route::am, transport.settings, transport.packets, transport.network->registry()),
      batch_size_(transport.settings.am_batch_size), job_(transport.job_id), my_pe_(transport.layout.my_pe()),
      n_pes_(transport.layout.n_pes()), messages_(transport.network->ucx_context().has_rdma_device()) {
    listen<&Sender::receive_reply>(channel.worker().handle(), reply_id, this);
}

// Calls `post(link)` once flow control allows, and sends the batch if it should not wait for more.
void Sender::issue(int pe, bool urgent, const auto& post) {
    channel_.issue(pe, Route::am, false, [&](Link& link) {
        if (messages_.in_use() >= most_messages) {
            send_batches(); // messages come back only once they have been sent
        }
        if (link.am.sent - link.am.acknowledged >= request_window || messages_.in_use() >= most_messages) {
            return false;
        }
        const bool had_batch = link.am.batch != nullptr;
        post(link);
        incomplete_.add(link);
        const bool is_flag = std::exchange(link.am.expects_flag, false);
        if (is_flag || urgent) {
            send_batch(link, false);
            channel_.note_urgent_send();
            eager_flush_.note_flag(is_flag);
        } else if (link.am.batch != nullptr && !had_batch) {
            open_.add(link);
            const bool is_long = link.am.encoder.written().size() >= Channel::shortest_announced_put;
            if (eager_flush_.opened(Clock::now(), operations(), is_long)) {
                send_batches();
                channel_.note_urgent_send();
                eager_flush_.sent(Clock::now());
            }
        }
        return true;
    });
}

void Sender::order_links() {
    const std::scoped_lock lock(channel_.worker());
    channel_.count_fence();
}

void Sender::put_by_protocol(Transfer put, const Atomic* signal) {
    put.for_each_piece(longest_network_piece, [&](const Transfer& piece) {
        const Atomic* const then = piece.local + piece.size == put.local + put.size ? signal : nullptr;
        issue(put.pe, then != nullptr && then->urgent, [&](Link& link) {
            protocols_.send(piece, [&](const Transfer& payload, Protocol protocol) {
                ++puts_.at(static_cast<std::size_t>(protocol));
                channel_.note_put(link, then == nullptr ? payload.size : 0);
                if (protocol != Protocol::in_line) {
                    return send_bulk_put(link, payload, then);
                }
                Encoder& batch = batch_for(link, payload.size + (then != nullptr ? Encoder::overhead : 0), 0);
                batch.put(payload.remote, payload.local, payload.size);
                if (then != nullptr) {
                    batch.atomic(then->remote, then->op, false);
                }
            });
        });
    });
}

void Sender::send_bulk_put(Link& link, const Transfer& put, const Atomic* signal) {
    send_batch(link, false);
    Message& message = messages_.take();
    Encoder records(message.bulk_records);
    records.bulk_put(put.remote, put.size);
    if (signal != nullptr) {
        records.atomic(signal->remote, signal->op, false);
    }
    message.bulk_records_size = records.written().size();
    // Next to this payload a reply costs little, and it saves a later quiet its round trip.
    const bool wants_reply = !put.more_follows || is_reply_due(link.am);
    const bool overlaps = channel_.fences() < link.am.overlaps_until_fence;
    const auto to =
        number_request(link, message,
                       static_cast<std::uint16_t>(Header::bulk | (wants_reply ? Header::wants_reply : 0) |
                                                  (overlaps ? Header::overlaps : 0)));
    link.am.last_operation = link.am.sent;
    link.am.overlaps_until_fence = channel_.fences() + 1;
    ++messages_sent_;
    messages_.send_in_place(to, message, {put.local, put.size}, channel_.source_completion_of(put));
}

void Sender::get(Transfer get) {
    get.for_each_piece(longest_network_piece, [&](const Transfer& piece) {
        issue(get.pe, false, [&](Link& link) {
            // Alone in its request, a get is answered straight from the segment into its buffer.
            const bool alone = piece.size > batch_size_ / 2;
            if (alone) {
                send_batch(link, false);
            }
            batch_for(link, 0, piece.size).get(piece.remote, piece.size);
            expect_result(link, {{piece.local, 0}, {piece.size, 1}}, get.done);
            if (alone) {
                send_batch(link, true);
            }
        });
    });
}

void Sender::put_strided(const StridedTransfer& put) {
    if (put.blocks.size > batch_size_ - Encoder::overhead) {
        return put_each_block(*this, put);
    }
    put.for_each_piece(batch_size_ - Encoder::overhead, [&](const StridedTransfer& piece) {
        issue(put.pe, false, [&](Link& link) {
            ++other_operations_;
            batch_for(link, piece.blocks.bytes(), 0)
                .put_strided(piece.remote.start, piece.remote.stride, piece.local.start, piece.local.stride,
                             piece.blocks);
        });
    });
}

void Sender::get_strided(const StridedTransfer& get) {
    if (get.blocks.size > batch_size_ - Encoder::overhead) {
        return get_each_block(*this, get);
    }
    get.for_each_piece(batch_size_ - Encoder::overhead, [&](const StridedTransfer& piece) {
        issue(get.pe, false, [&](Link& link) {
            batch_for(link, 0, piece.blocks.bytes())
                .get_strided(piece.remote.start, piece.remote.stride, piece.blocks);
            expect_result(link, {piece.local, piece.blocks}, get.done);
        });
    });
}

void Sender::issue_atomic(Atomic atomic) {
    issue(atomic.pe, atomic.urgent, [&](Link& link) {
        const bool fetches = atomic.result != nullptr;
        batch_for(link, 0, fetches ? atomic.op.width : 0).atomic(atomic.remote, atomic.op, fetches);
        if (fetches) {
            return expect_result(link, {{static_cast<std::byte*>(atomic.result), 0}, {atomic.op.width, 1}},
                                 atomic.done);
        }
        ++other_operations_;
    });
}

// A caller that waits for the result has the batch sent at once.
void Sender::expect_result(Link& link, const Result& result, Completion* done) {
    ++other_operations_;
    link.am.results.push_back(result);
    link.am.result_size += result.blocks.bytes();
    if (done != nullptr) {
        flush(link, done);
    }
}

// The open batch, or a new one if a record with this payload and result would not fit.
Encoder& Sender::batch_for(Link& link, std::size_t payload, std::size_t result) {
    SendQueue& queue = link.am;
    if (payload + Encoder::overhead > queue.encoder.room() || queue.result_size + result > batch_size_) {
        send_batch(link, false);
        queue.batch = &messages_.take();
        queue.encoder = Encoder(queue.batch->buffer(batch_size_));
    }
    return queue.encoder;
}

void Sender::send_batch(Link& link, bool wants_reply) {
    SendQueue& queue = link.am;
    if (Message* const batch = std::exchange(queue.batch, nullptr)) {
        wants_reply = wants_reply || !queue.results.empty() || is_reply_due(queue);
        const auto to = number_request(link, *batch, wants_reply ? Header::wants_reply : 0);
        queue.last_operation = queue.sent;
        ++messages_sent_;
        messages_.send(to, *batch, std::exchange(queue.encoder, {}).written());
    }
}

MessagePool::Destination Sender::number_request(Link& link, Message& message, std::uint16_t flags) {
    SendQueue& queue = link.am;
    queue.overlaps_until_fence = 0;
    message.header = {job_, ++queue.sent, my_pe_, channel_.number(), flags};
    if ((flags & Header::wants_reply) != 0) {
        queue.awaited.push_back(
            {&link, queue.sent, std::exchange(queue.results, {}), std::exchange(queue.result_size, 0)});
    }
    return {link.endpoint(), link.pe(), request_id};
}

void Sender::send_batches() {
    open_.remove_if([&](Link& link) { return send_batch(link, false), true; });
}

void Sender::send_open_batches() {
    if (!open_.is_empty()) {
        const std::scoped_lock lock(channel_.worker());
        send_batches();
    }
}

void Sender::send_stale_batches() {
    if (std::ranges::any_of(open_, [](const Link* link) { return link->am.batch != nullptr; })) {
        eager_flush_.left_to_tick(Clock::now(), operations());
    }
    send_batches();
}

// The service channel is spared the extra replies, since its event descriptor tells the agent when to go on.
bool Sender::hasten() {
    bool is_busy = messages_.in_use() != 0;
    for (Link* const link : incomplete_) {
        if (channel_.number() != Channel::service_number) {
            flush(*link, nullptr);
        }
        is_busy = is_busy || (link->is_busy() && !link->am.is_complete());
    }
    return is_busy;
}

void Sender::set_batching(bool batching) {
    const std::scoped_lock lock(channel_.worker());
    eager_flush_.allow(!batching);
    if (!batching) {
        send_batches();
    }
}

void Sender::reset_eager_flush() {
    const std::scoped_lock lock(channel_.worker());
    eager_flush_ = {};
}

void Sender::flush_links(Completion& done, std::optional<int> pe) {
    const std::scoped_lock lock(channel_.worker());
    // This call would have sent the last batch anyway. Most have nothing to review, and are spared the clock.
    if (eager_flush_.has_unreviewed_send()) {
        eager_flush_.review_last_send(Clock::now());
    }
    if (!pe) {
        incomplete_.remove_if([&](Link& link) { return flush(link, &done), link.am.is_complete(); });
        send_batches(); // none is left, but this empties the list
    } else if (Link* const link = channel_.links().find(*pe)) {
        flush(*link, &done);
    }
}

void Sender::flush(Link& link, Completion* done) {
    SendQueue& queue = link.am;
    send_batch(link, true);
    if (queue.is_complete()) {
        return;
    }
    if (queue.awaited.empty() || queue.awaited.back().sequence < queue.last_operation) {
        ping(link, done);
    } else if (done != nullptr) {
        done->expect();
        queue.awaited.back().waiters.push_back(done);
    }
}

void Sender::ping(Link& link, Completion* done) {
    send_batch(link, false);
    Message& message = messages_.take();
    const auto to = number_request(link, message, Header::wants_reply);
    if (done != nullptr) {
        done->expect();
        link.am.awaited.back().waiters.push_back(done);
    }
    messages_.send(to, message, {});
}

// Returns whether it keeps the rendezvous handle.
bool Sender::receive_reply(const Arrival& arrival) {
    const std::optional<Header> header = read_header(arrival.header, job_, n_pes_);
    Link* const link = header ? channel_.links().find(header->pe) : nullptr;
    if (!header || link == nullptr) {
        return false;
    }
    const auto reply = std::ranges::find(link->am.awaited, header->sequence, &AwaitedReply::sequence);
    if (reply == link->am.awaited.end() || reply->arrived || reply->size != arrival.size ||
        (arrival.rendezvous && (reply->results.size() != 1 || reply->results[0].blocks.count != 1))) {
        abort_job(
            fmt::format("PE {} sent a reply that fits no request. Please report this as a bug.", link->pe()));
    }
    if (arrival.rendezvous) {
        AwaitedReply* const owner = &*reply;
        const ucp_request_param_t parameters = calling_on_arrival<&AwaitedReply::finish>(owner);
        follow_up<&AwaitedReply::finish>(ucx().am_recv_data(channel_.worker().handle(), arrival.data,
                                                            reply->results[0].dest.start, arrival.size,
                                                            &parameters),
                                         owner);
        return true;
    }
    const std::byte* packed = arrival.eager_data().data();
    for (const auto& [dest, blocks] : reply->results) {
        copy_blocks(dest.start, dest.stride, packed, static_cast<std::ptrdiff_t>(blocks.size), blocks);
        packed += blocks.bytes();
    }
    reply->finish(UCS_OK);
    return false;
}

// Replies may overtake each other. Retiring them in order makes each stand for all before it.
void AwaitedReply::finish(ucs_status_t status) {
    check_traffic(status, link->pe());
    arrived = true;
    for (SendQueue& queue = link->am; !queue.awaited.empty() && queue.awaited.front().arrived;
         queue.awaited.pop_front()) {
        queue.acknowledged = queue.awaited.front().sequence;
        std::ranges::for_each(queue.awaited.front().waiters, &Completion::finish);
    }
}

void Sender::add_to(TrafficCounts& counts) const {
    counts.am_operations += operations();
    counts.am_messages += messages_sent_;
    std::ranges::transform(counts.puts, puts_, counts.puts.begin(), std::plus());
}

} // namespace isoshmem::am
