#include "heap/segments.hpp"

#include "base/bytes.hpp"
#include "device/pointers.hpp"

#include <dlfcn.h>
#include <pthread.h>

namespace isoshmem {
namespace {

std::span<std::byte> stack_of_this_thread() {
    pthread_attr_t attributes;
    void* base = nullptr;
    std::size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &base, &size);
        pthread_attr_destroy(&attributes);
    }
    return {static_cast<std::byte*>(base), size};
}

[[noreturn]] void reject_overrun(const char* name, const void* address, std::size_t bytes,
                                 std::span<std::byte> segment, const char* title) {
    fail("{} {} with {} bytes runs {} bytes past the end of the {}. Check the count.", name, address, bytes,
         bytes - (segment.size() - offset_in(segment, address)), title);
}

} // namespace

bool Segments::overlaps_fixed_segment(std::span<const std::byte> range) const {
    const auto overlaps = [&](std::span<std::byte> segment) { return overlap(segment, range); };
    return overlaps(device_heap()) || std::ranges::any_of(local_, overlaps) ||
           std::ranges::any_of(image_, overlaps, &ImageRange::pages);
}

std::optional<Location> Segments::find_elsewhere(const void* address, std::size_t bytes, Access access,
                                                 int pe) const {
    // A window is refused if it would reach other symmetric memory. The exceptions are a library's variable
    // among the static data, which is then the window's, and a device heap that is made later.
    if (covers(device_heap(), address)) {
        return std::nullopt;
    }
    if (!overlaps_fixed_segment({static_cast<const std::byte*>(address), 1}) || windows_->reaches(address)) {
        return windows_->find(address, bytes, pe);
    }
    if (covers(local(Segment::statics), address, bytes)) {
        return place_in(Segment::statics, address);
    }
    for (std::size_t index = 0; index < image_.size(); ++index) {
        if (const ImageRange& range = image_[index];
            covers(range.pages, address, bytes) &&
            (access == Access::read || range.kind == ImageRange::Kind::writable)) {
            return Location{static_cast<Segment>(index_of(Segment::first_image_range) + index),
                            offset_in(range.pages, address)};
        }
    }
    return std::nullopt;
}

std::optional<Location> Segments::find_on_device(const void* address, std::size_t bytes, int pe) const {
    const std::span<std::byte> heap = device_heap();
    if (!covers(heap, address, bytes) ||
        (windows_->reaches(address) && !windows_->describe_byte_of(address, pe).empty())) {
        return std::nullopt;
    }
    return Location{Segment::device, offset_in(heap, address)};
}

Location Segments::locate_elsewhere(const char* name, const void* address, std::size_t bytes, Access access,
                                    int pe, bool takes_device) const {
    if (const std::optional<Location> location = find_elsewhere(address, bytes, access, pe)) {
        return *location;
    }
    if (!takes_device) {
        reject(name, address, bytes, pe);
    }
    if (const std::optional<Location> location = find_on_device(address, bytes, pe)) {
        return *location;
    }
    if (covers(device_heap(), address, bytes)) {
        fail("{} {} on PE {} could be in the device heap, or {}. Make the device heap before that window, or "
             "leave room behind the window's part for the longest.",
             name, address, pe, windows_->describe_byte_of(address, pe));
    }
    if (covers(device_heap(), address)) {
        reject_overrun(name, address, bytes, device_heap(), "device heap");
    }
    if (device::is_device_pointer(address)) {
        fail("{} {} is in private device memory, not in symmetric memory. Use shmemx_malloc_device.", name,
             address);
    }
    reject(name, address, bytes, pe);
}

std::byte* Segments::mapped_for_gpu(Location location, int pe) const {
    if (location.segment != Segment::device) {
        return mapped(location, pe);
    }
    const auto heap = device()->opened.find(pe);
    return heap != device()->opened.end() ? heap->second + location.offset : nullptr;
}

std::uintptr_t Segments::address_in_window(Location location, std::size_t bytes, int pe) const {
    const Window* const window = parts_of(location.segment);
    const Window::Part* const part = window != nullptr ? window->part_of(pe) : nullptr;
    if (part == nullptr || location.offset > part->size || bytes > part->size - location.offset) {
        fail(
            "PE {} does not have {} bytes at offset {} of this window. All members of a collective must pass "
            "the same place in the same window.",
            pe, bytes, location.offset);
    }
    return part->base + location.offset;
}

void Segments::reject(const char* name, const void* address, std::size_t bytes, int pe) const {
    device::require_host_pointer(name, address);
    const auto within = [address](std::span<std::byte> range) { return covers(range, address); };
    for (const auto& [segment, title] : {std::pair{Segment::heap, "symmetric heap"},
                                         std::pair{Segment::local, "area for local allocation"}}) {
        if (const std::span<std::byte> range = local(segment); within(range)) {
            reject_overrun(name, address, bytes, range, title);
        }
    }
    if (const ImageRange* const range = this_executable().range_at(address);
        range != nullptr && !windows_->reaches(address)) {
        if (other_executable_) {
            fail(
                "{} {} is static data, which is not symmetric because PE {} runs a different executable. Use "
                "shmem_malloc.",
                name, address, *other_executable_);
        }
        if (!covers(range->pages, address, bytes)) {
            reject_overrun(name, address, bytes, range->pages, "static data");
        }
        fail(
            "{} {} is in the program's read-only data, which other PEs can only read. Use shmem_malloc, or a "
            "global that is not const.",
            name, address);
    }
    if (const std::string reason = windows_->explain(address, bytes, pe); !reason.empty()) {
        fail("{} {} {}", name, address, reason);
    }
    std::string place = "is in private memory";
    if (address == nullptr) {
        place = "is NULL";
    } else if (within(stack_of_this_thread())) {
        place = "is on the stack";
    } else if (Dl_info image{}; dladdr(address, &image) != 0) {
        place = fmt::format("is in the shared library {}", image.dli_fname);
    }
    fail("{} {} {}, not in symmetric memory. Use shmem_malloc or a global.", name, address, place);
}

void Segments::reject_misaligned(const char* name, const void* address, std::size_t width, int pe) {
    fail("{} {} is not aligned to {} bytes on PE {}. Align it to the size of its type.", name, address, width,
         pe);
}

} // namespace isoshmem
