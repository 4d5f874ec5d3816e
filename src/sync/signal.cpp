#include "sync/signal.hpp"

namespace isoshmem {

void send_signal(Context& context, const Signal& signal, int pe) {
    perform_atomic(context, signal.at, signal.op, nullptr, pe, Mode::non_blocking, context.signal_urgency());
}

void put_with_signal(Context& context, Location dest, const void* source, std::size_t size,
                     const Signal& signal, int pe, Mode mode) {
    if (std::byte* const mapped = context.segments().mapped(dest, pe)) {
        copy_bytes(mapped, source, size);
        // Keeps the payload ahead of a signal that takes the network. Pairs with the waiter's acquire.
        std::atomic_thread_fence(std::memory_order_release);
        return send_signal(context, signal, pe);
    }
    // Payload and signal take the signal's route together, which keeps their order.
    Completion reusable;
    Completion* const waiter = mode == Mode::blocking ? &reusable : nullptr;
    const auto* const bytes = static_cast<const std::byte*>(source);
    std::size_t done = 0;
    for (; size - done > longest_network_piece; done += longest_network_piece) {
        context.issue(pe, Traffic::atomic, Urgency::batched, [&](auto& sender) {
            sender.put(dest + done, bytes + done, longest_network_piece, waiter);
        });
    }
    context.issue(pe, Traffic::atomic, context.signal_urgency(), [&](auto& sender) {
        sender.put_signal(dest + done, bytes + done, size - done, signal, waiter);
    });
    context.await(reusable);
}

} // namespace isoshmem
