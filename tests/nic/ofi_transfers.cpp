// The model NIC as a provider of libfabric: its transfers.
#include "nic/ofi.hpp"

#include <rdma/fi_atomic.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <sys/uio.h>

#include <cstring>

namespace isoshmem::model_nic::ofi {
namespace {

constexpr std::size_t most_under_way = 24;

fi_ops_tagged messages_of_tcp;

void require_descriptor(fid_ep* endpoint, void* const* descriptor, const void* buffer, std::size_t size,
                        std::uint64_t kind) {
    if (demands(FI_MR_LOCAL)) {
        require(descriptor != nullptr && *descriptor != nullptr, "a local buffer has a descriptor");
        static_cast<const Region*>(*descriptor)
            ->require_access(reinterpret_cast<std::uint64_t>(buffer), size, kind, &endpoint->fid);
    }
}

ssize_t pass_on(fid_ep* endpoint, fi_msg_tagged message, std::uint64_t flags, std::uint64_t kind) {
    require(message.iov_count == 1 && message.tag >> 48 == 0,
            "a message has one buffer, and a tag of 48 bits");
    require_descriptor(endpoint, message.desc, message.msg_iov->iov_base, message.msg_iov->iov_len, kind);
    void* none = nullptr;
    message.desc = &none;
    return provider().engine.one_in(16)
               ? -FI_EAGAIN
               : (kind == FI_SEND ? messages_of_tcp.sendmsg : messages_of_tcp.recvmsg)(endpoint, &message,
                                                                                       flags);
}

ssize_t start(fid_ep* endpoint, fi_addr_t peer, std::uint64_t key, Operation operation, void* context) {
    Provider& self = provider();
    const bool is_refused = self.engine.one_in(16);
    std::unique_lock lock(self.mutex);
    EndpointModel& model = self.endpoints.at(&endpoint->fid);
    QueueModel& queue = self.queues.at(model.queue);
    if (is_refused || queue.under_way == most_under_way) {
        return -FI_EAGAIN;
    }
    ++queue.under_way;
    const auto [link, is_new] = model.connected.try_emplace(peer, self.targets.at({model.addresses, peer}));
    Target& target = link->second;
    lock.unlock();

    Region region;
    const iovec here{&region, sizeof region};
    const iovec there{reinterpret_cast<void*>(key), sizeof region};
    if (process_vm_readv(target.process, &here, 1, &there, 1, 0) < 0) {
        require(errno == ESRCH, "a key is one that the provider has given");
        return 0; // a target that has died is for the library to notice
    }
    operation.address += demands(FI_MR_VIRT_ADDR) ? 0 : region.base;
    region.require_access(operation.address, operation.size,
                          operation.kind == Operation::Kind::get ? FI_REMOTE_READ : FI_REMOTE_WRITE,
                          target.endpoint);
    if (is_new) {
        self.engine.connect(&target, model.queue, target.process, 1);
    }
    operation.always_calls_back = true;
    operation.callback = [&self, &queue, context] {
        const std::scoped_lock callback_lock(self.mutex);
        queue.ended.push_back(context);
    };
    self.engine.submit(&target, std::move(operation), false);
    return 0;
}

ssize_t transfer(fid_ep* endpoint, const fi_msg_rma& message, std::uint64_t flags, Operation::Kind kind) {
    static const bool honours_delivery = has_trait("slingshot") && !has_trait("ignores-delivery");
    const iovec local = *message.msg_iov;
    require_descriptor(endpoint, message.desc, local.iov_base, local.iov_len,
                       kind == Operation::Kind::put ? FI_WRITE : FI_READ);
    Operation operation{kind, message.rma_iov->addr, local.iov_len, local.iov_base};
    operation.delivers = honours_delivery && (flags & FI_DELIVERY_COMPLETE) != 0;
    return start(endpoint, message.addr, message.rma_iov->key, operation, message.context);
}

// The engine takes a compare-swap's comparand as its operand, and the new value in the place of its result.
ssize_t atomic(fid_ep* endpoint, const fi_msg_atomic* message, const fi_ioc* comparand,
               void** comparand_descriptor, std::size_t /*comparands*/, fi_ioc* result,
               void** result_descriptor, std::size_t /*results*/, std::uint64_t /*flags*/) {
    static const std::map<fi_op, Opcode> opcodes{
        {FI_ATOMIC_READ, Opcode::add}, {FI_ATOMIC_WRITE, Opcode::swap}, {FI_CSWAP, Opcode::compare_swap},
        {FI_SUM, Opcode::add},         {FI_BAND, Opcode::bit_and},      {FI_BOR, Opcode::bit_or},
        {FI_BXOR, Opcode::bit_xor}};
    static const std::uint64_t zero = 0;
    require(message->msg_iov->count == 1, "an atomic has one element");
    require((comparand != nullptr) == (message->op == FI_CSWAP) &&
                (result != nullptr || message->op != FI_ATOMIC_READ),
            "each operation goes with its own call");
    const std::size_t width = message->datatype == FI_UINT32 ? 4 : 8;
    void* const old = result != nullptr ? result->addr : nullptr;
    const void* operand = message->op == FI_ATOMIC_READ ? &zero : message->msg_iov->addr;
    require_descriptor(endpoint, message->desc, message->msg_iov->addr, width, FI_WRITE);
    if (result != nullptr) {
        require_descriptor(endpoint, result_descriptor, old, width, FI_READ);
    }
    if (comparand != nullptr) {
        require_descriptor(endpoint, comparand_descriptor, comparand->addr, width, FI_WRITE);
        std::memcpy(old, operand, width); // NOLINT(clang-analyzer-core.NonNullParamChecker): it has a result
        operand = comparand->addr;
    }
    return start(
        endpoint, message->addr, message->rma_iov->key,
        {Operation::Kind::atomic, message->rma_iov->addr, width, old, opcodes.at(message->op), operand},
        message->context);
}

} // namespace

void Region::require_access(std::uint64_t address, std::size_t length, std::uint64_t kind,
                            const fid* through) const {
    require(is_enabled, "memory is used only while it is registered and enabled");
    require(!demands(FI_MR_ENDPOINT) || endpoint == through,
            "memory is used through the endpoint to which it is bound");
    require((access & kind) != 0, "memory is used only as it was registered");
    require(address >= base && address + length <= base + size, "an access stays within its registration");
}

void take_over_transfers(fid_ep& endpoint) {
    replace(endpoint.tagged, messages_of_tcp, [](fi_ops_tagged& table) {
        table.sendmsg = [](fid_ep* self, const fi_msg_tagged* message, std::uint64_t flags) {
            return pass_on(self, *message, flags, FI_SEND);
        };
        table.recvmsg = [](fid_ep* self, const fi_msg_tagged* message, std::uint64_t flags) {
            return pass_on(self, *message, flags, FI_RECV);
        };
    });
    static fi_ops_rma rma = [] {
        fi_ops_rma table{};
        table.writemsg = [](fid_ep* self, const fi_msg_rma* message, std::uint64_t flags) {
            return transfer(self, *message, flags, Operation::Kind::put);
        };
        table.readmsg = [](fid_ep* self, const fi_msg_rma* message, std::uint64_t flags) {
            return transfer(self, *message, flags, Operation::Kind::get);
        };
        return table;
    }();
    static fi_ops_atomic atomics = [] {
        fi_ops_atomic table{};
        table.compwritemsg = atomic;
        table.readwritemsg = [](fid_ep* self, const fi_msg_atomic* message, fi_ioc* result, void** descriptor,
                                std::size_t count, std::uint64_t flags) {
            return atomic(self, message, nullptr, nullptr, 0, result, descriptor, count, flags);
        };
        table.writemsg = [](fid_ep* self, const fi_msg_atomic* message, std::uint64_t flags) {
            return atomic(self, message, nullptr, nullptr, 0, nullptr, nullptr, 0, flags);
        };
        return table;
    }();
    endpoint.rma = &rma;
    endpoint.atomic = &atomics;
}

} // namespace isoshmem::model_nic::ofi
