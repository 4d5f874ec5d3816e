#include "transport/rma/sender.hpp"

#include "transport/transport.hpp"

namespace isoshmem::rma {
namespace {

// Operations that a link may have unflushed. UCX's emulation would otherwise queue without bound.
constexpr std::uint64_t operation_window = 512;

constexpr std::uint64_t flush_interval = operation_window / 4;

// The NIC's fence holds back one work request, and UCX needs no more than one for this much.
constexpr std::size_t longest_fenced_transfer = 256;

} // namespace

Sender::Sender(Transport& transport, Channel& channel)
    : channel_(channel), links_(channel.links().view()), transport_(transport),
      registry_(transport.network->ucx_context().registry()),
      protocols_(Route::rma, transport.settings, transport.packets, &registry_) {
    spare_ = &take_request(nullptr);
    spare_flush_ = &take_request(nullptr);
}

Sender::Request::Request(Sender& owner)
    : for_transfer(calling<&Request::finished>(this)), for_atomic(for_transfer),
      for_flush(calling<&Request::flush_finished>(this)), sender(owner) {}

// Calls `post(link)` once flow control allows, and again if it returns false. Then it prepares the fast path
// for the operations that follow.
void Sender::issue(int pe, bool is_short, bool touches_device, const auto& post) {
    std::optional<device::Gpu::Scope> scope; // for what UCX asks of the driver
    if (touches_device) {
        scope.emplace(transport_.gpu.gpu());
    }
    channel_.issue(pe, Route::rma, is_short && !touches_device, [&](Link& link) {
        SendQueue& queue = link.rma;
        // No room while a quiet waits for deferred signals, or another thread could keep adding to those.
        if (queue.issued - queue.flushed + queue.deferred_signals >= operation_window ||
            !queue.waiting_for_signals.empty()) {
            return false;
        }
        incomplete_.add(link);
        if (!post(link)) {
            return false;
        }
        if (queue.issued - queue.flush_started >= flush_interval) {
            start_flush(link, nullptr);
        }
        // On the link to this PE itself, a callback can come in the middle of a call and want the spare
        // request.
        if (pe != transport_.layout.my_pe()) {
            if (!transport_.segments.local(Segment::heap).empty()) {
                target_of(link, {Segment::heap, 0}, 0); // which unpacks the key
            }
            const RouteQuery query{OperationKind::put, transport_.peer(pe), transport_.layout.on_my_node(pe)};
            queue.is_data_route = select_route(transport_.policy, query).route == Route::rma;
            queue.fast_until =
                std::min(queue.flush_started + flush_interval, queue.flushed + operation_window);
        }
        return true;
    });
}

void Sender::put_by_protocol(Transfer put, const Atomic* signal) {
    put.for_each_piece(longest_network_piece, [&](const Transfer& piece) {
        const bool is_short = protocols_.goes_inline(piece) && piece.size <= longest_fenced_transfer;
        issue(put.pe, is_short, put.touches_device(), [&](Link& link) {
            bool is_accepted = false;
            protocols_.send(piece, [&](const Transfer& payload, Protocol protocol) {
                is_accepted = post_put(link, payload, protocol);
            });
            if (is_accepted && piece.local + piece.size == put.local + put.size) {
                signal != nullptr ? post_signal(link, *signal) : channel_.note_put(link, put.size);
            }
            return is_accepted;
        });
    });
}

// False if the put relies on the NIC's fence and cannot be posted at once. While it waited in UCX, another
// operation on the endpoint could use up that fence.
bool Sender::post_put(Link& link, const Transfer& put, Protocol protocol) {
    SendQueue& queue = link.rma;
    const auto [address, key] = target_of(link, put.remote, put.size);
    Request& request = take_request(&link);
    // Given no registration, UCX puts a short payload into the request itself.
    ucp_request_param_t parameters =
        protocol == Protocol::in_line ? request.for_transfer : parameters_for(request, put);
    const bool is_fenced_at_nic = !link.order.has_passed(channel_.fences());
    parameters.op_attr_mask |= is_fenced_at_nic ? UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL : 0;
    ucs_status_ptr_t status = ucp_put_(link.endpoint(), put.local, put.size, address, key, &parameters);
    if (is_fenced_at_nic && status == UCS_STATUS_PTR(UCS_ERR_NO_RESOURCE)) {
        queue.last_unposted_put = queue.issued; // so the next attempt flushes instead
        free_requests_.push_back(&request);
        return false;
    }
    ++puts_.at(static_cast<std::size_t>(protocol));
    ++operations_;
    queue.last_put = ++queue.issued;
    if (!track(status, request, channel_.source_completion_of(put)) || put.touches_device()) {
        queue.last_unposted_put = queue.issued;
    }
    return true;
}

// Right behind its put. Where the NIC cannot keep their order, the signal leaves from the callback of a
// flush. An active message that waits for credit could hold the signal in UCX, while another operation used
// up its fence.
void Sender::post_signal(Link& link, const Atomic& signal) {
    SendQueue& queue = link.rma;
    check_atomic_lane(link);
    if (queue.has_posted_puts_in_order() && queue.atomics == AtomicLane::nic && queue.deferred_signals == 0 &&
        link.am.is_complete()) {
        fence_at_nic(link);
        return post_atomic(link, signal);
    }
    ++queue.deferred_signals;
    start_flush(link, nullptr, &signal);
    if (queue.deferred_signals != 0) {
        channel_.note_deferred_signal();
    }
}

void Sender::issue_get(Transfer get) {
    get.for_each_piece(longest_network_piece, [&](const Transfer& piece) {
        issue(get.pe, piece.size <= longest_fenced_transfer, get.touches_device(), [&](Link& link) {
            const auto [address, key] = target_of(link, piece.remote, piece.size);
            Request& request = take_request(&link);
            const ucp_request_param_t parameters = parameters_for(request, piece);
            track(ucp_get_(link.endpoint(), piece.local, piece.size, address, key, &parameters), request,
                  get.done);
            link.rma.last_get_or_atomic = ++link.rma.issued;
            ++operations_;
            return true;
        });
    });
}

// An emulated atomic is an active message, which the NIC's fence does not hold back.
void Sender::issue_atomic(Atomic atomic) {
    issue(atomic.pe, transport_.nic_offloads_atomics, false, [&](Link& link) {
        check_atomic_lane(link);
        post_atomic(link, atomic);
        return true;
    });
}

// UCX chooses for each endpoint. One link that emulated atomics, among others that offload them, would lose
// updates.
void Sender::check_atomic_lane(Link& link) {
    if (link.rma.atomics != AtomicLane::unknown) {
        return;
    }
    const AtomicLane lane = link.find_atomic_lane();
    if (transport_.nic_offloads_atomics && lane != AtomicLane::nic) {
        abort_job(fmt::format(
            "the link to PE {} cannot offload atomics, and updates would be lost against those that other "
            "links offload. Set SHMEM_ATOMICS=cpu, or choose matching ports with UCX_NET_DEVICES.",
            link.pe()));
    }
    link.rma.atomics = lane;
    // Operations queue in order while UCX connects. If that fails, UCX 1.22 aborts the process on finding an
    // atomic there. So a get goes first, whose callback names the lost PE and never returns.
    if (link.rma.issued == 0 && lane != AtomicLane::own_cpu) {
        post_own_get(link);
    }
}

void Sender::post_atomic(Link& link, const Atomic& atomic) {
    const auto [address, key] = target_of(link, atomic.remote, atomic.op.width);
    ++operations_;
    // What UCX's self transport would do, except that Debian's 1.13.1 gets fetching and, or and xor wrong.
    if (link.rma.atomics == AtomicLane::own_cpu) {
        return apply_atomic(atomic.op, reinterpret_cast<std::byte*>(address), atomic.result);
    }
    Request& request = take_request(&link);
    link.rma.last_get_or_atomic = ++link.rma.issued;
    track(call_atomic(request, link, atomic, address, key), request, atomic.done);
}

// A get whose result nobody needs. It is not numbered, so a flush must follow it.
void Sender::post_own_get(Link& link) {
    const auto [address, key] = target_of(link, {Segment::control, 0}, 1);
    Request& request = take_request(&link);
    track(ucp_get_(link.endpoint(), &request.unwanted_result, sizeof request.unwanted_result, address, key,
                   &request.for_transfer),
          request, nullptr);
}

void Sender::fence_at_nic(const Link& link) {
    check_traffic(ucx().worker_fence(channel_.worker().handle()), link.pe());
}

Sender::Target Sender::target_of(Link& link, Location remote, std::size_t size) {
    SendQueue& queue = link.rma;
    const std::size_t index = index_of(remote.segment);
    const auto unpack = [&](const std::byte* packed) {
        ucp_rkey_h key = nullptr;
        check_traffic(ucx().rkey_unpack(link.endpoint(), packed, &key), link.pe());
        return RemoteKey(key);
    };
    if (index < SendQueue::common_segments) {
        if (!queue.keys[index]) {
            const PeerAddress::Region& region = link.address().regions.at(index);
            queue.keys[index] = unpack(region.packed_key.data());
            queue.bases[index] = region.base;
        }
        return {queue.bases[index] + remote.offset, queue.keys[index].get()};
    }
    const Window* const parts = transport_.segments.parts_of(remote.segment);
    const std::uint64_t address = parts != nullptr
                                      ? transport_.segments.address_in_window(remote, size, link.pe())
                                      : link.address().regions.at(index).base + remote.offset;
    if (!queue.other_keys) {
        queue.other_keys = std::make_unique<std::map<Segment, RemoteKey>>();
    }
    RemoteKey& key = (*queue.other_keys)[remote.segment];
    if (!key) {
        key = unpack(parts != nullptr ? parts->key_of(link.pe())
                                      : link.address().regions[index].packed_key.data());
    }
    return {address, key.get()};
}

Sender::Request& Sender::take_request(Link* link) {
    if (free_requests_.empty()) [[unlikely]] {
        free_requests_.push_back(&requests_.emplace_back(*this));
    }
    Request& request = *free_requests_.back();
    free_requests_.pop_back();
    request.link = link;
    return request;
}

ucp_request_param_t Sender::parameters_for(const Request& request, const Transfer& transfer) const {
    ucp_request_param_t parameters = request.for_transfer;
    parameters.memh = registry_.handle_for(transfer.local, transfer.size);
    parameters.op_attr_mask |= parameters.memh != nullptr ? UCP_OP_ATTR_FIELD_MEMH : 0;
    return parameters;
}

// Returns whether the call has completed at once. No callback can come before the worker next progresses, so
// `done` hears of it in time.
bool Sender::track(ucs_status_ptr_t status, Request& request, Completion* done) {
    if (!UCS_PTR_IS_PTR(status)) {
        check_traffic(UCS_PTR_STATUS(status), request.link->pe());
        free_requests_.push_back(&request);
        return true;
    }
    request.done = done;
    if (done != nullptr) {
        done->expect();
    }
    return false;
}

// NOLINTNEXTLINE(bugprone-exception-escape): within_callback catches all
void Sender::track_spare(ucs_status_ptr_t status, Link& link, Completion* done) noexcept {
    within_callback([&] {
        if (link.rma.last_put == link.rma.issued) {
            link.rma.last_unposted_put = link.rma.issued;
        }
        spare_->link = &link;
        track(status, *spare_, done);
        spare_ = &take_request(nullptr);
    });
}

void Sender::Request::finished(ucs_status_t status) {
    check_traffic(status, link->pe());
    ++link->rma.callbacks;
    if (done != nullptr) {
        done->finish();
    }
    sender.free_requests_.push_back(this);
}

void Sender::add_to(TrafficCounts& counts) const {
    counts.rma_operations += operations_ + fast_puts_;
    counts.puts[static_cast<std::size_t>(Protocol::in_line)] += fast_puts_;
    std::ranges::transform(counts.puts, puts_, counts.puts.begin(), std::plus());
}

} // namespace isoshmem::rma
