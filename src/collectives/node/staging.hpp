// The PEs of a node read and write each other's buffers directly. A buffer that they cannot map, such as one
// from malloc, passes through the staging area in its owner's control segment, a piece at a time.
#pragma once

#include "collectives/node/sync_slot.hpp"
#include "heap/allocator.hpp"

namespace isoshmem {

/// Thread-safe.
class StagingArea {
public:
    StagingArea(NodeMemory& memory, bool statics_mapped)
        : segments_(memory.segments()), file_(memory.file_of(Segment::control)),
          statics_mapped_(statics_mapped) {}

    /// Where the local peers find these bytes, if they can map them.
    std::optional<Location> shared_place(const void* address, std::size_t size) const {
        std::optional<Location> place;
        segments_.try_locate(address, size, [&](Location at) {
            place = statics_mapped_ || at.segment != Segment::statics ? std::optional(at) : std::nullopt;
            return true;
        });
        return place;
    }

private:
    friend class StagingBuffers;

    void free(std::size_t offset);

    const Segments& segments_;
    SegmentFile& file_;
    bool statics_mapped_;
    std::mutex mutex_;
    Allocator allocator_{sizeof(ControlSegment::staging)};
};

/// Buffers of one size that are used in turn. They are taken from the area on first use.
class StagingBuffers {
public:
    StagingBuffers(StagingArea& area, std::size_t size, std::size_t count)
        : area_(area), size_(round_up(size, cache_line)), count_(count) {}
    StagingBuffers(const StagingBuffers&) = delete;
    StagingBuffers& operator=(const StagingBuffers&) = delete;
    ~StagingBuffers() {
        if (offset_) {
            area_.free(*offset_);
        }
    }

    /// Throws an Error if the area is full.
    Location place(std::size_t turn);
    std::byte* data(std::size_t turn) { return area_.segments_.local(place(turn)); }

private:
    StagingArea& area_;
    std::size_t size_;
    std::size_t count_;
    std::optional<std::size_t> offset_;
};

/// True for the heap and its like, which need no further check.
[[gnu::always_inline]] inline bool is_in_fixed_segment(const Segments& segments, const void* address,
                                                       std::size_t size) {
    return segments.try_locate(address, size, [](Location) { return true; });
}

/// Throws an Error unless a collective can use the bytes: they are in private host memory, or all in one
/// symmetric segment. True if that is the device heap.
bool check_buffer(const Segments& segments, const char* name, const void* address, std::size_t size,
                  Access access);

} // namespace isoshmem
