// The two forms of a collective: blocking, and started for the engine to finish.
#pragma once

#include "api/define.hpp"

#include <shmem/extensions/requests.h>

namespace isoshmem::api {

/// How the program has called a collective.
struct Form {
    bool is_standard; ///< the specification has the routine
    bool is_blocking = true;
    shmemx_req_h* request = nullptr; ///< if it is not blocking
};

constexpr Form standard{true};
constexpr Form extension{false};

inline Form non_blocking(shmemx_req_h* request) {
    return {false, false, required("request", request)};
}

/// Runs a collective whose arguments have been checked, or starts it. Returns 0, as the routines do.
[[gnu::noinline]] int perform_collective(Form form, Group& group, const CollectiveCall& call, Task task);

} // namespace isoshmem::api
