// The operations, and the interface that every route implements for them.
//
// PEs are numbered as in the world, and sizes and strides are in bytes. A sender may wait for room to start
// an operation, but not for its end. `done`, if given, tells when the local buffer may be used again: a put's
// source has been read, or a result has arrived. Otherwise only a ticket tells that.
#pragma once

#include "atomics/cpu/accumulate.hpp"
#include "atomics/cpu/atomic_op.hpp"
#include "base/copy.hpp"
#include "heap/location.hpp"
#include "progress/completion.hpp"
#include "progress/progress.hpp"

#include <algorithm>

namespace isoshmem {

/// Whether a call returns only when its local buffer is free again (or filled), or leaves that to quiet.
enum class Mode { blocking, non_blocking };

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
    Scale scale{}; ///< makes a put an accumulate, which only the routes that a CPU executes can carry

    static StridedTransfer of(const Transfer& one) {
        return {one.pe, {one.remote, 0}, {one.local, 0}, {one.size, 1}, one.memory, one.done};
    }

    /// Whether one contiguous put or get does the same.
    bool is_dense() const { return !scale && isoshmem::is_dense(remote.stride, local.stride, blocks); }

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
                visit(StridedTransfer{pe, remote.skip(first, at), local.skip(first, at), piece, memory, done,
                                      scale});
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

/// Stands for some of a sender's operations. 0 stands for none.
using Ticket = std::uint64_t;

/// For Sender::mark. GCC would pass a std::optional through memory, which stalls each quiet.
constexpr int every_pe = -1;

/// Thread-safe.
class Sender {
public:
    Sender() = default;
    Sender(const Sender&) = delete;
    Sender& operator=(const Sender&) = delete;
    virtual ~Sender() = default;

    virtual void put(const Transfer& put) { put_strided(StridedTransfer::of(put)); }
    virtual void get(const Transfer& get) { get_strided(StridedTransfer::of(get)); }
    virtual void put_strided(const StridedTransfer& put) = 0;
    virtual void get_strided(const StridedTransfer& get) = 0;
    virtual void atomic(const Atomic& atomic) = 0;

    /// Does nothing and returns false, unless the route has a better way than put, fence and atomic.
    virtual bool put_signal(const Transfer& /*put*/, const Atomic& /*signal*/) { return false; }

    /// Whether an operation can outlast its call.
    virtual bool is_asynchronous() const { return true; }

    /// While this is false, mark and fence have nothing to do. The acquire pairs with the release of the
    /// thread that has completed the operations.
    bool is_incomplete() const { return is_incomplete_.load(std::memory_order_acquire); }

    /// Starts completing the operations so far, to one PE or to all. None of these three waits.
    virtual Ticket mark(int /*pe*/) { return 0; }
    virtual bool reached(Ticket /*ticket*/) { return true; }

    /// Orders the operations so far before later ones to the same PE, on any route. The ticket is for those
    /// that the caller has to wait for, since nothing could hold back a later store.
    virtual Ticket fence() { return mark(every_pe); }

    /// Whether the source of some put may still be read.
    virtual bool holds_sources() { return false; }

    /// What has to be polled for its operations to complete, unless every wait polls that.
    Source* own_source = nullptr;

protected:
    std::atomic<bool> is_incomplete_ = false;
};

[[gnu::noinline]] inline void await(Progress& progress, Sender& sender, Ticket ticket) {
    progress.wait_until([&] { return ticket == 0 || sender.reached(ticket); }, Awaited::transfer,
                        sender.own_source);
}

// For a route that has no better way.

inline void put_each_block(Sender& sender, const StridedTransfer& transfer) {
    for (std::size_t block = 0; block < transfer.blocks.count; ++block) {
        sender.put(transfer.contiguous(block));
    }
}

inline void get_each_block(Sender& sender, const StridedTransfer& transfer) {
    for (std::size_t block = 0; block < transfer.blocks.count; ++block) {
        sender.get(transfer.contiguous(block));
    }
}

} // namespace isoshmem
