// Says one thing about each PE, briefly.
#pragma once

#include <span>
#include <string>

namespace isoshmem {

/// A line such as "  PEs 0-2, 5: text" for each distinct text, each after a newline. Past a screenful, the
/// remaining PEs are only counted.
std::string group_alike(std::span<const std::string> text_by_pe);

} // namespace isoshmem
