// Handing a job that spans machines to the cluster's own launcher.
#pragma once

#include "oshrun/cli/options.hpp"
#include "oshrun/cluster/placement.hpp"
#include "oshrun/environment.hpp"

#include <string>
#include <vector>

namespace isoshmem::oshrun {

struct InstalledLauncher {
    Launcher kind;
    std::string path;
};

struct HandOver {
    Environment settings; ///< To be added to the launcher's own environment.
    std::vector<std::string> words;
};

/// The name of its program.
const char* name_of(Launcher launcher);

/// The launcher that suits the job best among those in PATH. Throws Error, saying what to install.
InstalledLauncher find_launcher(const Options& options, const Environment& inherited);

/// Translates our options into the launcher's. `hosts` comes from place(), or is empty. Throws Error.
HandOver plan_hand_over(const InstalledLauncher& launcher, const Options& options,
                        const std::vector<Host>& hosts, const Environment& settings, bool is_root);

} // namespace isoshmem::oshrun
