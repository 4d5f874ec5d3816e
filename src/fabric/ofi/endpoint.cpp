#include "fabric/ofi/endpoint.hpp"

#include <utility>

namespace isoshmem::ofi {

using fabric::Post;

Endpoint::Endpoint(Queues& queues, Correspondent& target, const Settings& settings, bool has_rdma)
    : queues_(queues), target_(target),
      write_flags_(queues.domain.visibility == Visibility::delivery ? FI_DELIVERY_COMPLETE
                                                                    : FI_TRANSMIT_COMPLETE),
      reads_back_(settings.read_back.value_or(queues.domain.visibility != Visibility::delivery)) {
    peer = {&target, target.pe};
    rma = this;
    does_rdma = has_rdma;
}

// Where sends keep their order on the wire, the earlier ones have arrived when this one has. EFA sorts them
// only at the receiver, but ends each when it has arrived.
void Endpoint::close(Completion& closed) {
    if (target_.has_been_sent_to) {
        (target_.drained = &closed)->expect();
        Request& request = queues_.take();
        queues_.submit(request, {.kind = Operation::Kind::send,
                                 .peer = &target_,
                                 .local = request.buffer.first(0),
                                 .flags = FI_TRANSMIT_COMPLETE,
                                 .may_fail = true});
    }
}

std::string Endpoint::describe() const {
    return fmt::format("{}/{}", queues_.domain.info->fabric_attr->prov_name, queues_.domain.nic);
}

fabric::Key* Endpoint::unpack(const std::byte* packed, bool /*is_on_device*/) {
    return static_cast<fabric::Key*>(std::memcpy(&keys_.emplace_back(), packed, sizeof(Key)));
}

void Endpoint::release(fabric::Key* key) {
    keys_.remove_if([&](const Key& owned) { return static_cast<const void*>(&owned) == key; });
}

void Endpoint::submit(Request& request, Remote place, Operation operation) {
    const Key& key = *reinterpret_cast<const Key*>(place.key);
    operation.peer = &target_;
    operation.tag = key.key;
    operation.remote = place.address - key.origin;
    operation.requester = this;
    ++under_way_[operation.epoch % 2];
    queues_.submit(request, operation);
}

Post Endpoint::put(const void* source, std::size_t size, Remote dest, Completion* done) {
    Request& request = queues_.take();
    const bool is_copied = size <= Queues::small_buffer;
    void* const local =
        is_copied ? std::memcpy(request.buffer.data(), source, size) : const_cast<void*>(source);
    written_ = dest;
    submit(request, dest,
           {.kind = Operation::Kind::write,
            .local = {static_cast<std::byte*>(local), size},
            .flags = write_flags_,
            .done = is_copied ? nullptr : done,
            .epoch = epoch_});
    return is_copied ? Post::done : Post::pending;
}

// A short one passes through the request's buffer, so that it needs no registration.
Post Endpoint::get(void* dest, std::size_t size, Remote source, Completion* done) {
    Request& request = queues_.take();
    const bool is_copied = size <= Queues::small_buffer;
    submit(request, source,
           {.kind = Operation::Kind::read,
            .local = {is_copied ? request.buffer.data() : static_cast<std::byte*>(dest), size},
            .done = done,
            .epoch = epoch_,
            .copy_to = is_copied ? dest : nullptr});
    return Post::pending;
}

Post Endpoint::atomic(const AtomicOp& op, void* result, Remote target, Completion* done) {
    static_assert(std::endian::native == std::endian::little, "a narrow operand is the start of a wide one");
    // In the order of AtomicKind.
    static constexpr std::array opcodes{FI_ATOMIC_READ, FI_ATOMIC_WRITE, FI_CSWAP, FI_SUM,
                                        FI_BAND,        FI_BOR,          FI_BXOR};
    Request& request = queues_.take();
    const std::array<std::uint64_t, 3> words{op.operand, op.comparand, 0};
    std::memcpy(request.buffer.data(), words.data(), sizeof words);
    written_ = op.kind != AtomicKind::fetch ? target : written_;
    submit(request, target,
           {.kind = Operation::Kind::atomic,
            .local = request.buffer.first(sizeof words),
            .flags = write_flags_,
            .done = result != nullptr ? done : nullptr,
            .epoch = epoch_,
            .copy_to = result,
            .atomic = opcodes.at(static_cast<std::size_t>(op.kind)),
            .width = op.width});
    return result != nullptr ? Post::pending : Post::done;
}

void Endpoint::read_back(Remote place, std::uint64_t epoch) {
    Request& request = queues_.take();
    submit(request, place, {.kind = Operation::Kind::read, .local = request.buffer.first(1), .epoch = epoch});
}

Post Endpoint::flush(Completion& done) {
    const std::uint64_t epoch = epoch_++;
    if (const Remote written = std::exchange(written_, {}); reads_back_ && written.key != nullptr) {
        if (queues_.domain.visibility == Visibility::read_behind || under_way_[epoch % 2] == 0) {
            read_back(written, epoch);
        } else {
            to_read_back_ = written;
        }
    }
    if (under_way_[epoch % 2] == 0) {
        return Post::done;
    }
    flushing_ = &done;
    done.expect();
    return Post::pending;
}

void Endpoint::on_end(Request& request, std::size_t /*size*/) {
    ++completions;
    if (request.copy_to != nullptr) {
        std::ranges::copy(request.kind == Operation::Kind::atomic
                              ? request.local.subspan(2 * sizeof(std::uint64_t), request.width)
                              : request.local,
                          static_cast<std::byte*>(request.copy_to));
    }
    if (--under_way_[request.epoch % 2] != 0 || request.epoch == epoch_) {
        return;
    }
    if (const Remote place = std::exchange(to_read_back_, {}); place.key != nullptr) {
        read_back(place, request.epoch);
    } else {
        std::exchange(flushing_, nullptr)->finish();
    }
}

} // namespace isoshmem::ofi
