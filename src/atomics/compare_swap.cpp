#include "atomics/atomics.hpp"

namespace isoshmem {
namespace {

template <class Word>
void compare_swap_until_updated(Context& context, const Atomic& atomic) {
    // The first guess is 0. Even a swap that would change nothing has to confirm the guess.
    for (Word expected = 0, found = 0;; expected = found) {
        Completion done;
        context.sender(Route::rma)
            .atomic({atomic.pe,
                     atomic.remote,
                     {AtomicKind::compare_swap, sizeof found, updated(atomic.op, expected), expected},
                     &found,
                     false,
                     &done});
        context.await(done);
        if (found == expected || updated(atomic.op, found) == found) {
            return copy_short(atomic.result, &found, atomic.result != nullptr ? sizeof found : 0);
        }
    }
}

} // namespace

void atomic_by_compare_swap(Context& context, const Atomic& atomic) {
    atomic.op.width == sizeof(std::uint64_t) ? compare_swap_until_updated<std::uint64_t>(context, atomic)
                                             : compare_swap_until_updated<std::uint32_t>(context, atomic);
}

} // namespace isoshmem
