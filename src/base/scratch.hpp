// A private buffer that grows on demand and is never cleared.
#pragma once

#include <cstddef>
#include <memory>

namespace isoshmem {

class Scratch {
public:
    /// If it has to grow, the old contents are lost.
    std::byte* at_least(std::size_t size) {
        if (size > capacity_) {
            bytes_ = std::make_unique_for_overwrite<std::byte[]>(size);
            capacity_ = size;
        }
        return bytes_.get();
    }

private:
    std::unique_ptr<std::byte[]> bytes_;
    std::size_t capacity_ = 0;
};

} // namespace isoshmem
