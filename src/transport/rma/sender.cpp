#include "transport/rma/sender.hpp"

#include "transport/transport.hpp"

namespace isoshmem::rma {
namespace {

// Operations that a link may have unflushed. UCX's emulation would otherwise queue without bound.
constexpr std::uint64_t operation_window = 512;

ucp_atomic_op_t opcode_of(AtomicKind kind) {
    // In the order of AtomicKind. A fetch adds 0.
    constexpr std::array opcodes{UCP_ATOMIC_OP_ADD, UCP_ATOMIC_OP_SWAP, UCP_ATOMIC_OP_CSWAP,
                                 UCP_ATOMIC_OP_ADD, UCP_ATOMIC_OP_AND,  UCP_ATOMIC_OP_OR,
                                 UCP_ATOMIC_OP_XOR};
    return opcodes[static_cast<std::size_t>(kind)];
}

void store_word(void* to, std::uint64_t value, std::size_t width) {
    const auto half = static_cast<std::uint32_t>(value);
    width == sizeof half ? std::memcpy(to, &half, sizeof half) : std::memcpy(to, &value, sizeof value);
}

} // namespace

Sender::Sender(Transport& transport, Channel& channel)
    : transport_(transport), channel_(channel), registry_(transport.network->ucx_context().registry()),
      protocols_(Route::rma, transport.settings, transport.packets, &registry_) {}

// Calls `post(link)` once flow control allows.
void Sender::issue(int pe, bool touches_device, const auto& post) {
    std::optional<device::Gpu::Scope> scope; // for what UCX asks of the driver
    if (touches_device) {
        scope.emplace(transport_.gpu.gpu());
    }
    channel_.issue(pe, Route::rma, [&](Link& link) {
        SendQueue& queue = link.rma;
        // No room while a quiet waits for deferred signals, or another thread could keep adding to those.
        if (queue.issued - queue.flushed + queue.deferred_signals >= operation_window ||
            !queue.waiting_for_signals.empty()) {
            return false;
        }
        incomplete_.add(link);
        post(link);
        if (queue.issued - queue.flush_started >= operation_window / 4) {
            start_flush(link, nullptr);
        }
        return true;
    });
}

void Sender::put_by_protocol(const Transfer& put, const Atomic* signal) {
    put.for_each_piece(longest_network_piece, [&](const Transfer& piece) {
        issue(put.pe, put.touches_device(), [&](Link& link) {
            protocols_.send(piece, [&](const Transfer& payload, Protocol protocol) {
                ++puts_.at(static_cast<std::size_t>(protocol));
                const auto [address, key] = target_of(link, payload.remote, payload.size);
                Request& request = take_request(link);
                // Given no registration, UCX puts a short payload into the request itself.
                const ucp_request_param_t parameters = protocol == Protocol::in_line
                                                           ? calling<&Request::finished>(&request)
                                                           : parameters_for(request, payload);
                track(ucx().put(link.endpoint(), payload.local, payload.size, address, key, &parameters),
                      request, payload.done);
            });
            // UCX may carry a put and an atomic on different lanes, so only a flush puts them in order. The
            // signal leaves from the flush's callback, and the caller does not wait for it.
            if (signal != nullptr && piece.local + piece.size == put.local + put.size) {
                ++link.rma.deferred_signals;
                start_flush(link, nullptr, signal);
            }
        });
    });
}

void Sender::get(Transfer get) {
    get.for_each_piece(longest_network_piece, [&](const Transfer& piece) {
        issue(get.pe, get.touches_device(), [&](Link& link) {
            const auto [address, key] = target_of(link, piece.remote, piece.size);
            Request& request = take_request(link);
            const ucp_request_param_t parameters = parameters_for(request, piece);
            track(ucx().get(link.endpoint(), piece.local, piece.size, address, key, &parameters), request,
                  get.done);
        });
    });
}

void Sender::atomic(Atomic atomic) {
    issue(atomic.pe, false, [&](Link& link) { post_atomic(link, atomic); });
}

void Sender::post_atomic(Link& link, const Atomic& atomic) {
    const AtomicOp& op = atomic.op;
    const auto [address, key] = target_of(link, atomic.remote, op.width);
    if (link.pe() == transport_.layout.my_pe()) {
        if (!has_own_cpu_atomics_) {
            has_own_cpu_atomics_ = link.has_own_cpu_atomics();
        }
        // What UCX's self transport would do, except that Debian's 1.13.1 gets fetching and, or and xor
        // wrong.
        if (*has_own_cpu_atomics_) {
            ++operations_;
            return apply_atomic(op, reinterpret_cast<std::byte*>(address), atomic.result);
        }
    }
    // Operations queue in order while UCX connects. If that fails, UCX 1.22 aborts the process on finding an
    // atomic there. So a get goes first, whose callback names the lost PE and never returns.
    if (link.rma.issued == 0) {
        Request& first = take_request(link);
        const ucp_request_param_t parameters = calling<&Request::finished>(&first);
        track(ucx().get(link.endpoint(), &first.unwanted_result, op.width, address, key, &parameters), first,
              nullptr);
        --operations_; // it is not the program's
    }
    Request& request = take_request(link);
    const bool compares = op.kind == AtomicKind::compare_swap;
    void* result = atomic.result;
    if (result == nullptr && (compares || op.kind == AtomicKind::swap)) {
        result = &request.unwanted_result; // UCX has no plain atomic store
    }
    // A compare-swap takes its comparand as the operand, and its new value in the reply buffer.
    store_word(&request.operand, compares ? op.comparand : op.operand, op.width);
    if (compares) {
        store_word(result, op.operand, op.width);
    }
    ucp_request_param_t parameters = calling<&Request::finished>(&request);
    parameters.op_attr_mask |=
        UCP_OP_ATTR_FIELD_DATATYPE | (result != nullptr ? UCP_OP_ATTR_FIELD_REPLY_BUFFER : 0);
    parameters.datatype = ucp_dt_make_contig(op.width);
    parameters.reply_buffer = result;
    track(
        ucx().atomic_op(link.endpoint(), opcode_of(op.kind), &request.operand, 1, address, key, &parameters),
        request, atomic.result != nullptr ? atomic.done : nullptr);
}

Sender::Target Sender::target_of(Link& link, Location remote, std::size_t size) {
    const std::size_t index = index_of(remote.segment);
    const bool is_fixed = index < registered_segments;
    const std::uint64_t address = is_fixed ? link.rma.bases[index] + remote.offset
                                           : transport_.segments.address_in_window(remote, size, link.pe());
    RemoteKey& key = is_fixed ? link.rma.keys[index] : link.rma.window_keys[remote.segment];
    if (!key) [[unlikely]] {
        const std::byte* const packed = is_fixed
                                            ? link.address().packed_keys[index].data()
                                            : transport_.segments.parts_of(remote.segment)->key_of(link.pe());
        ucp_rkey_h unpacked = nullptr;
        check_traffic(ucx().rkey_unpack(link.endpoint(), packed, &unpacked), link.pe());
        key.reset(unpacked);
    }
    return {address, key.get()};
}

Sender::Request& Sender::take_request(Link& link) {
    if (free_requests_.empty()) {
        free_requests_.push_back(&requests_.emplace_back(Request{this}));
    }
    Request& request = *free_requests_.back();
    free_requests_.pop_back();
    request.link = &link;
    return request;
}

ucp_request_param_t Sender::parameters_for(Request& request, const Transfer& transfer) const {
    ucp_request_param_t parameters = calling<&Request::finished>(&request);
    parameters.memh = registry_.handle_for(transfer.local, transfer.size);
    parameters.op_attr_mask |= parameters.memh != nullptr ? UCP_OP_ATTR_FIELD_MEMH : 0;
    return parameters;
}

// No callback can come before the lock is released or the worker progresses, so `done` hears of it in time.
void Sender::track(ucs_status_ptr_t status, Request& request, Completion* done) {
    ++request.link->rma.issued;
    ++operations_;
    if (!UCS_PTR_IS_PTR(status)) {
        check_traffic(UCS_PTR_STATUS(status), request.link->pe());
        return free_requests_.push_back(&request);
    }
    request.done = done;
    if (done != nullptr) {
        done->expect();
    }
}

void Sender::Request::finished(ucs_status_t status) {
    check_traffic(status, link->pe());
    ++link->rma.callbacks;
    if (done != nullptr) {
        done->finish();
    }
    sender->free_requests_.push_back(this);
}

void Sender::flush_links(Completion& done, std::optional<int> pe) {
    const std::scoped_lock lock(channel_.worker());
    if (!pe) {
        incomplete_.remove_if([&](Link& link) { return flush(link, &done), link.rma.is_complete(); });
    } else if (Link* const link = channel_.links().find(*pe)) {
        flush(*link, &done);
    }
}

// Under the nic policy, atomics reach local peers by this route. A later store to one of those passes through
// nothing that could hold it back, so the fence must complete them.
void Sender::order_links() {
    channel_.fence();
    if (transport_.policy.atomics_by_nic) {
        Completion done;
        std::unique_lock lock(channel_.worker());
        for (Link* const link : incomplete_) {
            if (transport_.layout.on_my_node(link->pe())) {
                flush(*link, &done);
            }
        }
        lock.unlock();
        transport_.progress.wait_until([&] { return done.done(); }, Awaited::transfer, &channel_);
    }
}

void Sender::flush(Link& link, Completion* done) {
    SendQueue& queue = link.rma;
    if (queue.is_complete() ||
        (done == nullptr && (queue.flush_started == queue.issued || queue.deferred_signals != 0))) {
        return;
    }
    if (done != nullptr) {
        done->expect();
    }
    queue.deferred_signals != 0 ? queue.waiting_for_signals.push_back(done) : start_flush(link, done);
}

void Sender::start_flush(Link& link, Completion* done, const Atomic* then_signal) {
    Request& request = take_request(link);
    request.done = done;
    request.flushed = link.rma.flush_started = link.rma.issued;
    request.then_signal = then_signal != nullptr ? std::optional(*then_signal) : std::nullopt;
    ++link.rma.flushes_under_way;
    const ucp_request_param_t parameters = calling<&Request::flush_finished>(&request);
    follow_up<&Request::flush_finished>(ucx().ep_flush(link.endpoint(), &parameters), &request);
}

void Sender::Request::flush_finished(ucs_status_t status) {
    check_traffic(status, link->pe());
    SendQueue& queue = link->rma;
    --queue.flushes_under_way;
    queue.flushed = std::max(queue.flushed, flushed);
    if (done != nullptr) {
        done->finish();
    }
    if (then_signal) {
        sender->post_atomic(*link, *then_signal);
        if (--queue.deferred_signals == 0) {
            for (Completion* const waiter : std::exchange(queue.waiting_for_signals, {})) {
                sender->start_flush(*link, waiter);
            }
        }
    }
    sender->free_requests_.push_back(this);
}

bool Sender::hasten() {
    bool is_busy = false;
    for (Link* const link : incomplete_) {
        flush(*link, nullptr);
        is_busy = is_busy || !link->rma.is_complete();
    }
    return is_busy;
}

void Sender::add_to(TrafficCounts& counts) const {
    counts.rma_operations += operations_;
    std::ranges::transform(counts.puts, puts_, counts.puts.begin(), std::plus());
}

} // namespace isoshmem::rma
