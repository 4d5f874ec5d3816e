// oshrun: starts the PEs of an OpenSHMEM program, here or through the cluster's launcher.
#include "oshrun/error.hpp"
#include "oshrun/hand_over.hpp"
#include "oshrun/job.hpp"
#include "oshrun/path_search.hpp"
#include "oshrun/topology.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace isoshmem::oshrun {
namespace {

std::vector<Host> placed_hosts(const Options& options) {
    if (options.host_list) {
        return place(parse_host_list(*options.host_list), options.pes);
    }
    if (options.host_file) {
        return place(read_host_file(*options.host_file), options.pes);
    }
    return {};
}

int hand_over(const Options& options, Environment inherited) {
    const std::vector<Host> hosts = placed_hosts(options);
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

void show_local_job(const Options& options, const Environment& inherited) {
    const std::string command = shell_line(job_settings(options, inherited), options.command);
    int pe = 0;
    for (const Cpus& cpus : plan_binding(Topology().usable_machine(), options.pes, options.binding)) {
        const std::string where = cpus.empty() ? "any CPU" : fmt::format("CPUs {}", fmt::join(cpus, ","));
        fmt::print("PE {} on {}: {}\n", pe++, where, command);
    }
}

int run(const std::vector<std::string>& words) {
    const Options options = parse_options(words);
    if (!options.reply.empty()) {
        fmt::print("{}", options.reply);
        return 0;
    }
    const Environment inherited = parse_environment(environ);
    if (needs_hand_over(options, inherited)) {
        return hand_over(options, inherited);
    }
    if (options.dry_run) {
        show_local_job(options, inherited);
        return 0;
    }
    const Environment environment = local_environment(options, inherited);
    return run_job(options, find_program(options.command.front(), environment), environment);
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
