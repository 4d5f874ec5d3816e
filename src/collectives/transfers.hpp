// The one-sided transfers of a collective: single copies within a node, and the default context beyond it.
#pragma once

#include "base/scratch.hpp"
#include "collectives/group.hpp"
#include "rma/on_device.hpp"

namespace isoshmem {

class Transfers {
public:
    explicit Transfers(const Group& group) : group_(group), context_(group.context()) {}

    /// In the device heap, only get and get_blocks may follow this.
    std::byte* local(Location at) const { return context_.segments().own(at); }

    // Members are named by rank. These are complete only after finish, except that a put's source is free at
    // once.
    void put(Location dest, const std::byte* source, std::size_t size, int rank) {
        isoshmem::put(context_, dest, source, size, reach(dest, rank), Mode::blocking);
    }

    void get(std::byte* dest, Location source, std::size_t size, int rank) {
        if (!get_on_device({dest, 0}, {source, 0}, {size, 1}, rank)) {
            isoshmem::get(context_, dest, source, size, reach(source, rank), Mode::non_blocking);
        }
    }

    void put_blocks(Strided<Location> dest, Strided<const std::byte*> source, Blocks blocks, int rank) {
        isoshmem::put_blocks(context_, dest, source, blocks, reach(dest.start, rank));
    }

    void get_blocks(Strided<std::byte*> dest, Strided<Location> source, Blocks blocks, int rank) {
        if (!get_on_device(dest, source, blocks, rank)) {
            isoshmem::get_blocks(context_, dest, source, blocks, reach(source.start, rank),
                                 Mode::non_blocking);
        }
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
    // False if neither end is in the device heap.
    bool get_on_device(Strided<std::byte*> dest, Strided<Location> source, Blocks blocks, int rank) {
        const bool dest_on_device = covers(context_.segments().device_heap(), dest.start);
        if (!dest_on_device && source.start.segment != Segment::device) [[likely]] {
            return false;
        }
        needs_quiet_ = true;
        device_get(context_,
                   {source, dest, dest_on_device, blocks, group_.members().pe(rank), Mode::non_blocking});
        return true;
    }

    int reach(Location at, int rank) {
        const int pe = group_.members().pe(rank);
        needs_quiet_ = needs_quiet_ || context_.segments().mapped(at, pe) == nullptr;
        return pe;
    }

    const Group& group_;
    Context& context_;
    bool needs_quiet_ = false;
    std::vector<const std::byte*> views_;
    Scratch copies_;
};

} // namespace isoshmem
