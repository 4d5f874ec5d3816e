// Translates our options into each launcher's.
#include "oshrun/cluster/hand_over.hpp"
#include "oshrun/command.hpp"
#include "oshrun/error.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace isoshmem::oshrun {
namespace {

using Words = std::vector<std::string>;

std::string whole_seconds(std::chrono::duration<double> time) {
    return std::to_string(std::chrono::ceil<std::chrono::seconds>(time).count());
}

std::string list_with_slots(const std::vector<Host>& hosts) {
    Words entries;
    for (const Host& host : hosts) {
        entries.push_back(fmt::format("{}:{}", host.name, host.slots));
    }
    return fmt::format("{}", fmt::join(entries, ","));
}

void add(Words& words, std::initializer_list<std::string> more) {
    words.insert(words.end(), more);
}

struct BindingNames {
    const char* srun;
    const char* mpirun;
};

BindingNames names_of(Binding binding, Launcher launcher) {
    switch (binding) {
    case Binding::hwthread:
        return {.srun = "threads", .mpirun = "hwthread"};
    case Binding::core:
        return {.srun = "cores", .mpirun = "core"};
    case Binding::numa:
        return {.srun = "ldoms", .mpirun = "numa"};
    case Binding::socket:
        return {.srun = "sockets", .mpirun = launcher == Launcher::prterun ? "package" : "socket"};
    default:
        return {.srun = "none", .mpirun = "none"};
    }
}

std::vector<std::string_view> host_of_each_pe(const std::vector<Host>& hosts, bool round_robin) {
    std::map<int, std::vector<std::string_view>> turns;
    for (const Host& host : hosts) {
        for (int slot = 0; slot < host.slots; ++slot) {
            turns[round_robin ? slot : 0].emplace_back(host.name);
        }
    }
    std::vector<std::string_view> names;
    for (const auto& turn : turns) {
        names.insert(names.end(), turn.second.begin(), turn.second.end());
    }
    return names;
}

void add_srun_placement(Words& words, const Options& options, const std::vector<Host>& hosts) {
    if (!hosts.empty()) {
        add(words, {fmt::format("--nodelist={}", fmt::join(host_of_each_pe(hosts, options.round_robin), ",")),
                    "--distribution=arbitrary"});
    }
    if (hosts.empty() && options.per_node) {
        add(words, {fmt::format("--ntasks-per-node={}", *options.per_node)});
    }
    if (hosts.empty() && options.round_robin) {
        add(words, {"--distribution=cyclic"});
    }
    if (options.cores_per_pe != 0) {
        add(words, {fmt::format("--cpus-per-task={}", options.cores_per_pe)});
    }
    if (options.oversubscribe) {
        add(words, {"--overcommit"});
    }
    if (options.binding != Binding::automatic) {
        add(words, {fmt::format("--cpu-bind={}{}", options.report_bindings ? "verbose," : "",
                                names_of(options.binding, Launcher::srun).srun)});
    } else if (options.report_bindings) {
        add(words, {"--cpu-bind=verbose"});
    }
}

void add_srun_options(Words& words, const Options& options, const std::vector<Host>& hosts) {
    // Without -K, the survivors of a killed task wait for it until the allocation ends.
    add(words, {"--mpi=pmix", "-K", "-n", std::to_string(options.pes), "--export=ALL"});
    add_srun_placement(words, options, hosts);
    if (options.directory) {
        add(words, {"--chdir=" + *options.directory});
    }
    if (options.tag_output) {
        add(words, {"--label"});
    }
    if (options.timeout) {
        add(words,
            {fmt::format("--time={}", std::chrono::ceil<std::chrono::minutes>(*options.timeout).count())});
    }
    add(words, {"--input=0"});
}

void add_mpirun_placement(Words& words, Launcher launcher, const Options& options,
                          const std::vector<Host>& hosts) {
    if (!hosts.empty()) {
        add(words, {"--host", list_with_slots(hosts)});
    }
    std::string mapping = options.round_robin ? "node" : "";
    if (hosts.empty() && options.per_node) {
        mapping = fmt::format("ppr:{}:node", *options.per_node);
        if (options.round_robin) {
            add(words, {"--rank-by", "node"});
        }
    }
    if (options.cores_per_pe != 0) {
        mapping = fmt::format("{}:PE={}", mapping.empty() ? "slot" : mapping, options.cores_per_pe);
    }
    // Open MPI 4 drops a modifier that follows PE=, and prterun has only the modifier.
    if (options.oversubscribe && launcher == Launcher::prterun) {
        mapping += ":oversubscribe";
    } else if (options.oversubscribe) {
        add(words, {"--oversubscribe"});
    }
    if (!mapping.empty()) {
        add(words, {"--map-by", mapping});
    }
    if (options.binding != Binding::automatic) {
        add(words, {"--bind-to", fmt::format("{}{}", names_of(options.binding, launcher).mpirun,
                                             options.binding == Binding::none ? "" : ":overload-allowed")});
    }
    if (options.report_bindings && launcher == Launcher::prterun) {
        add(words, {"--display", "bind"});
    } else if (options.report_bindings) {
        add(words, {"--report-bindings"});
    }
}

// prterun descends from Open MPI's mpirun and shares most of its options.
void add_mpirun_options(Words& words, Launcher launcher, const Options& options,
                        const std::vector<Host>& hosts) {
    add(words,
        {"-n", std::to_string(options.programs.size() > 1 ? options.programs.front().pes : options.pes)});
    add_mpirun_placement(words, launcher, options, hosts);
    if (options.directory) {
        add(words, {"--wdir", *options.directory});
    }
    if (options.tag_output && launcher == Launcher::prterun) {
        add(words, {"--output", "tag"});
    } else if (options.tag_output) {
        add(words, {"--tag-output"});
    }
    if (options.timeout) {
        add(words, {"--timeout", whole_seconds(*options.timeout)});
    }
}

void add_mpirun_settings(Words& words, const Environment& settings, bool is_first) {
    for (const auto& [name, value] : settings) {
        add(words, {"-x", fmt::format("{}={}", name, value)});
        // Some parameters, such as the network of its daemons, are for the launcher itself.
        if (const std::string_view prefix = "OMPI_MCA_"; is_first && name.starts_with(prefix)) {
            add(words, {"--mca", name.substr(prefix.size()), value});
        }
    }
}

void add_hydra_options(HandOver& plan, const Options& options, const std::vector<Host>& hosts) {
    Words& words = plan.words;
    if (!hosts.empty()) {
        add(words,
            {"-hosts", options.round_robin ? fmt::format("{}", fmt::join(host_of_each_pe(hosts, true), ","))
                                           : list_with_slots(hosts)});
    } else if (options.round_robin || options.per_node) {
        add(words, {"-ppn", options.round_robin ? "1" : std::to_string(options.per_node.value_or(1))});
    }
    if (options.cores_per_pe != 0) {
        add(words, {"-bind-to", fmt::format("core:{}", options.cores_per_pe)});
    } else if (options.binding != Binding::automatic) {
        add(words, {"-bind-to", names_of(options.binding, Launcher::hydra).mpirun});
    }
    if (options.directory) {
        add(words, {"-wdir", *options.directory});
    }
    if (options.tag_output) {
        add(words, {"-prepend-rank"});
    }
    if (options.report_bindings) {
        plan.settings.emplace("HYDRA_TOPO_DEBUG", "1");
    }
    if (options.timeout) {
        plan.settings["MPIEXEC_TIMEOUT"] = whole_seconds(*options.timeout);
    }
}

void add_flux_options(Words& words, const Options& options, const std::vector<Host>& hosts) {
    if (!hosts.empty() || options.oversubscribe ||
        (options.binding != Binding::automatic && options.binding != Binding::core &&
         options.binding != Binding::none)) {
        throw Error(status_usage,
                    "Flux chooses the hosts, and gives each PE whole cores. Leave out the hosts, "
                    "--oversubscribe and --bind-to, or start the job with flux run itself.");
    }
    add(words, {"run", fmt::format("--ntasks={}", options.pes), "-o", "pmi=simple", "-o", "exit-on-error",
                "-o", options.binding == Binding::none ? "cpu-affinity=off" : "cpu-affinity=per-task"});
    if (options.per_node) {
        add(words, {fmt::format("--nodes={}", (options.pes - 1) / *options.per_node + 1)});
    }
    if (options.round_robin) {
        add(words, {"--taskmap=cyclic"});
    }
    if (options.cores_per_pe != 0) {
        add(words, {fmt::format("--cores-per-task={}", options.cores_per_pe)});
    }
    if (options.directory) {
        add(words, {"--cwd=" + *options.directory});
    }
    if (options.tag_output) {
        add(words, {"--label-io"});
    }
    if (options.report_bindings) {
        add(words, {"-o", "verbose"});
    }
    if (options.timeout) {
        add(words, {fmt::format("--time-limit={}s", whole_seconds(*options.timeout))});
    }
}

// srun and Flux start one command, so a shell chooses among several by the task's rank.
Words one_command(const Options& options, const char* rank_variable) {
    if (options.programs.size() == 1) {
        return options.programs.front().command;
    }
    std::string script;
    int end = 0;
    for (const Program& program : options.programs) {
        script += fmt::format("[ ${} -ge {} ] || exec {}; ", rank_variable, end += program.pes,
                              shell_line({}, program.command));
    }
    return {"sh", "-c", script};
}

void add_commands(Words& words, Launcher launcher, const Options& options, const Environment& settings) {
    for (const Program& program : options.programs) {
        if (std::ranges::count(program.command, ":") != 0) {
            throw Error(
                status_usage,
                "{} would take the argument ':' for the start of another program. Pass it from a script.",
                name_of(launcher));
        }
        const bool is_first = &program == options.programs.data();
        if (!is_first) {
            add(words, {":"});
        }
        if (!is_first || launcher == Launcher::hydra) {
            add(words, {"-n", std::to_string(program.pes != 0 ? program.pes : options.pes)});
        }
        if (launcher != Launcher::hydra) {
            // mpirun takes these for one program only.
            if (!is_first && options.directory) {
                add(words, {"--wdir", *options.directory});
            }
            add_mpirun_settings(words, settings, is_first);
        }
        words.insert(words.end(), program.command.begin(), program.command.end());
    }
}

} // namespace

