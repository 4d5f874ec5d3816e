#include "base/copy.hpp"

namespace isoshmem {
namespace {

// With the size a constant, each block is one load and one store.
template <std::size_t size>
void copy_elements(std::byte* to, std::ptrdiff_t to_stride, const std::byte* from, std::ptrdiff_t from_stride,
                   std::ptrdiff_t count) {
#pragma GCC unroll 4
    for (std::ptrdiff_t i = 0; i < count; ++i) {
        std::memmove(to + i * to_stride, from + i * from_stride, size);
    }
}

} // namespace

void copy_blocks(std::byte* to, std::ptrdiff_t to_stride, const std::byte* from, std::ptrdiff_t from_stride,
                 Blocks blocks) {
    if (is_dense(to_stride, from_stride, blocks)) {
        return copy_bytes(to, from, blocks.bytes());
    }
    const auto count = static_cast<std::ptrdiff_t>(blocks.count);
    switch (blocks.size) {
    case 1:
        return copy_elements<1>(to, to_stride, from, from_stride, count);
    case 2:
        return copy_elements<2>(to, to_stride, from, from_stride, count);
    case 4:
        return copy_elements<4>(to, to_stride, from, from_stride, count);
    case 8:
        return copy_elements<8>(to, to_stride, from, from_stride, count);
    case 16:
        return copy_elements<16>(to, to_stride, from, from_stride, count);
    default:
        for (std::ptrdiff_t i = 0; i < count; ++i) {
            std::memmove(to + i * to_stride, from + i * from_stride, blocks.size);
        }
    }
}

} // namespace isoshmem
