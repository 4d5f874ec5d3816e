// profile.json. Its format is stored, so see "Compatibility" in docs/profiling.md before changing it.
#pragma once

#include "diagnostics/profile/summary.hpp"

#include <string_view>

namespace isoshmem::profile {

std::string to_json(const Summary& summary);

/// A JSON string. Here and above, bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

} // namespace isoshmem::profile
