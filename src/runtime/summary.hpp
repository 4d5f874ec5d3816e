// What SHMEM_VERSION, SHMEM_INFO and SHMEM_DEBUG print at start-up.
#pragma once

#include "runtime/runtime.hpp"

namespace isoshmem {

/// `tool` is a routine that a profiling tool has replaced, if there is one.
void print_summary(Runtime& runtime, const std::optional<std::string>& tool);

} // namespace isoshmem
