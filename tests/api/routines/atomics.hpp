// The checks of atomics. Each PE operates on the middle one of three elements on the next PE.
#pragma once

#include "api/routines/trial.hpp"

namespace isoshmem::test {

enum class Atomic { fetch, set, compare_swap, inc, add, bit_and, bit_or, bit_xor };

/// What an atomic does with the value that it found.
enum class Old { dropped, returned, stored };

template <Atomic op, class E>
E after(E old, E operand) {
    if constexpr (op == Atomic::fetch) {
        return old;
    } else if constexpr (op == Atomic::set || op == Atomic::compare_swap) {
        return operand;
    } else if constexpr (op == Atomic::inc || op == Atomic::add) {
        using Unsigned = std::make_unsigned_t<E>;
        return static_cast<E>(static_cast<Unsigned>(old) +
                              (op == Atomic::inc ? 1 : static_cast<Unsigned>(operand)));
    } else if constexpr (op == Atomic::bit_and) {
        return old & operand;
    } else if constexpr (op == Atomic::bit_or) {
        return old | operand;
    } else {
        return old ^ operand;
    }
}

/// Calls the atomic on the next PE and completes it. It must find `expected` there.
template <Old old, class E>
void apply(const auto& atomic, E* target, E expected, auto... operands) {
    if constexpr (old == Old::returned) {
        atomic.expect(atomic(target, operands..., next_pe()) == expected);
        atomic.quiet();
    } else if constexpr (old == Old::stored) {
        E fetched[2] = {E{}, E{1}};
        atomic(fetched, target, operands..., next_pe());
        atomic.quiet();
        atomic.expect(fetched[0] == expected && fetched[1] == E{1});
    } else {
        atomic(target, operands..., next_pe());
        atomic.quiet();
    }
}

template <class E, Atomic op, Old old>
void check_atomic(const auto& atomic) {
    const int me = shmem_my_pe();
    E* const elements = atomic.template array<E>(0);
    fill_samples(elements, 3, me);
    shmem_sync_all();

    const E there = sample<E>(next_pe(), 1);
    const E operand = sample<E>(me, 3);
    if constexpr (op == Atomic::fetch || op == Atomic::inc) {
        apply<old>(atomic, elements + 1, there);
    } else if constexpr (op == Atomic::compare_swap) {
        // The first condition is wrong in a single high bit.
        apply<old>(atomic, elements + 1, there, static_cast<E>(there ^ (E{1} << (8 * sizeof(E) - 2))), E{});
        apply<old>(atomic, elements + 1, there, there, operand);
    } else {
        apply<old>(atomic, elements + 1, there, operand);
    }

    shmem_sync_all();
    atomic.expect(elements[1] == after<op>(sample<E>(me, 1), sample<E>(previous_pe(), 3)));
    atomic.expect(elements[0] == sample<E>(me, 0) && elements[2] == sample<E>(me, 2));
}

#define ATOMIC_FAMILY(family, op, old)                                                                       \
    template <class E>                                                                                       \
    void check##family(const auto& atomic) {                                                                 \
        check_atomic<E, Atomic::op, Old::old>(atomic);                                                       \
    }
#define FETCHING_FAMILIES(family, op)                                                                        \
    ATOMIC_FAMILY(family, op, returned) ATOMIC_FAMILY(family##_nbi, op, stored)
#define UPDATING_FAMILIES(update, op)                                                                        \
    ATOMIC_FAMILY(_atomic##update, op, dropped) FETCHING_FAMILIES(_atomic_fetch##update, op)

FETCHING_FAMILIES(_atomic_fetch, fetch)
ATOMIC_FAMILY(_atomic_set, set, dropped)
FETCHING_FAMILIES(_atomic_swap, set)
FETCHING_FAMILIES(_atomic_compare_swap, compare_swap)
UPDATING_FAMILIES(_inc, inc)
UPDATING_FAMILIES(_add, add)
UPDATING_FAMILIES(_and, bit_and)
UPDATING_FAMILIES(_or, bit_or)
UPDATING_FAMILIES(_xor, bit_xor)

ATOMIC_FAMILY(_fetch, fetch, returned)
ATOMIC_FAMILY(_set, set, dropped)
ATOMIC_FAMILY(_swap, set, returned)
ATOMIC_FAMILY(_cswap, compare_swap, returned)
ATOMIC_FAMILY(_finc, inc, returned)
ATOMIC_FAMILY(_inc, inc, dropped)
ATOMIC_FAMILY(_fadd, add, returned)
ATOMIC_FAMILY(_add, add, dropped)

} // namespace isoshmem::test
