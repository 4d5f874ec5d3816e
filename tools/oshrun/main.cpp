// oshrun: starts the PEs of an OpenSHMEM program, here or through the cluster's launcher.
#include "oshrun/cli/foreign.hpp"
#include "oshrun/cli/job_size.hpp"
#include "oshrun/cluster/hand_over.hpp"
#include "oshrun/command.hpp"
#include "oshrun/error.hpp"
#include "oshrun/local/job.hpp"
#include "oshrun/local/topology.hpp"
#include "oshrun/path_search.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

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

int hand_over(Options options, Environment inherited) {
    std::vector<Host> hosts = named_hosts(options);
    options.pes = size_of_cluster_job(options, hosts, inherited);
    if (!hosts.empty()) {
        hosts = place(std::move(hosts), options.pes,
                      {.per_node = options.per_node,
                       .round_robin = options.round_robin,
                       .oversubscribe = options.oversubscribe});
    }
    const InstalledLauncher launcher = find_launcher(options, inherited);
    HandOver plan =
        plan_hand_over(launcher, options, hosts, job_settings(options, inherited), geteuid() == 0);
    if (options.dry_run) {
        fmt::print("{}\n", shell_line(plan.settings, plan.words));
        return 0;
    }
    inherited.erase(served_marker);
    plan.settings.merge(inherited);
    throw cannot_execute(launcher.path, Executable(launcher.path, plan.words, plan.settings).execute());
}

// Prints a line for each PE, with its CPUs and then `suffix`.
void show_bindings(std::FILE* file, const Options& options, std::string_view suffix) {
    int pe = 0;
    for (const Cpus& cpus :
         plan_binding(Topology().usable_machine(), options.pes, options.binding, options.cores_per_pe)) {
        const std::string where = cpus.empty() ? "any CPU" : fmt::format("CPUs {}", fmt::join(cpus, ","));
        fmt::print(file, "PE {} on {}{}\n", pe++, where, suffix);
    }
}

bool sockets_are_numa_nodes() {
    const Topology topology;
    return std::max(hwloc_get_nbobjs_by_type(topology.handle(), HWLOC_OBJ_PACKAGE), 1) ==
           hwloc_get_nbobjs_by_type(topology.handle(), HWLOC_OBJ_NUMANODE);
}

void give_local_notices(const Options& options, const Environment& inherited) {
    if (options.binding == Binding::socket && !sockets_are_numa_nodes()) {
        give_notice("--bind-to socket binds to NUMA nodes, which on this machine are not its sockets.");
    }
    const std::string_view allocation = foreign_allocation(inherited);
    if (!allocation.empty() && options.launcher == Launcher::automatic && !options.virtual_nodes) {
        give_notice(fmt::format("{} is set, but all PEs start on this machine. Give --hostfile or --launcher "
                                "mpirun to use the other hosts, or --launcher local.",
                                allocation));
    }
}

int run_here(Options options, const Environment& inherited) {
    // Discovering the machine takes time, and few jobs need it this early.
    const bool counts_cores = options.pes == 0 || options.cores_per_pe != 0;
    options.pes = size_of_local_job(options, counts_cores ? Topology().usable_machine() : Machine());
    give_local_notices(options, inherited);
    if (options.dry_run) {
        show_bindings(stdout, options, ": " + shell_line(job_settings(options, inherited), options.command));
        return 0;
    }
    if (options.report_bindings) {
        show_bindings(stderr, options, "");
    }
    const Environment environment = local_environment(options, inherited);
    if (options.directory && chdir(options.directory->c_str()) != 0) {
        throw Error(status_usage, "cannot start in {}: {}. Check the path after --wdir.", *options.directory,
                    std::strerror(errno));
    }
    return run_job(options, find_program(options.command.front(), environment), environment);
}

int run(const std::vector<std::string>& words) {
    const Environment inherited = parse_environment(environ);
    const Options options = parse_options(words, inherited);
    if (!options.reply.empty()) {
        fmt::print("{}", options.reply);
        return 0;
    }
    std::ranges::for_each(options.notices, give_notice);
    return needs_hand_over(options, inherited) ? hand_over(options, inherited) : run_here(options, inherited);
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
