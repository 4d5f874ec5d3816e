// Plain TCP sockets as a fabric. This is the only header of the folder that others include.
#pragma once

#include "fabric/fabric.hpp"

namespace isoshmem::fabric {

/// It uses the interfaces that UCX_NET_DEVICES names, or all.
std::unique_ptr<Fabric> start_sockets(const Options& options);

} // namespace isoshmem::fabric
