// The environment that PEs start with.
#pragma once

#include "oshrun/cli/options.hpp"

#include <string>

namespace isoshmem::oshrun {

/// Tells the library that oshrun serves this PE, and so prints the message of a PMIx abort.
inline constexpr const char* served_marker = "ISOSHMEM_OSHRUN";

/// Reads a null-terminated array of NAME=VALUE, such as `environ`.
Environment parse_environment(const char* const* entries);

/// What PEs get under any launcher: the variables of -x, those that configure OpenSHMEM, UCX or libfabric,
/// and our defaults for UCX. Throws Error if -x names a variable that has no value.
Environment job_settings(const Options& options, const Environment& inherited);

/// The whole environment of a PE that oshrun starts itself, but for what the PMIx server adds.
Environment local_environment(const Options& options, Environment inherited);

/// What a program that also uses Open MPI needs under oshrun. `directory` is the job's own, and a job
/// is `oversubscribed` if it has more PEs than cores.
Environment open_mpi_defaults(const std::string& directory, bool oversubscribed);

/// The value of a variable; empty if it is not set.
std::string value_of(const Environment& environment, std::string_view name);

} // namespace isoshmem::oshrun
