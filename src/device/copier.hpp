// Copies to and from device memory, which the CPU cannot make itself.
#pragma once

#include "base/copy.hpp"

namespace isoshmem::device {

/// Copies take place in the order in which they are started. Thread-safe.
class Copier {
public:
    /// As copy_blocks, between any two kinds of memory. Both ends must stay as they are until it is finished.
    virtual void start(std::byte* to, std::ptrdiff_t to_stride, const std::byte* from,
                       std::ptrdiff_t from_stride, Blocks blocks) = 0;

    /// Waits for all copies so far.
    virtual void finish() = 0;

    void copy(std::byte* to, std::ptrdiff_t to_stride, const std::byte* from, std::ptrdiff_t from_stride,
              Blocks blocks) {
        start(to, to_stride, from, from_stride, blocks);
        finish();
    }

protected:
    ~Copier() = default;
};

} // namespace isoshmem::device
