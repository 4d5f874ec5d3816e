#include "api/define.hpp"
#include "api/signal_of.hpp"

#include <shmem/extensions/packets.h>

namespace isoshmem::api {
namespace {

PacketPool& pool() {
    return runtime().job().transport->packets;
}

int borrow(void** address) {
    const PacketPool::Packet* const packet = pool().borrow();
    *required("packet", address) = packet != nullptr ? packet->data() : nullptr;
    if (packet == nullptr) {
        runtime().progress().after_failed_test(); // packets come back only as the network moves
        return SHMEMX_RETRY;
    }
    return 0;
}

struct SignalArguments {
    const std::uint64_t* address;
    std::uint64_t value;
    int op;
};

void send(shmem_ctx_t ctx, void* dest, void* address, std::size_t size, std::optional<SignalArguments> wanted,
          int pe) {
    Context& context = context_of(ctx);
    pe = context.world_pe(pe);
    PacketPool::Packet& packet = pool().lent_at(address);
    if (size > pool().packet_size()) {
        fail("size {} is more than a packet's {} bytes. Send several, or raise SHMEM_PACKET_SIZE.", size,
             pool().packet_size());
    }
    const Location to =
        size != 0 ? context.segments().locate("dest", dest, size, Access::write, pe) : Location{};
    const auto signal =
        wanted ? std::optional(signal_of(context, wanted->address, wanted->value, wanted->op, pe))
               : std::nullopt;
    // To diagnostics it is a blocking put, since the program has no source left to keep unchanged.
    const Transfer plain{pe, to, packet.data(), size};
    const auto describe = [&] {
        return signal ? Operation::of(Mode::blocking, plain, *signal)
                      : Operation::of(Operation::Kind::put, Mode::blocking, plain);
    };
    if ((signal || size != 0) && !is_put_off(context, describe)) {
        const Transfer transfer{pe, to, packet.data(), size, MemoryKind::packet, &packet.leaving};
        signal ? put_signal(context, transfer, *signal, Mode::non_blocking)
               : put(context, transfer, Mode::non_blocking);
    }
    pool().give_back(packet);
}

} // namespace
} // namespace isoshmem::api

using namespace isoshmem::api;

// clang-format off
ISOSHMEM_DEFINE_EXTENSION(size_t, shmemx_packet_size, (), pool().packet_size())
ISOSHMEM_DEFINE_EXTENSION(int, shmemx_packet_borrow, (void** packet), borrow(packet))
ISOSHMEM_DEFINE_EXTENSION(void, shmemx_packet_return, (void* packet), pool().give_back(pool().lent_at(packet)))
ISOSHMEM_DEFINE_EXTENSION(void, shmemx_packet_put, (shmem_ctx_t ctx, void* dest, void* packet, size_t size, int pe),
                          send(ctx, dest, packet, size, std::nullopt, pe))
ISOSHMEM_DEFINE_EXTENSION(void, shmemx_packet_put_signal,
                          (shmem_ctx_t ctx, void* dest, void* packet, size_t size,
                           uint64_t* sig_addr, uint64_t signal, int sig_op, int pe),
                          send(ctx, dest, packet, size, SignalArguments{sig_addr, signal, sig_op}, pe))
// clang-format on
