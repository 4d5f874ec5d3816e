#include "routes/nic/sender.hpp"

namespace isoshmem::nic {
namespace {

using fabric::Next;
using fabric::Post;

// Operations that a queue may have unflushed. An emulated NIC would otherwise queue without bound.
constexpr std::uint64_t operation_window = 512;

constexpr std::uint64_t flush_interval = operation_window / 4;

} // namespace

Queue::Queue(Sender& sender, Worker& owner, Link& link, const PeerAddress& address)
    : SendQueue(owner, link.pe()), endpoint_(*link.endpoint.rma), sender_(sender) {
    for (std::size_t index = 0; index < bases_.size(); ++index) {
        if (const PeerAddress::Region& region = address.regions.at(index); !region.packed_key.empty()) {
            bases_[index] = {region.base, endpoint_.unpack(region.packed_key.data(), false)};
        }
    }
}

fabric::Remote Queue::place_of(Location location, std::size_t size) {
    const std::size_t index = index_of(location.segment);
    if (index < bases_.size()) {
        return {bases_[index].address + location.offset, bases_[index].key};
    }
    const Segments& segments = worker.transport.segments;
    const Window* const parts = segments.parts_of(location.segment);
    const PeerAddress::Region* const region =
        parts != nullptr ? nullptr : &worker.addresses.of(pe).regions.at(index); // known by now
    const std::uint64_t address =
        parts != nullptr ? segments.address_in_window(location, size, pe) : region->base + location.offset;
    if (!other_keys_) {
        other_keys_ = std::make_unique<std::map<Segment, fabric::Key*>>();
    }
    fabric::Key*& key = (*other_keys_)[location.segment];
    if (key == nullptr) {
        key = endpoint_.unpack(parts != nullptr ? parts->key_of(pe) : region->packed_key.data(),
                               location.segment == Segment::device);
    }
    return {address, key};
}

void Queue::forget(Segment segment) {
    if (other_keys_) {
        if (const auto entry = other_keys_->extract(segment)) {
            endpoint_.release(entry.mapped());
        }
    }
}

bool Queue::post_atomic(const Atomic& atomic) {
    return endpoint_.atomic(atomic.op, atomic.result, place_of(atomic.remote, atomic.op.width),
                            atomic.done) != Post::retry;
}

void Queue::flush() {
    wanted_ = issued;
    if (is_advancing_ || is_complete()) {
        return;
    }
    flush_covers_ = issued;
    const Post post = signals_.empty() ? endpoint_.flush(flushed_) : Post::retry;
    if (post == Post::done) {
        return complete_up_to(issued);
    }
    is_flushing_ = post == Post::pending;
    is_advancing_ = true;
    sender_.advancing_.push_back(this);
    advance();
}

// Returns whether there is more to do.
bool Queue::advance() {
    while (!is_flushing_ || flushed_.done()) {
        if (std::exchange(is_flushing_, false)) {
            // A signal is not complete before another flush has followed it.
            complete_up_to(
                std::min(flush_covers_, signals_.empty() ? UINT64_MAX : signals_.front().number - 1));
            const auto first_left = std::ranges::find_if(signals_, [&](const DeferredSignal& deferred) {
                return deferred.number > flush_covers_ || !post_atomic(deferred.signal);
            });
            signals_.erase(signals_.begin(), first_left);
        }
        if (completed >= wanted_ && signals_.empty()) {
            return false;
        }
        flush_covers_ = issued;
        if (endpoint_.flush(flushed_) == Post::retry) {
            break;
        }
        is_flushing_ = true;
    }
    return true;
}

Sender::Sender(Worker& worker, const Registry* registry) : NetworkSender(Route::rma, worker, registry) {
    worker.add_client(*this);
}

// Calls `post(queue)` once fences and flow control allow, and again if it returns false.
void Sender::issue(int pe, Next next, std::size_t size, bool touches_device, const auto& post) {
    std::optional<device::Gpu::Scope> scope; // for what the fabric asks of the driver
    if (touches_device) {
        scope.emplace(worker_.transport.gpu.gpu());
    }
    Link& link = worker_.link_to(pe);
    NetworkSender::issue([&] {
        std::unique_ptr<SendQueue>& owner = link.queue(Route::rma);
        if (!owner) {
            worker_.unlock(); // for the launcher
            const PeerAddress& address = worker_.addresses.of(pe);
            worker_.lock();
            owner = owner ? std::move(owner) : std::make_unique<Queue>(*this, worker_, link, address);
        }
        auto& queue = static_cast<Queue&>(*owner);
        if (next == Next::atomic) {
            check_atomics(queue);
        }
        const bool is_stream = queue.hot_until_ != 0 && queue.issued >= queue.hot_until_;
        // The NIC's fence holds back only the next operation, so the queue stays cold until it is flushed.
        const bool is_fenced = queue.completed < queue.fenced;
        if (!worker_.admits(queue, &link)) {
            return false;
        }
        if (queue.issued - queue.completed >= operation_window ||
            (is_fenced &&
             (touches_device || !queue.signals_.empty() || !queue.endpoint_.fence(next, size))) ||
            !post(queue)) {
            queue.flush();
            return false;
        }
        if (queue.issued - queue.wanted_ >= flush_interval) {
            queue.flush();
        }
        queue.hot_until_ =
            is_fenced ? 0 : std::min(queue.issued + flush_interval, queue.completed + operation_window);
        note_operation(queue, is_stream);
        return true;
    });
}

void Sender::put_by_protocol(const Transfer& put, const Atomic* signal) {
    put.for_each_piece(longest_network_piece, [&](const Transfer& piece) {
        const bool is_last = piece.local + piece.size == put.local + put.size;
        issue(put.pe, Next::put, piece.size, put.touches_device(), [&](Queue& queue) {
            Post post = Post::retry;
            protocols_.send(piece, [&](const Transfer& payload, Protocol protocol) {
                post = queue.endpoint_.put(payload.local, payload.size,
                                           queue.place_of(payload.remote, payload.size),
                                           source_completion_of(payload));
                worker_.counts.rma.puts.at(static_cast<std::size_t>(protocol)) += post != Post::retry ? 1 : 0;
            });
            if (post == Post::retry) {
                return false;
            }
            ++queue.issued;
            worker_.note_put(signal == nullptr ? put.size : 0);
            if (is_last && signal != nullptr) {
                check_atomics(queue);
                ++queue.issued;
                ++worker_.counts.rma.others;
                // Right behind its put, or where the NIC cannot keep their order, after a flush.
                if (!queue.signals_.empty() || !queue.endpoint_.fence(Next::signal, 0) ||
                    !queue.post_atomic(*signal)) {
                    queue.signals_.push_back({queue.issued, *signal});
                    queue.flush();
                    worker_.poll_soon();
                }
            }
            return true;
        });
    });
}

void Sender::get(const Transfer& get) {
    get.for_each_piece(longest_network_piece, [&](const Transfer& piece) {
        issue(get.pe, Next::get, piece.size, get.touches_device(), [&](Queue& queue) {
            return queue.endpoint_.get(piece.local, piece.size, queue.place_of(piece.remote, piece.size),
                                       get.done) != Post::retry &&
                   (++queue.issued, ++worker_.counts.rma.others, true);
        });
    });
}

void Sender::atomic(const Atomic& atomic) {
    issue(atomic.pe, Next::atomic, 0, false, [&](Queue& queue) {
        return queue.post_atomic(atomic) && (++queue.issued, ++worker_.counts.rma.others, true);
    });
}

// The fabric chooses for each endpoint. One that emulated atomics, among others that offload them, would lose
// updates.
void Sender::check_atomics(Queue& queue) const {
    if (!std::exchange(queue.has_checked_atomics_, true) && !queue.endpoint_.offloads_atomics() &&
        worker_.transport.nic_offloads_atomics) {
        abort_job(fmt::format(
            "the link to PE {} cannot offload atomics, and updates would be lost against those that other "
            "links offload. Set SHMEM_ATOMICS=cpu, or choose matching ports with UCX_NET_DEVICES.",
            queue.pe));
    }
}

// Under the nic policy, atomics reach local peers by this route, and a store may follow them.
Ticket Sender::fence() {
    const std::scoped_lock lock(worker_);
    worker_.fence();
    Ticket ticket = 0;
    if (worker_.transport.policy.atomics_by_nic) {
        for (const int pe : worker_.transport.layout.local_pes()) {
            if (Link* const link = worker_.find(pe); link != nullptr && link->queue(route_)) {
                ticket = mark_queue(*link->queue(route_), ticket);
            }
        }
    }
    return ticket;
}

bool Sender::advance() {
    bool has_signals = false;
    std::erase_if(advancing_, [&](Queue* queue) {
        queue->is_advancing_ = queue->advance();
        has_signals = has_signals || !queue->signals_.empty();
        return !queue->is_advancing_;
    });
    return has_signals;
}

// What the fabric has accepted may still be queued inside it, and only completion shows that it has left.
bool Sender::on_tick() {
    for (SendQueue* const queue : incomplete_) {
        queue->flush();
        queue->cool();
    }
    forget_complete_queues();
    return !incomplete_.empty();
}

} // namespace isoshmem::nic
