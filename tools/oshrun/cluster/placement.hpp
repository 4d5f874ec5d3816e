// How many PEs each host gets.
#pragma once

#include "oshrun/cluster/hosts.hpp"

#include <optional>

namespace isoshmem::oshrun {

struct Placement {
    std::optional<int> per_node = std::nullopt; ///< Stands in for the slots of every host.
    bool round_robin = false;
    bool oversubscribe = false;
};

/// Each host once, in the order of first mention, with the sum of its slots.
std::vector<Host> merged(const std::vector<Host>& hosts);

/// Returns the hosts that get PEs, once each, with `slots` the number they get. Stated slots fill in
/// order; the hosts without any share the rest evenly, a host named twice getting two shares. Round robin
/// shares all PEs evenly, as far as the slots allow.
std::vector<Host> place(std::vector<Host> hosts, int pes, const Placement& placement = {});

} // namespace isoshmem::oshrun
