// UCX as a fabric. This is the only header of the folder that others include.
#pragma once

#include "fabric/fabric.hpp"

namespace isoshmem::fabric {

/// Both load UCX, or throw an Error.
std::unique_ptr<Fabric> start_ucx(const Options& options);
std::string version_of_ucx();

} // namespace isoshmem::fabric
