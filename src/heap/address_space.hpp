// What the process has mapped at an address.
#pragma once

#include <cstddef>
#include <span>

namespace isoshmem {

enum class Backing { writable, read_only, unmapped };

/// The worst that any byte of the range has. Commits and changes nothing.
Backing backing_of(std::span<std::byte> range);

} // namespace isoshmem
