// Finding programs.
#pragma once

#include "oshrun/environment.hpp"
#include "oshrun/error.hpp"

#include <optional>
#include <string>

namespace isoshmem::oshrun {

/// The first executable file of this name in the environment's PATH.
std::optional<std::string> search_path(const std::string& name, const Environment& environment);

/// The file that the user means by `name`: a path, a program in PATH or, as with mpirun, one in the
/// current directory. Throws Error.
std::string find_program(const std::string& name, const Environment& environment);

/// Explains why exec refused a file that exists.
Error cannot_execute(const std::string& path, int error_number);

} // namespace isoshmem::oshrun
