#include "fabric/ucx/endpoint.hpp"

#include <fmt/ranges.h>

#include <utility>

namespace isoshmem {
namespace {

ucp_rkey_h rkey_of(fabric::Remote place) {
    return reinterpret_cast<ucp_rkey_h>(place.key);
}

ucp_atomic_op_t opcode_for(const AtomicOp& op) {
    static_assert(std::endian::native == std::endian::little, "a narrow operand is the start of a wide one");
    // In the order of AtomicKind. A fetch adds 0.
    static constexpr std::array opcodes{UCP_ATOMIC_OP_ADD, UCP_ATOMIC_OP_SWAP, UCP_ATOMIC_OP_CSWAP,
                                        UCP_ATOMIC_OP_ADD, UCP_ATOMIC_OP_AND,  UCP_ATOMIC_OP_OR,
                                        UCP_ATOMIC_OP_XOR};
    return opcodes[static_cast<std::size_t>(op.kind)];
}

} // namespace

UcxEndpoint::UcxEndpoint(UcxWorker& worker, int pe, fabric::Bytes address) : worker_(worker) {
    ucp_ep_params_t parameters{};
    parameters.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    parameters.address = reinterpret_cast<const ucp_address_t*>(address.data());
    // UCX's mode for surviving a peer stays off, since it rules out some transports. A broken connection is
    // reported all the same, sooner than a heartbeat would and before UCX trips over the operations on it.
    parameters.err_handler.arg = this;
    parameters.err_handler.cb = [](void* self, ucp_ep_h, ucs_status_t status) noexcept {
        if (const auto& endpoint = *static_cast<UcxEndpoint*>(self); !endpoint.worker_.expects_hang_ups) {
            check_traffic(status, endpoint.peer.pe);
        }
    };
    peer.pe = pe;
    ucp_ep_h made = nullptr;
    check_connection(ucx().ep_create(worker.handle(), &parameters, &made), pe);
    peer.handle = made;
    rma = this;
    const Resources all = lanes();
    does_rdma = !with_rdma(all).empty();
    is_ordered_ = worker.settings.nic_fence && has_one_ordered_lane(all);
    fences_puts_ = is_ordered_ && fence_holds_puts(all, ucx_version());
    reads_back_ = worker.settings.read_back.value_or(does_rdma);
}

std::string UcxEndpoint::printed() const {
    return printed_by([this](FILE* stream) { ucx().ep_print_info(handle(), stream); });
}

Resources UcxEndpoint::lanes() const {
#if UCP_API_VERSION >= UCP_VERSION(1, 14)
    std::array<ucp_transport_entry_t, 64> lanes{};
    ucp_ep_attr_t attributes{};
    attributes.field_mask = UCP_EP_ATTR_FIELD_TRANSPORTS;
    attributes.transports = {lanes.data(), lanes.size(), sizeof lanes[0]};
    check(ucx().ep_query(handle(), &attributes), "describe an endpoint");
    Resources names;
    for (const ucp_transport_entry_t& lane : std::span(lanes).first(attributes.transports.num_entries)) {
        if (lane.transport_name != nullptr) {
            names.push_back(fmt::format("{}/{}", lane.transport_name, lane.device_name));
        }
    }
    return names;
#else
    return resources_in(printed(), " lane[");
#endif
}

std::string UcxEndpoint::describe() const {
    return fmt::format("{}", fmt::join(lanes(), ", "));
}

void UcxEndpoint::close(Completion& closed) {
    release_all_keys();
    if (ucs_status_ptr_t status = ucx().ep_close(handle(), &worker_.spare->parameters);
        UCS_PTR_IS_PTR(status)) {
        worker_.track(status, peer.pe, &closed, this, &UcxEndpoint::after_close);
    }
}

fabric::Key* UcxEndpoint::unpack(const std::byte* packed, bool is_on_device) {
    ucp_rkey_h key = nullptr;
    check_traffic(ucx().rkey_unpack(handle(), packed, &key), peer.pe);
    auto* const opaque = reinterpret_cast<fabric::Key*>(keys_.emplace_back(key).get());
    device_key_ = is_on_device ? opaque : device_key_;
    return opaque;
}

void UcxEndpoint::release(fabric::Key* key) {
    std::erase_if(keys_, [&](const RemoteKey& owned) { return owned.get() == rkey_of({0, key}); });
}

ucp_request_param_t UcxEndpoint::parameters_for(const void* local, std::size_t size) const {
    ucp_request_param_t parameters = worker_.spare->parameters;
    if (size > longest_short_transfer) {
        parameters.memh = static_cast<ucp_mem_h>(worker_.registry.handle_for(local, size));
        parameters.op_attr_mask |= parameters.memh != nullptr ? UCP_OP_ATTR_FIELD_MEMH : 0;
    }
    return parameters;
}

fabric::Post UcxEndpoint::put(const void* source, std::size_t size, Remote dest, Completion* done) {
    if (size > longest_plain_put_ || dest.key == device_key_) [[unlikely]] {
        return unusual_put(source, size, dest, done);
    }
    written_[0] = dest;
    ucs_status_ptr_t status =
        worker_.put(handle(), source, size, dest.address, rkey_of(dest), &worker_.spare->parameters);
    return status == nullptr ? Post::done : track_put(status, done);
}

// While a fenced put waited in UCX, another operation could use up its fence. So it is posted at once or not
// at all.
[[gnu::noinline]] fabric::Post UcxEndpoint::unusual_put(const void* source, std::size_t size, Remote dest,
                                                        Completion* done) {
    const bool is_fenced = std::exchange(longest_plain_put_, longest_short_transfer) == 0;
    ucp_request_param_t parameters = parameters_for(source, size);
    parameters.op_attr_mask |= is_fenced ? UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL : 0;
    written_.at(dest.key == device_key_ ? 1 : 0) = dest;
    return track_put(worker_.put(handle(), source, size, dest.address, rkey_of(dest), &parameters), done);
}

[[gnu::noinline]] fabric::Post UcxEndpoint::track_put(ucs_status_ptr_t status, Completion* done) {
    const Post post = worker_.track(status, peer.pe, done, this, &UcxEndpoint::after_put);
    pending_puts_ += post == Post::pending ? 1 : 0;
    return post;
}

fabric::Post UcxEndpoint::get(void* dest, std::size_t size, Remote source, Completion* done) {
    has_unflushed_reads_ = true;
    const auto call = [&](const ucp_request_param_t& parameters) __attribute__((always_inline)) {
        return worker_.get(handle(), dest, size, source.address, rkey_of(source), &parameters);
    };
    ucs_status_ptr_t status =
        size <= longest_short_transfer ? call(worker_.spare->parameters) : call(parameters_for(dest, size));
    return worker_.track(status, peer.pe, done, this);
}

bool UcxEndpoint::offloads_atomics() {
    if (atomics_ == AtomicLane::unknown) {
        const Resources lanes = resources_in(printed(), " amo#");
        atomics_ = lanes.empty()                        ? AtomicLane::emulation
                   : with_rdma(lanes) == lanes          ? AtomicLane::nic
                   : lanes.front().starts_with("self/") ? AtomicLane::own_cpu
                                                        : AtomicLane::emulation;
    }
    return atomics_ == AtomicLane::nic;
}

fabric::Post UcxEndpoint::atomic(const AtomicOp& op, void* result, Remote target, Completion* done) {
    if (!atomics_are_routine_ || result != nullptr || op.kind < AtomicKind::add) [[unlikely]] {
        return unusual_atomic(op, result, target, done);
    }
    UcxWorker::Request& request = *worker_.spare;
    has_unflushed_reads_ = true;
    written_[0] = target;
    request.operand = op.operand;
    ucs_status_ptr_t status = worker_.atomic(handle(), opcode_for(op), &request.operand, 1, target.address,
                                             rkey_of(target), &request.for_update[op.width / 8]);
    return status == nullptr ? Post::done : track_update(status);
}

[[gnu::noinline]] fabric::Post UcxEndpoint::track_update(ucs_status_ptr_t status) {
    return worker_.track(status, peer.pe, nullptr, this) == Post::retry ? Post::retry
                                                                        : Post::done; // we keep the operand
}

[[gnu::noinline]] fabric::Post UcxEndpoint::unusual_atomic(const AtomicOp& op, void* result, Remote target,
                                                           Completion* done) {
    // What UCX's self transport would do, except that Debian's 1.13.1 gets fetching and, or and xor wrong.
    if (atomics_ == AtomicLane::own_cpu) {
        apply_atomic(op, reinterpret_cast<std::byte*>(target.address), result);
        return Post::done;
    }
    // Operations queue in order while UCX connects. If that fails, UCX 1.22 aborts the process on finding an
    // atomic there. So a get goes first, whose callback names the lost PE and never returns.
    if (!std::exchange(atomics_are_routine_, true)) {
        read(target);
    }
    UcxWorker::Request& request = *worker_.spare;
    request.operand = op.operand;
    has_unflushed_reads_ = true;
    if (op.kind < AtomicKind::add && result == nullptr) {
        result = &request.unwanted_result; // UCX has no plain atomic store
    }
    // A compare-swap takes its comparand as the operand, and its new value in the reply buffer.
    if (op.kind == AtomicKind::compare_swap) {
        request.operand = op.comparand;
        std::memcpy(result, &op.operand, op.width);
    }
    if (op.kind != AtomicKind::fetch) {
        written_[0] = target;
    }
    ucp_request_param_t parameters = request.for_update[op.width / 8];
    parameters.op_attr_mask |= result != nullptr ? UCP_OP_ATTR_FIELD_REPLY_BUFFER : 0;
    parameters.reply_buffer = result;
    return worker_.track(worker_.atomic(handle(), opcode_for(op), &request.operand, 1, target.address,
                                        rkey_of(target), &parameters),
                         peer.pe, done, this);
}

// In one queue, the target executes a get or an atomic after all that was posted before it, even with
// adaptive routing (mlx5dv_create_qp(3)). So it does no harm if UCX delays one, and a later operation uses up
// its fence. But anything can overtake a put that still waits in UCX, and nothing waits for a write to
// another PCIe device. An emulated atomic is an active message, which is not in that order.
bool UcxEndpoint::fence(fabric::Next next, std::size_t size) {
    using fabric::Next;
    const bool follows_puts = is_ordered_ && pending_puts_ == 0 && written_[1].key == nullptr &&
                              (flushing_ == nullptr || device_key_ == nullptr);
    const bool follows_all = follows_puts && !has_unflushed_reads_ && flushing_ == nullptr;
    if (size > longest_short_transfer || !(next == Next::signal ? follows_puts : follows_all) ||
        (next == Next::put && !fences_puts_) || (next >= Next::atomic && atomics_ != AtomicLane::nic)) {
        return false;
    }
    check_traffic(ucx().worker_fence(worker_.handle()), peer.pe);
    longest_plain_put_ = next == Next::put ? 0 : longest_plain_put_;
    return true;
}

// A get whose result nobody needs.
void UcxEndpoint::read(Remote place) {
    UcxWorker::Request& request = *worker_.spare;
    worker_.track(worker_.get(handle(), &request.unwanted_result, 1, place.address, rkey_of(place),
                              &request.parameters),
                  peer.pe, nullptr, this);
}

[[gnu::always_inline]] inline fabric::Post UcxEndpoint::flush_again(Completion* done) {
    const Post post = worker_.track(worker_.flush(handle(), &worker_.spare->parameters), peer.pe, done, this,
                                    &UcxEndpoint::after_flush);
    flushing_ = post == Post::pending ? done : nullptr;
    return post;
}

fabric::Post UcxEndpoint::flush(Completion& done) {
    has_unflushed_reads_ = false;
    if (reads_back_) {
        return flush_with_read_back(done);
    }
    written_[1].key = nullptr;
    return flush_again(&done);
}

// UCX's flush waits for acknowledgements. Under PCIe relaxed ordering an acknowledged write may still be on
// its way from the NIC to memory. A read overtakes no write from that NIC to that memory, so a get ends that.
// It can follow at once if the writes are ahead of it in one queue. Otherwise it waits for their
// acknowledgements.
[[gnu::noinline]] fabric::Post UcxEndpoint::flush_with_read_back(Completion& done) {
    const Written written = std::exchange(written_, {});
    if (is_ordered_ && pending_puts_ == 0) {
        read_back(written);
        return flush_again(&done);
    }
    if (flush_again(&done) == Post::pending) {
        to_read_back_ = std::make_unique<Written>(written);
        return Post::pending;
    }
    return read_back(written) ? flush_again(&done) : Post::done;
}

// Returns whether there was anything to read.
bool UcxEndpoint::read_back(const Written& places) {
    for (const Remote place : places) {
        if (place.key != nullptr) {
            read(place);
        }
    }
    return places[0].key != nullptr || places[1].key != nullptr;
}

void UcxEndpoint::after_flush() {
    Completion* const done = std::exchange(flushing_, nullptr);
    if (const std::unique_ptr<Written> places = std::move(to_read_back_); places && read_back(*places)) {
        flush_again(done);
    }
}

} // namespace isoshmem
