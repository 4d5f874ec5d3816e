// UCX as a fabric. This is the only header of the folder that others include.
#pragma once

#include "base/error.hpp"
#include "fabric/fabric.hpp"

namespace isoshmem::fabric {

#ifdef ISOSHMEM_UCX_LIBRARY_DIR

/// Both load UCX, or throw an Error.
std::unique_ptr<Fabric> start_ucx(const Options& options);
std::string version_of_ucx();

#else

inline std::string version_of_ucx() {
    fail("this Isoshmem was built without UCX. Install libucx-dev and build it again.");
}

inline std::unique_ptr<Fabric> start_ucx(const Options& /*options*/) {
    version_of_ucx();
    return nullptr;
}

#endif

} // namespace isoshmem::fabric
