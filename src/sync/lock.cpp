#include "sync/lock.hpp"

#include "atomics/atomics.hpp"

namespace isoshmem {

static_assert(sizeof(long) == 2 * sizeof(std::uint32_t));

Lock::Lock(Context& context, long* address)
    : context_(context), address_(address),
      tail_(context.segments().locate_word("lock", address, sizeof(long))),
      place_(tail_ + sizeof(std::uint32_t)), me_(context.layout().my_pe()), home_(find_home()),
      ticket_(static_cast<std::uint32_t>(me_) + 1) {}

// Spreads an array of locks over the PEs that have it.
int Lock::find_home() const {
    const Segments& segments = context_.segments();
    const Window* const window = segments.windows().window(tail_.segment);
    const PeRange& pes = window != nullptr ? window->members : context_.pes();
    const int home =
        pes.pe(static_cast<int>((mix_hash(0, tail_.offset) >> 32) * std::uint64_t(pes.size()) >> 32));
    if (window != nullptr) {
        segments.locate_word("lock", window_address::of(tail_), sizeof(long), home);
    }
    return home;
}

void Lock::acquire() {
    if (const std::uint32_t place = my_place(); place != 0) {
        fail("lock {} {}", address_,
             (place & held) != 0
                 ? "is already held by this PE, which would wait for ever. Clear it first; threads "
                   "of one PE need a mutex around it."
                 : "does not hold a lock's state. Set it to 0 on every PE before its first use.");
    }
    const std::uint32_t ahead = fetch(tail_, AtomicKind::swap, ticket_, 0, home_);
    if (ahead == 0) {
        fetch(place_, AtomicKind::bit_or, held, 0, me_);
        return;
    }
    mark_place(ahead, ticket_);
    context_.progress().wait_until([this] { return (my_place() & held) != 0; }, Awaited::some_pe);
}

bool Lock::try_acquire() {
    if (fetch(tail_, AtomicKind::compare_swap, ticket_, 0, home_) != 0) {
        context_.progress().after_failed_test();
        return false;
    }
    fetch(place_, AtomicKind::bit_or, held, 0, me_);
    return true;
}

void Lock::release() {
    if ((my_place() & held) == 0) {
        fail("lock {} is not held by this PE. Call shmem_set_lock first.", address_);
    }
    context_.quiet();
    if (my_place() == held && fetch(tail_, AtomicKind::compare_swap, 0, ticket_, home_) != ticket_) {
        // Another PE has taken the tail, and is about to say that it is next.
        context_.progress().wait_until([this] { return my_place() != held; }, Awaited::transfer);
    }
    if (const std::uint32_t next = fetch(place_, AtomicKind::swap, 0, 0, me_) & ~held; next != 0) {
        mark_place(next, held);
    }
}

// The acquire pairs with the release in the previous holder's mark.
std::uint32_t Lock::my_place() const {
    return std::atomic_ref(*reinterpret_cast<std::uint32_t*>(context_.segments().local(place_)))
        .load(std::memory_order_acquire);
}

std::uint32_t Lock::fetch(Location at, AtomicKind kind, std::uint32_t operand, std::uint32_t comparand,
                          int pe) {
    std::uint32_t old = 0;
    atomic(context_, {pe, at, {kind, sizeof old, operand, comparand}, &old}, Mode::blocking);
    return old;
}

void Lock::mark_place(std::uint32_t ticket, std::uint32_t bits) {
    const auto pe = static_cast<int>(ticket - 1);
    if (!context_.pes().has_rank(pe)) {
        fail("lock {} does not hold a lock's state. Set it to 0 on every PE before its first use.", address_);
    }
    atomic(context_,
           {.pe = pe, .remote = place_, .op = {AtomicKind::bit_or, sizeof bits, bits}, .urgent = true},
           Mode::non_blocking);
}

} // namespace isoshmem
