// The command line.
#pragma once

#include "oshrun/binding.hpp"

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace isoshmem::oshrun {

/// Who starts the PEs. `local` is oshrun itself.
enum class Launcher { automatic, local, srun, prterun, mpirun };

struct Options {
    int pes = 0;
    std::vector<std::string> exports; ///< Each NAME or NAME=VALUE.
    Binding binding = Binding::automatic;
    bool tag_output = false;
    bool check = false;
    std::optional<int> late_delivery;   ///< The seed.
    std::optional<std::string> profile; ///< The directory.
    bool trace = false;
    std::optional<std::chrono::duration<double>> timeout;
    std::optional<int> virtual_nodes;
    std::optional<std::string> host_list;
    std::optional<std::string> host_file;
    Launcher launcher = Launcher::automatic;
    bool dry_run = false;
    std::vector<std::string> command; ///< The program and its arguments.
    std::string reply;                ///< The text of --help or --version; if set, nothing else is.
};

/// Parses the words after "oshrun". Throws Error.
Options parse_options(const std::vector<std::string>& words);

} // namespace isoshmem::oshrun
