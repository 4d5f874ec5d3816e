// The two forms of a collective: blocking, and started for the engine to finish.
#pragma once

#include "api/define.hpp"

#include <shmem/extensions/requests.h>

namespace isoshmem::api {

/// How the program has called a collective.
struct Form {
    bool is_standard;                ///< the specification has the routine
    shmemx_req_h* request = nullptr; ///< null if it blocks
};

constexpr Form standard{true};
constexpr Form extension{false};

inline Form non_blocking(shmemx_req_h* request) {
    return {false, required("request", request)};
}

/// Starts a non-blocking collective whose arguments have been checked. Returns 0, as the routines do.
[[gnu::noinline]] int start_collective(Form form, Group& group, const CollectiveCall& call, Task task);

} // namespace isoshmem::api
