// The one-sided transfers of a collective: single copies within a node, and the default context beyond it.
#pragma once

#include "base/scratch.hpp"
#include "collectives/group.hpp"
#include "rma/operations.hpp"

namespace isoshmem {

class Transfers {
public:
    explicit Transfers(const Group& group) : group_(group), context_(group.context()) {}

    /// In the device heap, only get and get_strided may follow this.
    std::byte* local(Location at) const { return context_.segments().own(at); }

    // Members are named by rank. These are complete only after finish, except that a put's source is free at
    // once.
    void put(Location dest, const std::byte* source, std::size_t size, int rank) {
        isoshmem::put(context_, {reach(dest, source, rank), dest, const_cast<std::byte*>(source), size},
                      Mode::blocking);
    }

    void get(std::byte* dest, Location source, std::size_t size, int rank) {
        isoshmem::get(context_, {reach(source, dest, rank), source, dest, size, kind_of(dest)},
                      Mode::non_blocking);
    }

    void put_strided(Strided<Location> dest, Strided<std::byte*> source, Blocks blocks, int rank) {
        isoshmem::put_strided(context_, {reach(dest.start, source.start, rank), dest, source, blocks},
                              Mode::blocking);
    }

    void get_strided(Strided<std::byte*> dest, Strided<Location> source, Blocks blocks, int rank) {
        isoshmem::get_strided(
            context_, {reach(source.start, dest.start, rank), source, dest, blocks, kind_of(dest.start)},
            Mode::non_blocking);
    }

    void finish() {
        if (std::exchange(needs_quiet_, false)) {
            context_.quiet();
        }
    }

    /// The bytes at one location on each of `count` ranks: in place if mapped, or else copies. Valid until
    /// the next call.
    std::span<const std::byte* const> view(Location at, std::size_t size, int first_rank, int count) {
        views_.clear();
        for (int rank = first_rank; rank < first_rank + count; ++rank) {
            std::byte* bytes = context_.segments().mapped(at, group_.members().pe(rank));
            if (bytes == nullptr) {
                bytes = copies_.at_least(size * static_cast<std::size_t>(count)) + size * views_.size();
                get(bytes, at, size, rank);
            }
            views_.push_back(bytes);
        }
        finish();
        return views_;
    }

private:
    // A collective's local buffers are symmetric, or the library's own.
    MemoryKind kind_of(const std::byte* local) const {
        return covers(context_.segments().device_heap(), local) ? memory_kind_of(context_.segments(), local)
                                                                : MemoryKind::host;
    }

    int reach(Location remote, const std::byte* local, int rank) {
        const int pe = group_.members().pe(rank);
        needs_quiet_ =
            needs_quiet_ ||
            path_of(context_, OperationKind::get, pe, remote.segment, kind_of(local)).route != Route::direct;
        return pe;
    }

    const Group& group_;
    Context& context_;
    bool needs_quiet_ = false;
    std::vector<const std::byte*> views_;
    Scratch copies_;
};

} // namespace isoshmem
