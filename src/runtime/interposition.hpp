// Finds out whether a profiling tool has replaced some of our routines.
#pragma once

#include <optional>
#include <string>

namespace isoshmem {

/// A routine that the program, or a library ahead of ours, defines in our place.
std::optional<std::string> find_interposed_routine();

/// Ends the process if Open MPI's OpenSHMEM comes ahead of this one. It would take the program's calls, and
/// give their constants other meanings.
void refuse_other_openshmem();

} // namespace isoshmem
