// mpirun, prterun and Hydra end a host's name at its first colon, and mpirun refuses a user in front of it.
// So they get an alias for such a host, and a remote shell of ours that puts the real name back.
#pragma once

#include "oshrun/cli/options.hpp"
#include "oshrun/cluster/hosts.hpp"

namespace isoshmem::oshrun {

/// Renames the hosts that need it, and returns the variables that the launcher then needs. `script` is the
/// path of isoshmem-ssh. A remote shell that the user has chosen moves from `settings` to behind it. Throws
/// Error.
Environment give_aliases(std::vector<Host>& hosts, Launcher launcher, Environment& settings,
                         const Environment& inherited, const std::string& script);

} // namespace isoshmem::oshrun
