// A second reading of the am route's wire format: slow, byte by byte, in arithmetic that cannot overflow.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

namespace isoshmem::test {

using Buffer = std::vector<std::byte>;

struct ModelSegment {
    Buffer bytes;
    std::uintptr_t address; ///< of the real one, which decides what is aligned
    bool readable;
    bool writable;
    bool is_uncertain = false; ///< a sum has met a NaN, whose bits are up to the compiler
};

/// By segment number.
using ModelMemory = std::map<std::size_t, ModelSegment>;

/// The byte at each place of a bulk put's payload.
inline constexpr std::byte bulk_byte{0x5b};

/// Applies a request and returns its results. Empty if it must be refused; `memory` is then of no use.
std::optional<Buffer> apply_to_model(std::span<const std::byte> records, std::optional<std::size_t> bulk_size,
                                     ModelMemory& memory);

} // namespace isoshmem::test
