#include "collectives/node/staging.hpp"

#include "device/pointers.hpp"

namespace isoshmem {

void StagingArea::free(std::size_t offset) {
    const std::scoped_lock lock(mutex_);
    allocator_.free(offset);
}

Location StagingBuffers::place(std::size_t turn) {
    constexpr std::size_t start = offsetof(ControlSegment, staging);
    if (!offset_) {
        const std::scoped_lock lock(area_.mutex_);
        offset_ = area_.allocator_.allocate(size_ * count_, cache_line);
        const std::size_t end = start + area_.allocator_.top();
        if (!offset_) {
            fail("the collectives under way need more than {} to stage private memory. Use symmetric "
                 "buffers, or have "
                 "fewer teams in long collectives at once.",
                 format_size(area_.allocator_.capacity()));
        }
        if (end > area_.file_.capacity()) {
            fail("staging private memory takes a file of {}. Raise the limit on file size (ulimit -f).",
                 format_size(end));
        }
        area_.file_.extend_to(end);
    }
    return {Segment::control, start + offset_.value_or(0) + turn % count_ * size_};
}

bool check_buffer(const Segments& segments, const char* name, const void* address, std::size_t size,
                  Access access) {
    if (size == 0 || is_in_fixed_segment(segments, address, size)) {
        return false;
    }
    if (window_address::is_one(address)) {
        fail("{} {} is from shmemx_window_address, which a collective does not take. Pass this PE's own "
             "memory.",
             name, address);
    }
    const bool is_private =
        address != nullptr && !segments.overlaps_fixed_segment({static_cast<const std::byte*>(address), 1}) &&
        !segments.windows().find_in_own_part(address) && !device::is_device_pointer(address);
    return !is_private && segments.locate_data(name, address, size, access).segment == Segment::device;
}

} // namespace isoshmem
