// The owner of a memory mapping.
#pragma once

#include "base/descriptor.hpp"

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace isoshmem {

std::size_t page_size();

class Mapping {
public:
    Mapping() = default;
    Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
    Mapping& operator=(Mapping&& other) noexcept {
        std::swap(bytes_, other.bytes_);
        return *this;
    }
    ~Mapping();

    /// Private zeros, committed when touched.
    static Mapping anonymous(std::size_t size);

    /// The start of a file, shared, at a multiple of `alignment`, and at `wish` if that is free. It is left
    /// out of core dumps, which would otherwise commit all of it.
    static Mapping shared(const Descriptor& file, std::size_t size, std::size_t alignment,
                          std::uintptr_t wish = 0);

    std::span<std::byte> bytes() const { return bytes_; }
    std::byte* data() const { return bytes_.data(); }
    void release() { bytes_ = {}; }

private:
    Mapping(void* address, std::size_t size);

    std::span<std::byte> bytes_;
};

} // namespace isoshmem
