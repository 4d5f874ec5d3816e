// The operations, and the interface that every route implements for them.
//
// PEs are numbered as in the world, and sizes and strides are in bytes. A sender may wait for room to start
// an operation, but not for its end. `done`, if given, tells when the local buffer may be used again: a put's
// source has been read, or a result has arrived. Otherwise only a flush tells that.
#pragma once

#include "base/atomic_op.hpp"
#include "base/copy.hpp"
#include "heap/location.hpp"
#include "transport/progress/completion.hpp"

#include <algorithm>

namespace isoshmem {

/// Where the local buffer of a put or get is.
enum class MemoryKind : std::uint8_t {
    host,
    packet,           ///< in the registered pool, so a put sends it without a copy
    device,           ///< on the GPU
    registered_device ///< on the GPU and registered with the NIC, for GPUDirect
};

constexpr bool is_on_device(MemoryKind memory) {
    return memory >= MemoryKind::device;
}

/// A contiguous put or get.
struct Transfer {
    int pe;
    Location remote;
    std::byte* local; ///< a put only reads it
    std::size_t size;
    MemoryKind memory = MemoryKind::host;
    Completion* done = nullptr;
    bool more_follows = false; ///< another piece of the same put comes next, so this one needs no reply

    bool touches_device() const { return is_on_device(memory) || remote.segment == Segment::device; }

    /// Calls `visit` with transfers of at most this size that make up the whole.
    void for_each_piece(std::size_t most_bytes, const auto& visit) const {
        for (std::size_t at = 0; at < size; at += most_bytes) {
            visit(Transfer{pe, remote + at, local + at, std::min(most_bytes, size - at), memory, done,
                           more_follows});
        }
    }
};

/// Blocks whose starts lie `stride` bytes apart.
template <class Start>
struct Strided {
    Start start;
    std::ptrdiff_t stride;

    Strided skip(std::size_t blocks, std::size_t bytes = 0) const {
        return {start + static_cast<std::ptrdiff_t>(blocks) * stride + bytes, stride};
    }
};

struct StridedTransfer {
    int pe;
    Strided<Location> remote;
    Strided<std::byte*> local;
    Blocks blocks;
    MemoryKind memory = MemoryKind::host;
    Completion* done = nullptr;

    static StridedTransfer of(const Transfer& one) {
        return {one.pe, {one.remote, 0}, {one.local, 0}, {one.size, 1}, one.memory, one.done};
    }

    bool is_dense() const { return isoshmem::is_dense(remote.stride, local.stride, blocks); }

    /// `count` blocks from the one at `index` on, which must be contiguous at both ends.
    Transfer contiguous(std::size_t index = 0, std::size_t count = 1) const {
        return {pe, remote.skip(index).start, local.skip(index).start, blocks.size * count, memory, done};
    }

    /// As for a Transfer. A piece is several blocks, or a part of one.
    void for_each_piece(std::size_t most_bytes, const auto& visit) const {
        const std::size_t step = std::max(most_bytes / blocks.size, std::size_t{1});
        for (std::size_t first = 0; first < blocks.count; first += step) {
            for (std::size_t at = 0; at < blocks.size; at += most_bytes) {
                const Blocks piece{std::min(most_bytes, blocks.size - at),
                                   std::min(step, blocks.count - first)};
                visit(
                    StridedTransfer{pe, remote.skip(first, at), local.skip(first, at), piece, memory, done});
            }
        }
    }
};

/// An atomic operation. A signal is one too.
struct Atomic {
    int pe;
    Location remote;
    AtomicOp op;
    void* result = nullptr; ///< takes the old value
    bool urgent = false;    ///< somebody is waiting for it, so it must not stay in a batch
    Completion* done = nullptr;
};

/// fence orders the sender's earlier operations before all later ones to the same PE, on any route. flush
/// starts completing them, for one PE or for all, and `done` tells when they are complete.
///
/// A sender may also have a fast path: try_put, try_get and try_atomic start the operation without waiting,
/// or else do nothing and return false.
template <class S>
concept Sender = requires(S& sender, Transfer transfer, StridedTransfer strided, Atomic atomic,
                          Completion& done, std::optional<int> pe) {
    sender.put(transfer);
    sender.get(transfer);
    sender.put_strided(strided);
    sender.get_strided(strided);
    sender.put_signal(transfer, atomic);
    sender.atomic(atomic);
    sender.fence();
    sender.flush(done, pe);
};

// Defaults for a route that has no better way.

void put_each_block(auto& sender, const StridedTransfer& transfer) {
    for (std::size_t block = 0; block < transfer.blocks.count; ++block) {
        sender.put(transfer.contiguous(block));
    }
}

void get_each_block(auto& sender, const StridedTransfer& transfer) {
    for (std::size_t block = 0; block < transfer.blocks.count; ++block) {
        sender.get(transfer.contiguous(block));
    }
}

void put_fence_signal(auto& sender, const Transfer& transfer, const Atomic& signal) {
    sender.put(transfer);
    sender.fence();
    sender.atomic(signal);
}

} // namespace isoshmem
