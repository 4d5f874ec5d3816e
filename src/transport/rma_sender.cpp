#include "transport/rma_sender.hpp"

#include <algorithm>
#include <utility>

namespace isoshmem::rma {
namespace {

ucp_atomic_op_t opcode_of(AtomicKind kind) {
    switch (kind) {
    case AtomicKind::swap:
        return UCP_ATOMIC_OP_SWAP;
    case AtomicKind::compare_swap:
        return UCP_ATOMIC_OP_CSWAP;
    case AtomicKind::bit_and:
        return UCP_ATOMIC_OP_AND;
    case AtomicKind::bit_or:
        return UCP_ATOMIC_OP_OR;
    case AtomicKind::bit_xor:
        return UCP_ATOMIC_OP_XOR;
    default:
        return UCP_ATOMIC_OP_ADD; // a fetch adds 0
    }
}

void store_word(void* to, std::uint64_t value, std::size_t width) {
    const auto half = static_cast<std::uint32_t>(value);
    std::memcpy(to, width == sizeof half ? static_cast<const void*>(&half) : &value, width);
}

} // namespace

Sender::Sender(Fabric& fabric, ucp_ep_h endpoint, int pe, std::string_view description)
    : fabric_(fabric), card_(fabric.card_of(pe)), endpoint_(endpoint), pe_(pe),
      own_cpu_atomics_(endpoint_has_own_cpu_atomics(description)) {}

void Sender::put(Location at, const Payload& payload) {
    ++puts_[static_cast<std::size_t>(payload.protocol)];
    const std::uint64_t target = address(at, payload.size);
    Slot& slot = next_slot(payload.reusable);
    // Given no registration, UCX puts a short payload into the request itself.
    const ucp_request_param_t parameters = payload.protocol == Protocol::in_line
                                               ? calling<&Slot::finished_later>(&slot)
                                               : parameters_for(slot, payload.data, payload.size);
    track(ucx().put(endpoint_, payload.data, payload.size, target, key(at.segment), &parameters), slot);
}

void Sender::put_signal(Location at, const Payload& payload, const am::Signal& signal) {
    // UCX may carry a put and an atomic on different lanes, so only a flush puts them in order. The signal
    // leaves from the flush's callback, and the caller does not wait for it.
    put(at, payload);
    ++deferred_signals_;
    start_flush(signal, {});
}

void Sender::get(void* dest, Location at, std::size_t size, Completion* arrived) {
    Slot& slot = next_slot(arrived);
    const ucp_request_param_t parameters = parameters_for(slot, dest, size);
    track(ucx().get(endpoint_, dest, size, address(at, size), key(at.segment), &parameters), slot);
}

void Sender::atomic(Location at, const AtomicOp& op, void* result, Completion* arrived) {
    Slot& slot = next_slot(arrived);
    if (own_cpu_atomics_) {
        // What UCX's self transport would do, except that Debian's 1.13.1 gets fetching and, or and xor
        // wrong.
        apply_atomic(op, reinterpret_cast<std::byte*>(address(at, op.width)), result);
        return track(UCS_STATUS_PTR(UCS_OK), slot);
    }
    if (issued_ == 1) {
        send_scout(at, op.width);
    }
    const bool compares = op.kind == AtomicKind::compare_swap;
    if (result == nullptr && (compares || op.kind == AtomicKind::swap)) {
        result = &slot.unwanted_result; // UCX has no plain atomic store
    }
    // A compare-swap takes its comparand as the operand, and its new value in the reply buffer.
    store_word(&slot.operand, compares ? op.comparand : op.operand, op.width);
    if (compares) {
        store_word(result, op.operand, op.width);
    }
    ucp_request_param_t parameters = calling<&Slot::finished_later>(&slot);
    parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
    parameters.datatype = ucp_dt_make_contig(op.width);
    if (result != nullptr) {
        parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_REPLY_BUFFER;
        parameters.reply_buffer = result;
    }
    track(ucx().atomic_op(endpoint_, opcode_of(op.kind), &slot.operand, 1, address(at, op.width),
                          key(at.segment), &parameters),
          slot);
}

// Operations queue in order while UCX connects. If that fails, UCX 1.22 aborts the process on finding an
// atomic there, so a get goes first, whose callback names the lost PE and never returns.
void Sender::send_scout(Location at, std::size_t width) {
    const ucp_request_param_t parameters = calling<&Slot::finished>(&scout_);
    follow_up<&Slot::finished>(ucx().get(endpoint_, &scout_.unwanted_result, width, address(at, width),
                                         key(at.segment), &parameters),
                               &scout_);
}

void Sender::complete(Completion* done) {
    if (is_complete() || (done == nullptr && (flush_started_ == issued_ || deferred_signals_ != 0))) {
        return;
    }
    std::vector<Completion*> waiters;
    if (done != nullptr) {
        done->expect();
        if (deferred_signals_ != 0) {
            return waiting_for_signals_.push_back(done);
        }
        waiters.push_back(done);
    }
    start_flush(std::nullopt, std::move(waiters));
}

Sender::Slot& Sender::next_slot(Completion* waiter) {
    // Twice the window, since signals are issued without asking for room.
    slots_.resize(2 * window);
    if (waiter != nullptr) {
        waiter->expect();
    }
    return slots_[issued_++ % slots_.size()] = {this, waiter, 0, 0};
}

ucp_request_param_t Sender::parameters_for(Slot& slot, const void* buffer, std::size_t size) const {
    ucp_request_param_t parameters = calling<&Slot::finished_later>(&slot);
    if (ucp_mem_h registration = fabric_.registry().handle_for(buffer, size)) {
        parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_MEMH;
        parameters.memh = registration;
    }
    return parameters;
}

void Sender::track(ucs_status_ptr_t request, Slot& slot) {
    follow_up<&Slot::finished>(request, &slot);
    if (issued_ - flush_started_ >= window / 4) {
        start_flush(std::nullopt, {});
    }
}

void Sender::Slot::finished(ucs_status_t status) {
    check_traffic(status, sender->pe_);
    if (waiter != nullptr) {
        std::exchange(waiter, nullptr)->finish();
    }
}

void Sender::Slot::finished_later(ucs_status_t status) {
    ++sender->finished_later_;
    finished(status);
}

void Sender::start_flush(std::optional<am::Signal> then_signal, std::vector<Completion*> waiters) {
    flush_started_ = issued_;
    Flush& flush = flushes_.emplace_back(Flush{this, issued_, then_signal, std::move(waiters)});
    const ucp_request_param_t parameters = calling<&Flush::finished>(&flush);
    follow_up<&Flush::finished>(ucx().ep_flush(endpoint_, &parameters), &flush);
}

void Sender::Flush::finished(ucs_status_t status) {
    Sender& self = *sender;
    check_traffic(status, self.pe_);
    self.flushed_ = std::max(self.flushed_, covers);
    for (Completion* const waiter : waiters) {
        waiter->finish();
    }
    const std::optional<am::Signal> signal = then_signal;
    self.flushes_.erase(
        std::ranges::find_if(self.flushes_, [this](const Flush& flush) { return &flush == this; }));
    if (signal) {
        self.atomic(signal->at, signal->op, nullptr, nullptr);
        if (--self.deferred_signals_ == 0 && !self.waiting_for_signals_.empty()) {
            self.start_flush(std::nullopt, std::exchange(self.waiting_for_signals_, {}));
        }
    }
}

std::uint64_t Sender::address(Location at, std::size_t size) const {
    return at.segment >= Segment::device ? fabric_.segments().address_in_window(at, size, pe_)
                                         : card_.bases.at(index_of(at.segment)) + at.offset;
}

ucp_rkey_h Sender::key(Segment segment) {
    RemoteKey& key = keys_[segment];
    if (!key) {
        const Window* const parts = fabric_.segments().parts_of(segment);
        const std::byte* const packed =
            parts != nullptr ? parts->key_of(pe_) : card_.packed_keys.at(index_of(segment)).data();
        ucp_rkey_h unpacked = nullptr;
        check_traffic(ucx().rkey_unpack(endpoint_, packed, &unpacked), pe_);
        key.reset(unpacked);
    }
    return key.get();
}

} // namespace isoshmem::rma
