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

    /// Address space with nothing in it yet, at `wish` if that is free.
    static Mapping reserve(std::size_t size, std::uintptr_t wish);

    std::span<std::byte> bytes() const { return bytes_; }
    std::byte* data() const { return bytes_.data(); }
    void release() { bytes_ = {}; }

private:
    Mapping(void* address, std::size_t size);

    std::span<std::byte> bytes_;
};

/// Maps the start of a file, shared, over part of a reservation, which goes on owning it.
void map_file_at(std::byte* address, std::size_t size, const Descriptor& file);

/// Commits the pages of a writable range without changing what they hold. False if that fails.
bool touch_pages(std::span<std::byte> range);

} // namespace isoshmem
