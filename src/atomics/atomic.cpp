#include "atomics/atomic.hpp"

namespace isoshmem {

void indirect_atomic(Context& context, Location target, AtomicOp op, void* result, int pe, Mode mode,
                     Urgency urgency) {
    if (atomics_go_by_mail(context, target, pe)) {
        const auto write = [&](am::Encoder& request) { request.atomic(target, op, result != nullptr); };
        if (result == nullptr) {
            return context.mail().send(pe, write);
        }
        return context.mail().ask(pe, write,
                                  [&](const std::byte* old) { std::memcpy(result, old, op.width); });
    }
    Completion arrived;
    Completion* const waiter = mode == Mode::blocking && result != nullptr ? &arrived : nullptr;
    context.issue(pe, context.traffic_to(target, Traffic::atomic), urgency,
                  [&](auto& sender) { sender.atomic(target, op, result, waiter); });
    context.await(arrived);
}

} // namespace isoshmem
