// A place in symmetric memory, named in the same way on every PE.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>

namespace isoshmem {

enum class Segment : std::uint16_t {
    heap,
    statics, ///< the executable's largest range of writable data, which in most programs is the only one
    local,   ///< the area from which each PE allocates alone
    control, ///< the library's own flags; no address of the program's leads here
    first_image_range, ///< the executable's other ranges have the numbers from here on
    device = 1023,     ///< the device heap, which only the GPU's driver may touch
    first_window,      ///< windows have the numbers from here on
};

constexpr std::size_t index_of(Segment segment) {
    return static_cast<std::size_t>(segment);
}

constexpr bool is_window(Segment segment) {
    return segment >= Segment::first_window;
}

struct Location {
    Segment segment;
    std::size_t offset;

    Location operator+(std::integral auto bytes) const {
        return {segment, offset + static_cast<std::size_t>(bytes)};
    }
};

/// The one place in the control segment that other nodes may write to; see runtime/exit_notice.hpp.
constexpr Location exit_notice_location{Segment::control, 2048};
constexpr std::size_t exit_notice_size = 16;

/// A SpinLock, under which any PE of the node accumulates into this PE's memory.
constexpr Location accumulate_lock_location{Segment::control, 1984};

/// Wraps around for an address below the range, so one comparison tells whether it is inside.
inline std::size_t offset_in(std::span<const std::byte> range, const void* address) {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(range.data());
}

inline bool covers(std::span<const std::byte> range, const void* address, std::size_t bytes = 1) {
    const std::size_t offset = offset_in(range, address);
    if (offset < range.size()) [[likely]] {
        return bytes <= range.size() - offset;
    }
    return false;
}

inline bool overlap(std::span<const std::byte> one, std::span<const std::byte> other) {
    return !one.empty() && !other.empty() && (covers(one, other.data()) || covers(other, one.data()));
}

} // namespace isoshmem
