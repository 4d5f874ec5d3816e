#include "routes/batched/sender.hpp"

namespace isoshmem::batched {
Sender::Sender(Worker& worker, const Registry* registry)
    : NetworkSender(Route::am, worker, registry), batch_size_(worker.transport.settings.am_batch_size) {
    worker.add_client(*this, am::Header::Kind::reply);
}

std::optional<am::Rank> Sender::rank_of(int pe) const {
    const Layout& layout = worker_.transport.layout;
    const std::size_t pes = std::min(layout.pes_of(layout.node_of(pe)).size(), am::Rank::limit);
    return static_cast<std::size_t>(layout.local_rank_of(pe)) < pes
               ? std::optional(am::Rank::among(pes, layout.local_rank_of(pe)))
               : std::nullopt;
}

bool Sender::is_for_node(int pe, Segment segment) const {
    return segment < Segment::control &&
           (segment != Segment::statics || worker_.transport.statics_are_shared) && rank_of(pe);
}

Queue& Sender::queue_of(Link& link) {
    if (!link.am) {
        link.am = std::make_unique<Queue>(worker_, messages_, link, false);
    }
    return static_cast<Queue&>(*link.am);
}

// Calls `post(queue, rank)` once fences and flow control allow. It returns whether the operation could be a
// flag.
void Sender::issue(Record record, const auto& post) {
    const Layout& layout = worker_.transport.layout;
    const int node = layout.node_of(record.pe);
    const bool is_direct = !record.is_for_node || record.is_urgent || record.is_awaited;
    Link* link = is_direct ? &worker_.link_to(record.pe) : worker_.find(record.pe);
    link = link != nullptr ? link : &worker_.link_to(layout.counterpart_on(node));
    // An open batch for each node, and some that are leaving.
    const std::size_t most_messages = static_cast<std::size_t>(layout.n_nodes()) + 512;
    std::optional<int> missing_link;
    NetworkSender::issue([&] {
        std::unique_ptr<SendQueue>& nodes_queue = worker_.node(node).queue;
        if (record.is_for_node && !nodes_queue) {
            nodes_queue = std::make_unique<Queue>(worker_, messages_, *link, true);
        }
        Queue& queue = record.is_for_node ? static_cast<Queue&>(*nodes_queue) : queue_of(*link);
        if (messages_.in_use() >= most_messages) {
            send_batches(Cause::unawaited); // messages come back only once they have been sent
        }
        if (!worker_.admits(queue, record.is_for_node ? nullptr : link) || !queue.has_room() ||
            messages_.in_use() >= most_messages) {
            return false;
        }
        const std::uint64_t sent_before = queue.requests_sent();
        const bool was_open = queue.is_open();
        const bool is_flag = worker_.take_flag() && !is_batching_;
        const bool is_short =
            post(queue, record.is_for_node ? rank_of(record.pe).value_or(am::Rank{}) : am::Rank{});
        const bool has_filled = was_open && queue.is_open() && queue.requests_sent() != sent_before;
        if (record.is_urgent || is_flag) {
            queue.send_batch(Cause::awaited);
        } else if (queue.is_open() && !std::exchange(queue.is_listed_as_open, true)) {
            open_.push_back(&queue);
            if (!has_open_.exchange(true, std::memory_order_relaxed) &&
                eager_flush_.opened(Clock::now(), worker_.counts.am.total()) && is_short && !is_batching_) {
                send_batches(Cause::guess);
                eager_flush_.sent(Clock::now());
            }
        }
        queue.heat_if_streaming();
        note_operation(queue, has_filled);
        missing_link = queue.take_missing_link();
        return true;
    });
    if (missing_link) [[unlikely]] {
        worker_.link_to(*missing_link); // which cannot be done under the lock
    }
}

void Sender::put_by_protocol(const Transfer& put, const Atomic* signal) {
    const bool for_node = is_for_node(put.pe, put.remote.segment) &&
                          (signal == nullptr || is_for_node(put.pe, signal->remote.segment));
    put.for_each_piece(longest_network_piece, [&](const Transfer& piece) {
        const Atomic* const then = piece.local + piece.size == put.local + put.size ? signal : nullptr;
        issue({put.pe, for_node, then != nullptr && then->urgent}, [&](Queue& queue, am::Rank rank) {
            protocols_.send(piece, [&](const Transfer& payload, Protocol protocol) {
                ++worker_.counts.am.puts.at(static_cast<std::size_t>(protocol));
                worker_.note_put(then == nullptr ? payload.size : 0);
                if (protocol != Protocol::in_line) {
                    return queue.send_bulk_put(payload, then, rank, source_completion_of(payload));
                }
                am::Encoder& batch =
                    queue.batch_for(put.pe, payload.size + (then != nullptr ? am::Encoder::overhead : 0), 0);
                batch.put(payload.remote, payload.local, payload.size, rank);
                if (then != nullptr) {
                    batch.atomic(then->remote, then->op, false, rank);
                }
            });
            return piece.size < Worker::shortest_long_put;
        });
    });
}

void Sender::get(const Transfer& get) {
    get.for_each_piece(longest_network_piece, [&](const Transfer& piece) {
        // Alone in its request, a get is answered straight from the segment into its buffer.
        const bool alone = piece.size > batch_size_ / 2;
        issue({get.pe, is_for_node(get.pe, get.remote.segment), alone, get.done != nullptr},
              [&](Queue& queue, am::Rank rank) {
                  if (alone) {
                      queue.send_batch(Cause::unawaited);
                  }
                  ++worker_.counts.am.others;
                  queue.batch_for(get.pe, 0, piece.size).get(piece.remote, piece.size, rank);
                  queue.expect_result({{piece.local, 0}, {piece.size, 1}}, get.done);
                  return false;
              });
    });
}

void Sender::put_strided(const StridedTransfer& put) {
    const std::size_t room = round_down(batch_size_ - am::Encoder::overhead, sizeof(std::uint64_t));
    if (put.blocks.size > room && !put.scale) {
        return put_each_block(*this, put);
    }
    put.for_each_piece(room, [&](const StridedTransfer& piece) {
        issue({put.pe, is_for_node(put.pe, put.remote.start.segment)}, [&](Queue& queue, am::Rank rank) {
            ++worker_.counts.am.others;
            queue.batch_for(put.pe, piece.blocks.bytes(), 0)
                .put_strided(piece.remote.start, piece.remote.stride, piece.local.start, piece.local.stride,
                             piece.blocks, rank, piece.scale);
            return piece.blocks.bytes() < Worker::shortest_long_put;
        });
    });
}

void Sender::get_strided(const StridedTransfer& get) {
    if (get.blocks.size > batch_size_ - am::Encoder::overhead) {
        return get_each_block(*this, get);
    }
    get.for_each_piece(batch_size_ - am::Encoder::overhead, [&](const StridedTransfer& piece) {
        issue({get.pe, is_for_node(get.pe, get.remote.start.segment), false, get.done != nullptr},
              [&](Queue& queue, am::Rank rank) {
                  ++worker_.counts.am.others;
                  queue.batch_for(get.pe, 0, piece.blocks.bytes())
                      .get_strided(piece.remote.start, piece.remote.stride, piece.blocks, rank);
                  queue.expect_result({piece.local, piece.blocks}, get.done);
                  return false;
              });
    });
}

void Sender::atomic(const Atomic& atomic) {
    issue({atomic.pe, is_for_node(atomic.pe, atomic.remote.segment), atomic.urgent, atomic.done != nullptr},
          [&](Queue& queue, am::Rank rank) {
              const bool fetches = atomic.result != nullptr;
              ++worker_.counts.am.others;
              queue.batch_for(atomic.pe, 0, fetches ? atomic.op.width : 0)
                  .atomic(atomic.remote, atomic.op, fetches, rank);
              if (fetches) {
                  queue.expect_result({{static_cast<std::byte*>(atomic.result), 0}, {atomic.op.width, 1}},
                                      atomic.done);
              }
              return true;
          });
}

Ticket Sender::mark(int pe) {
    const std::scoped_lock lock(worker_);
    // This call would have sent the last batch anyway. Most have nothing to review, and are spared the clock.
    if (eager_flush_.has_unreviewed_send()) {
        eager_flush_.note_call(Clock::now());
    }
    if (pe == every_pe) {
        send_batches(Cause::awaited, true);
    }
    return mark_queues(pe);
}

// Operations for more than a few nodes are a stream, however thinly they are spread.
void Sender::send_batches(Cause cause, bool wants_replies) {
    cause = open_.size() > EagerFlush::few ? Cause::unawaited : cause;
    for (Queue* const queue : open_) {
        queue->send_batch(cause, wants_replies);
        queue->is_listed_as_open = false;
    }
    open_.clear();
    has_open_.store(false, std::memory_order_relaxed);
}

void Sender::hurry() {
    if (has_open_.load(std::memory_order_relaxed)) {
        const std::scoped_lock lock(worker_);
        send_batches(Cause::awaited);
    }
}

// The service worker is spared the extra replies, since its events tell the agent when to go on.
bool Sender::on_tick() {
    if (!is_batching_ && std::ranges::any_of(open_, &Queue::is_open)) {
        eager_flush_.left_to_tick(Clock::now(), worker_.counts.am.total());
    }
    send_batches(Cause::unawaited, !worker_.is_service());
    if (!worker_.is_service()) {
        std::ranges::for_each(incomplete_, &SendQueue::flush);
    }
    forget_complete_queues();
    return messages_.in_use() != 0 || !worker_.sources_in_use.done() ||
           std::ranges::any_of(incomplete_, &SendQueue::awaits_answer);
}

void Sender::set_batching(bool batching) {
    const std::scoped_lock lock(worker_);
    is_batching_ = batching;
    if (!batching) {
        send_batches(Cause::unawaited);
    }
}

void Sender::reset() {
    const std::scoped_lock lock(worker_);
    is_batching_ = false;
    eager_flush_ = {};
}

void Sender::ping(Link& link, bool is_operation) {
    Queue& queue = queue_of(link);
    queue.ping(is_operation);
    if (is_operation) {
        note_operation(queue, false);
    }
}

bool Sender::receive(const am::Header& header, const fabric::Arrival& arrival) {
    Link* const link = worker_.find(header.pe);
    if (link == nullptr) {
        return false;
    }
    Queue& queue = (header.flags & am::Header::for_node) != 0 && link->nodes_queue != nullptr
                       ? static_cast<Queue&>(*link->nodes_queue)
                       : queue_of(*link);
    const bool keeps = queue.receive_reply(header, arrival);
    if (queue.retire_replies() && std::ranges::count(receiving_, &queue) == 0) {
        receiving_.push_back(&queue);
    }
    return keeps;
}

bool Sender::advance() {
    std::erase_if(receiving_, std::not_fn(&Queue::retire_replies));
    return false;
}

} // namespace isoshmem::batched
