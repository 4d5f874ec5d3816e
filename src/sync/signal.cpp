#include "sync/signal.hpp"

#include "rma/staging.hpp"

namespace isoshmem {
namespace {

// Payload and signal take the signal's route together, which keeps their order.
void start_last_piece(Context& context, Location dest, const Payload& payload, const Signal& signal, int pe) {
    issue_put(context, pe, context.traffic_to(signal.at, Traffic::atomic), context.signal_urgency(), payload,
              [&](auto& sender, const Payload& staged) { sender.put_signal(dest, staged, signal); });
}

// For a payload that has gone its own way.
void signal_after_put(Context& context, Location dest, const Signal& signal, int pe) {
    if (!context.is_mate(pe)) {
        context.channel()->fence();
    } else if (context.segments().mapped(dest, pe) == nullptr &&
               (context.segments().mapped(signal.at, pe) != nullptr ||
                !atomics_go_by_mail(context, signal.at, pe))) {
        // The payload may lie in the mailbox, and only a signal that follows it there cannot overtake it.
        context.mail().complete(pe);
    }
    // Keeps the payload ahead of a signal that takes another route. Pairs with the waiter's acquire.
    std::atomic_thread_fence(std::memory_order_release);
    send_signal(context, signal, pe);
}

} // namespace

bool travel_together(const Context& context, Location dest, const Signal& signal, int pe) {
    return !context.is_mate(pe) &&
           (context.segments().has_keys(dest.segment) || !context.atomics_by_nic(signal.at));
}

void send_signal(Context& context, const Signal& signal, int pe) {
    perform_atomic(context, signal.at, signal.op, nullptr, pe, Mode::non_blocking, context.signal_urgency());
}

void put_with_signal(Context& context, Location dest, const void* source, std::size_t size,
                     const Signal& signal, int pe, Mode mode) {
    if (!travel_together(context, dest, signal, pe)) {
        put(context, dest, source, size, pe, Mode::blocking);
        return signal_after_put(context, dest, signal, pe);
    }
    Completion reusable;
    Completion* const waiter = mode == Mode::blocking ? &reusable : nullptr;
    const auto* const bytes = static_cast<const std::byte*>(source);
    std::size_t done = 0;
    for (; size - done > longest_network_piece; done += longest_network_piece) {
        context.issue(
            pe, context.traffic_to(signal.at, Traffic::atomic), Urgency::batched,
            [&](auto& sender) { sender.put(dest + done, {bytes + done, longest_network_piece, waiter}); });
    }
    start_last_piece(context, dest + done, {bytes + done, size - done, waiter}, signal, pe);
    context.await(reusable);
}

void put_packet_with_signal(Context& context, Location dest, PacketPool::Packet& packet, std::size_t size,
                            const Signal& signal, int pe) {
    if (!travel_together(context, dest, signal, pe)) {
        return put_with_signal(context, dest, packet.data(), size, signal, pe, Mode::blocking);
    }
    start_last_piece(context, dest, {packet.data(), size, &packet.leaving, Protocol::packet}, signal, pe);
}

void device_put_with_signal(Context& context, const DeviceTransfer& transfer, const Signal& signal) {
    device_put(context, transfer);
    context.device_copies().complete();
    signal_after_put(context, transfer.remote.start, signal, transfer.pe);
}

} // namespace isoshmem
