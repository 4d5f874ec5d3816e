// What the program has asked for, as values that diagnostics can examine, count or put off.
#pragma once

#include "sync/signal.hpp"

namespace isoshmem {

/// A put, a get, an atomic or a signal, whose arguments have been checked.
struct Operation {
    enum class Kind { put, get, atomic };

    Kind kind;
    Mode mode; ///< an atomic with no result does not block
    int pe;    ///< as the world numbers it
    Strided<Location> remote;
    Strided<std::byte*> local; ///< a put only reads it; for an atomic, its result or null
    Blocks blocks;
    AtomicOp atomic{};
    std::optional<Signal> signal{}; ///< behind a put
    bool local_on_device = false;

    bool touches_device() const { return local_on_device || remote.start.segment == Segment::device; }

    static Operation transfer(Kind kind, Mode mode, int pe, Location remote, const void* local,
                              std::size_t size) {
        return {kind,     mode, pe, {remote, 0}, {static_cast<std::byte*>(const_cast<void*>(local)), 0},
                {size, 1}};
    }

    static Operation of_atomic(Mode mode, int pe, Location target, const AtomicOp& op, void* result) {
        return {Kind::atomic, mode, pe, {target, 0}, {static_cast<std::byte*>(result), 0}, {op.width, 1}, op};
    }

    /// A put of which either the payload or the signal may be missing, but not both.
    static Operation of_put(Mode mode, int pe, Location dest, const void* source, std::size_t size,
                            std::optional<Signal> signal) {
        if (signal && size == 0) {
            return of_atomic(Mode::non_blocking, pe, signal->at, signal->op, nullptr);
        }
        Operation put = transfer(Kind::put, mode, pe, dest, source, size);
        put.signal = signal;
        return put;
    }
};

/// The arguments of a collective. All members must pass the same, except where stated.
struct CollectiveCall {
    /// The bytes that it may touch on this PE.
    struct Buffer {
        const void* address = nullptr;
        std::size_t size = 0;
    };

    const char* family = nullptr; ///< set where different routines may meet each other
    std::int64_t count = 0;
    std::int64_t root = 0;
    std::array<std::int64_t, 2> strides{};
    Buffer dest{};
    Buffer source{};
    bool shares_differ = false; ///< in a collect, count and source are each member's own
};

} // namespace isoshmem
