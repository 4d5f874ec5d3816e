// libfabric as a fabric. This is the only header of the folder that others include.
#pragma once

#include "base/error.hpp"
#include "fabric/fabric.hpp"

namespace isoshmem::fabric {

#ifdef ISOSHMEM_LIBFABRIC_DIR

/// Both load libfabric, or throw an Error. With no `provider` it takes the one in FI_PROVIDER, or else the
/// first of a fast network.
std::unique_ptr<Fabric> start_ofi(const Options& options, const std::string& provider);
std::string version_of_libfabric();

#else

inline std::string version_of_libfabric() {
    fail("this Isoshmem was built without libfabric. Install libfabric-dev and build it again.");
}

inline std::unique_ptr<Fabric> start_ofi(const Options& /*options*/, const std::string& /*provider*/) {
    version_of_libfabric();
    return nullptr;
}

#endif

} // namespace isoshmem::fabric
