// Brings each PE's measurements to PE 0, one PE at a time, so that no PE ever holds those of all.
#pragma once

#include "collectives/group.hpp"

#include <functional>

namespace isoshmem::profile {

using Receiver = std::function<void(int pe, std::span<const std::byte> bytes)>;

/// Collective on all PEs. PE 0 calls `receive` for each PE in order; it must not throw.
/// The others' memory is in use until a later collective.
void gather(Group& everyone, std::span<const std::byte> mine, const Receiver& receive);

} // namespace isoshmem::profile
