// Atomics on every route, under the job's atomic policy.
#pragma once

#include "rma/transfer.hpp"

namespace isoshmem {

/// Whether an atomic on pe's memory goes to its mailbox, given that the memory is not mapped.
inline bool atomics_go_by_mail(const Context& context, Location at, int pe) {
    return context.is_mate(pe) && !context.atomics_by_nic(at);
}

/// Waits for the old value if the mode is blocking and there is a `result` to put it in.
void indirect_atomic(Context& context, Location target, AtomicOp op, void* result, int pe, Mode mode,
                     Urgency urgency);

/// `result` takes the old value, and may be null.
[[gnu::always_inline]] inline void perform_atomic(Context& context, Location target, const AtomicOp& op,
                                                  void* result, int pe, Mode mode = Mode::blocking,
                                                  Urgency urgency = Urgency::batched) {
    if (std::byte* const mapped = context.mapped_for_atomics(target, pe)) {
        apply_atomic(op, mapped, result);
    } else if (result != nullptr || urgency == Urgency::now || context.channel() == nullptr ||
               !context.channel()->try_append(pe, Traffic::atomic,
                                              [&](am::Encoder& batch) { batch.atomic(target, op, false); })) {
        indirect_atomic(context, target, op, result, pe, mode, urgency);
    }
}

} // namespace isoshmem
