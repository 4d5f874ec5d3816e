// What the program has asked for, as values that diagnostics can examine, count or put off.
#pragma once

#include "rma/operations.hpp"

namespace isoshmem {

/// A put, a get, an atomic or a signal, whose arguments have been checked.
struct Operation {
    enum class Kind { put, get, atomic };

    Kind kind;
    Mode mode;                      ///< an atomic with no result does not block
    StridedTransfer data;           ///< for an atomic, its target and its result or null
    std::optional<Atomic> atomic{}; ///< or the signal behind a put

    static Operation of(Kind kind, Mode mode, const Transfer& transfer) {
        return {kind, mode, StridedTransfer::of(transfer)};
    }

    static Operation of(Mode mode, const Atomic& atomic) {
        const Transfer word{atomic.pe, atomic.remote, static_cast<std::byte*>(atomic.result),
                            atomic.op.width};
        return {Kind::atomic, mode, StridedTransfer::of(word), atomic};
    }

    static Operation of(Mode mode, const Transfer& put, const Atomic& signal) {
        return put.size != 0 ? Operation{Kind::put, mode, StridedTransfer::of(put), signal}
                             : of(Mode::non_blocking, signal);
    }
};

/// The arguments of a collective. All members must pass the same, except where stated.
struct CollectiveCall {
    /// The bytes that it may touch on this PE.
    struct Buffer {
        const void* address = nullptr;
        std::size_t size = 0;
    };

    /// Whose arrival a member's result depends on.
    enum class Flow { from_all, from_root, from_lower_ranks, from_none };

    const char* family = nullptr; ///< set where different routines may meet each other
    std::int64_t count = 0;
    std::int64_t root = 0;
    std::array<std::int64_t, 2> strides{};
    Buffer dest{};
    Buffer source{};
    bool shares_differ = false; ///< in a collect, count and source are each member's own
    bool is_standard = false;   ///< the specification wants its buffers to be symmetric
    Flow flow = Flow::from_all;
    bool writes_dest = true;      ///< on this member
    std::size_t element_size = 0; ///< 0 if it has no buffers

    // In an alltoallv, by member and in elements. The last is filled in by the collective.
    const std::size_t* counts = nullptr;
    const std::size_t* offsets = nullptr;
    const std::size_t* received = nullptr;
};

} // namespace isoshmem
