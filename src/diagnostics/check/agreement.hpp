// Compares the members' arguments before a collective.
#pragma once

#include "collectives/group.hpp"
#include "diagnostics/check/allocation_log.hpp"
#include "diagnostics/operation.hpp"

namespace isoshmem {

/// Collective. Ends the job, naming two PEs and what each has passed, unless all are in the same call.
/// In a collect it also checks dest against the total, which no member knows alone.
Task check_agreement(Group& group, CollectiveCall call, CallSite site, const AllocationLog& blocks);

} // namespace isoshmem
