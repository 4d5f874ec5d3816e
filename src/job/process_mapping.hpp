// PMI_process_mapping, by which PMI-1 and PMI-2 launchers say where the ranks are.
#pragma once

#include <optional>
#include <string>

namespace isoshmem {

/// How many of `size` ranks share a host with `rank`. Nothing if the mapping is empty or malformed.
std::optional<int> ranks_on_host(const std::string& mapping, int rank, int size);

} // namespace isoshmem
