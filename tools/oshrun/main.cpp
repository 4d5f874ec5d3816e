// oshrun: starts the PEs of an OpenSHMEM program, here or through the cluster's launcher.
#include "oshrun/cli/job_size.hpp"
#include "oshrun/cluster/allocation.hpp"
#include "oshrun/cluster/hand_over.hpp"
#include "oshrun/cluster/host_aliases.hpp"
#include "oshrun/command.hpp"
#include "oshrun/error.hpp"
#include "oshrun/local/job.hpp"
#include "oshrun/local/topology.hpp"
#include "oshrun/path_search.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>

namespace isoshmem::oshrun {
namespace {

void give_notice(std::string_view text) {
    fmt::print(stderr, "oshrun: {}\n", text);
}

std::vector<Host> named_hosts(const Options& options) {
    if (options.host_list) {
        return parse_host_list(*options.host_list);
    }
    return options.host_file ? read_host_file(*options.host_file) : std::vector<Host>();
}

std::string remote_shell_script() {
    std::error_code ignored;
    return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path().parent_path() /
           "lib/isoshmem-ssh";
}

int hand_over(Options options, std::vector<Host> hosts, Environment inherited) {
    options.pes = size_of_cluster_job(options, hosts, inherited);
    if (!hosts.empty()) {
        hosts = place(std::move(hosts), options.pes,
                      {.per_node = options.per_node,
                       .round_robin = options.round_robin,
                       .oversubscribe = options.oversubscribe});
    }
    const InstalledLauncher launcher = find_launcher(options, inherited);
    Environment settings = job_settings(options, inherited);
    Environment for_aliases = give_aliases(hosts, launcher.kind, settings, inherited, remote_shell_script());
    HandOver plan = plan_hand_over(launcher, options, hosts, settings, geteuid() == 0);
    for_aliases.merge(plan.settings);
    plan.settings = std::move(for_aliases);
    if (options.dry_run) {
        fmt::print("{}\n", shell_line(plan.settings, plan.words));
        return 0;
    }
    inherited.erase(served_marker);
    plan.settings.merge(inherited);
    throw cannot_execute(launcher.path, Executable(launcher.path, plan.words, plan.settings).execute());
}

// Prints a line for each PE, with its CPUs and, if there are `settings`, its command.
void show_bindings(std::FILE* file, const Options& options, const std::optional<Environment>& settings) {
    int pe = 0;
    for (const Cpus& cpus : plan_binding(Topology().usable_machine(options.binding), options.pes,
                                         options.binding, options.cores_per_pe)) {
        const std::string where = cpus.empty() ? "any CPU" : fmt::format("CPUs {}", fmt::join(cpus, ","));
        const std::vector<std::string>& command = options.programs[program_of(options, pe)].command;
        fmt::print(file, "PE {} on {}{}\n", pe++, where,
                   settings ? ": " + shell_line(*settings, command) : "");
    }
}

int run_here(Options options, const Environment& inherited) {
    // Discovering the machine takes time, and few jobs need it this early.
    const bool counts_cores = options.pes == 0 || options.cores_per_pe != 0;
    options.pes = size_of_local_job(options, counts_cores ? Topology().usable_machine() : Machine());
    if (options.dry_run) {
        show_bindings(stdout, options, job_settings(options, inherited));
        return 0;
    }
    if (options.report_bindings) {
        show_bindings(stderr, options, std::nullopt);
    }
    const Environment environment = local_environment(options, inherited);
    if (options.directory && chdir(options.directory->c_str()) != 0) {
        throw Error(status_usage, "cannot start in {}: {}. Check the path after --wdir.", *options.directory,
                    std::strerror(errno));
    }
    std::vector<std::string> files;
    files.reserve(options.programs.size());
    for (const Program& program : options.programs) {
        files.push_back(find_program(program.command.front(), environment));
    }
    return run_job(options, files, environment);
}

int run(const std::vector<std::string>& words) {
    const Environment inherited = parse_environment(environ);
    Options options = parse_options(words, inherited);
    if (!options.reply.empty()) {
        fmt::print("{}", options.reply);
        return 0;
    }
    std::ranges::for_each(options.notices, give_notice);
    if (options.launcher == Launcher::local || options.virtual_nodes) {
        return run_here(options, inherited);
    }
    std::vector<Host> hosts = named_hosts(options);
    if (hosts.empty() && !has_own_launcher(inherited)) {
        hosts = allocated_hosts(inherited);
        // A batch script runs on the first host, so an allocation of one needs no other launcher.
        if (hosts.size() <= 1 && options.launcher == Launcher::automatic) {
            const bool takes_slots =
                !hosts.empty() && options.pes == 0 && !options.per_node && options.cores_per_pe == 0;
            options.pes = takes_slots ? hosts.front().slots : options.pes;
            return run_here(options, inherited);
        }
    }
    return hand_over(options, hosts, inherited);
}

} // namespace
} // namespace isoshmem::oshrun

int main(int argc, char** argv) {
    try {
        return isoshmem::oshrun::run({argv + 1, argv + argc});
    } catch (const std::exception& error) {
        return isoshmem::oshrun::report(error);
    }
}