HandOver plan_hand_over(const InstalledLauncher& launcher, const Options& options,
                        const std::vector<Host>& hosts, const Environment& settings, bool is_root) {
    if (options.grace_period) {
        throw Error(
            status_usage,
            "--grace-period is for a job on this machine, and {} has its own rule for signals. Leave it out.",
            name_of(launcher.kind));
    }
    // All but mpirun and prterun pass on their own environment.
    HandOver plan{.settings = settings, .words = {launcher.path}};
    switch (launcher.kind) {
    case Launcher::srun:
        add_srun_options(plan.words, options, hosts);
        std::ranges::copy(one_command(options, "SLURM_PROCID"), std::back_inserter(plan.words));
        break;
    case Launcher::flux:
        add_flux_options(plan.words, options, hosts);
        std::ranges::copy(one_command(options, "FLUX_TASK_RANK"), std::back_inserter(plan.words));
        break;
    case Launcher::hydra:
        add_hydra_options(plan, options, hosts);
        add_commands(plan.words, launcher.kind, options, settings);
        break;
    default:
        plan.settings.clear();
        if (is_root) {
            add(plan.words, {"--allow-run-as-root"});
        }
        add_mpirun_options(plan.words, launcher.kind, options, hosts);
        add_commands(plan.words, launcher.kind, options, settings);
    }
    return plan;
}

} // namespace isoshmem::oshrun
