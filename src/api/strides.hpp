// Checks strided arguments and turns them into bytes.
#pragma once

#include "rma/operations.hpp"

namespace isoshmem::api {

inline std::ptrdiff_t stride_in_bytes(const char* name, std::ptrdiff_t stride, std::size_t element_size) {
    std::ptrdiff_t bytes = 0;
    if (__builtin_mul_overflow(stride, element_size, &bytes)) {
        fail("the stride of {}, {} elements of {} bytes, overflows. Check the stride.", name, stride,
             element_size);
    }
    return bytes;
}

/// Strides of 0 and below are not standard, but old programs use them and they have an obvious meaning.
inline Extent checked_extent(const char* name, std::ptrdiff_t stride, std::size_t element_size,
                             Blocks blocks) {
    const std::optional<Extent> extent = extent_of(blocks, stride_in_bytes(name, stride, element_size));
    if (!extent) {
        fail("the size of {} blocks of {} at a stride of {} overflows. Check the count and the stride.",
             blocks.count, name, stride);
    }
    return *extent;
}

inline Strided<Location> locate_strided(const Segments& segments, const char* name, const void* address,
                                        std::ptrdiff_t stride, std::size_t element_size, Blocks blocks,
                                        Access access, int pe) {
    const Extent extent = checked_extent(name, stride, element_size, blocks);
    if (extent.before != 0) { // the address itself could mean two windows, although the lowest does not
        segments.locate_data(name, address, 1, access, pe);
    }
    const auto* const lowest =
        reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(address) - extent.before);
    return {segments.locate_data(name, lowest, extent.size, access, pe) + extent.before,
            stride * static_cast<std::ptrdiff_t>(element_size)};
}

} // namespace isoshmem::api
