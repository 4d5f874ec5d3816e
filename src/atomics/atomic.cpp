#include "atomics/atomic.hpp"

namespace isoshmem {

void network_atomic(Context& context, Location target, AtomicOp op, void* result, int pe, Mode mode,
                    Urgency urgency) {
    Completion arrived;
    Completion* const waiter = mode == Mode::blocking && result != nullptr ? &arrived : nullptr;
    context.issue(pe, Traffic::atomic, urgency,
                  [&](auto& sender) { sender.atomic(target, op, result, waiter); });
    context.await(arrived);
}

} // namespace isoshmem
