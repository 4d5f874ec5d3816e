// Checks the arguments that make up a signal.
#pragma once

#include "rma/operations.hpp"

#include <shmem/constants.h>

namespace isoshmem::api {

inline Atomic signal_of(const Context& context, const std::uint64_t* address, std::uint64_t value, int op,
                        int pe) {
    if (op != SHMEM_SIGNAL_SET && op != SHMEM_SIGNAL_ADD) {
        fail("sig_op {} is not an operator. Use SHMEM_SIGNAL_SET or SHMEM_SIGNAL_ADD.", op);
    }
    return {pe,
            context.segments().locate_word("sig_addr", address, sizeof value, pe),
            {op == SHMEM_SIGNAL_SET ? AtomicKind::swap : AtomicKind::add, sizeof value, value},
            nullptr,
            !context.is_batching()};
}

} // namespace isoshmem::api
