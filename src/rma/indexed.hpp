// Puts, gets and atomics on many scattered elements.
#pragma once

#include "rma/operations.hpp"

namespace isoshmem {

/// Element i of `local` goes with the one at `base + indices[i] * unit` on the context's PE `pes[i]`. All of
/// that has been checked, and it is all host memory.
struct IndexedTransfer {
    Location base;
    std::size_t unit;
    const int* pes;
    const std::size_t* indices;
    std::byte* local;
    Blocks elements;

    Transfer at(const Context& context, std::size_t i) const {
        return {context.pes().pe(pes[i]), base + indices[i] * unit, local + i * elements.size, elements.size};
    }
};

// Sources are free on return. A get has its results after a flush.
void put_indexed(Context& context, const IndexedTransfer& puts);
void get_indexed(Context& context, const IndexedTransfer& gets);
void atomic_indexed(Context& context, AtomicKind kind, const IndexedTransfer& operands);

/// The atomic whose operand is the transfer's local element.
inline Atomic atomic_with(AtomicKind kind, const Transfer& operand) {
    Atomic atomic{operand.pe, operand.remote, {kind, static_cast<std::uint8_t>(operand.size)}};
    copy_short(&atomic.op.operand, operand.local, operand.size);
    return atomic;
}

} // namespace isoshmem
