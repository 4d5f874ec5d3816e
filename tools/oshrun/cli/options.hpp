// The command line.
#pragma once

#include "oshrun/local/binding.hpp"

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace isoshmem::oshrun {

using Environment = std::map<std::string, std::string, std::less<>>;

inline constexpr int most_pes = 1 << 24;

/// Who starts the PEs. `local` is oshrun itself.
enum class Launcher { automatic, local, srun, prterun, mpirun, hydra, flux };

/// The PEs that run one command.
struct Program {
    std::vector<std::string> command; ///< The executable and its arguments.
    int pes = 0;                      ///< 0 if it is the job's only program.
};

struct Options {
    int pes = 0; ///< 0 if -n was left out; see job_size.hpp.
    std::optional<int> per_node;
    bool round_robin = false;
    bool oversubscribe = false;
    std::optional<std::string> directory; ///< Where the PEs start.
    std::vector<std::string> exports;     ///< Each NAME or NAME=VALUE.
    Binding binding = Binding::automatic;
    int cores_per_pe = 0; ///< 0 leaves it to `binding`.
    bool report_bindings = false;
    bool tag_output = false;
    bool check = false;
    bool races = false;
    std::optional<int> late_delivery;   ///< The seed.
    std::optional<std::string> profile; ///< The directory.
    bool trace = false;
    std::optional<std::chrono::duration<double>> timeout;
    std::optional<std::chrono::duration<double>> grace_period;
    std::optional<int> virtual_nodes;
    std::optional<std::string> host_list;
    std::optional<std::string> host_file;
    Launcher launcher = Launcher::automatic;
    bool dry_run = false;
    std::vector<Program> programs;    ///< In the order of their PEs.
    std::vector<std::string> notices; ///< To be shown before the job starts.
    std::string reply;                ///< The text of --help or --version; if set, nothing else is.
};

/// The index of the program that a PE runs.
std::size_t program_of(const Options& options, int pe);

/// Parses the words after "oshrun", in our spelling or another launcher's. Throws Error.
Options parse_options(const std::vector<std::string>& words, const Environment& inherited = {});

} // namespace isoshmem::oshrun
