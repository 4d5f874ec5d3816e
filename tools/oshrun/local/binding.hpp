// Which CPUs each PE may run on.
#pragma once

#include <vector>

namespace isoshmem::oshrun {

enum class Binding { automatic, hwthread, core, numa, socket, none };

using Cpus = std::vector<unsigned>; ///< Hardware threads, by the kernel's numbers.
using NumaNode = std::vector<Cpus>; ///< One entry for each core; never empty.
using Machine = std::vector<NumaNode>;

int count_cores(const Machine& machine);

/// Returns each PE's CPUs; an empty set leaves the PE unbound.
///
/// PEs spread over NUMA nodes in proportion to their cores, and neighbours in rank are neighbours on
/// the machine. `automatic` divides the cores among the PEs. With more PEs than cores it binds to NUMA
/// nodes instead, which keeps memory local and lets the kernel move a runnable PE to an idle core.
/// For `socket`, the machine is one that has been cut into sockets.
///
/// A `cores_per_pe` other than 0 overrides `binding`. The machine must have that many cores for each PE.
std::vector<Cpus> plan_binding(const Machine& machine, int pes, Binding binding, int cores_per_pe = 0);

} // namespace isoshmem::oshrun
