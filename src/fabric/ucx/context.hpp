// Starts a UCP context with the library's defaults.
#pragma once

#include "fabric/fabric.hpp"
#include "fabric/ucx/capabilities.hpp"
#include "fabric/ucx/library.hpp"

namespace isoshmem {

struct UcxContext {
    explicit UcxContext(const fabric::Options& options);

    std::unique_ptr<ucp_context, UcxDeleter<&Ucx::cleanup>> handle;
    Resources resources;
};

} // namespace isoshmem
