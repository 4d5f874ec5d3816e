// The addresses that a window has of its own, one for each offset.
//
// They are not mapped and never can be, so they cost no address space, a load or store of one faults, and no
// pointer into the program's memory, or past it, can be taken for one.
#pragma once

#include "heap/location.hpp"

namespace isoshmem::window_address {

// Bits 0 to 44 are the offset. Bit 63 keeps the address out of user space on x86-64, and bit 55 does so on
// AArch64, which ignores the top byte. The segment's number goes round that bit.
constexpr unsigned offset_bits = 45;
constexpr std::uintptr_t mark = std::uintptr_t{1} << 63 | std::uintptr_t{1} << 55;
constexpr std::size_t low_numbers = 1024;

inline bool is_one(const void* address) {
    return (reinterpret_cast<std::uintptr_t>(address) & mark) == mark;
}

/// The offset is below 2 to the power of offset_bits.
inline std::byte* of(Location at) {
    const std::size_t number = index_of(at.segment);
    return reinterpret_cast<std::byte*>(mark | number / low_numbers << 56 |
                                        number % low_numbers << offset_bits | at.offset);
}

/// The reverse, for an address that is_one. The segment need not be a window.
inline Location location_of(const void* address) {
    const std::uintptr_t bits = reinterpret_cast<std::uintptr_t>(address) & ~mark;
    return {static_cast<Segment>((bits >> 56) * low_numbers + (bits >> offset_bits) % low_numbers),
            bits % (std::size_t{1} << offset_bits)};
}

} // namespace isoshmem::window_address
