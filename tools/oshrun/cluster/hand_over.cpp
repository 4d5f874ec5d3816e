#include "oshrun/cluster/hand_over.hpp"

#include "oshrun/error.hpp"
#include "oshrun/path_search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace isoshmem::oshrun {
namespace {

using Words = std::vector<std::string>;

bool in_slurm_allocation(const Environment& inherited) {
    return !value_of(inherited, "SLURM_JOB_ID").empty();
}

const char* name_of(Launcher launcher) {
    if (launcher == Launcher::srun) {
        return "srun";
    }
    return launcher == Launcher::prterun ? "prterun" : "mpirun";
}

// Outside an allocation srun comes last: it would queue a new job where the user named hosts to use now.
std::vector<Launcher> candidates(const Options& options, const Environment& inherited) {
    if (options.launcher != Launcher::automatic) {
        return {options.launcher};
    }
    if (in_slurm_allocation(inherited)) {
        return {Launcher::srun, Launcher::prterun, Launcher::mpirun};
    }
    return {Launcher::prterun, Launcher::mpirun, Launcher::srun};
}

// The mpirun of MPICH and its relatives is Hydra, which has other options and no PMIx server.
bool is_hydra(const std::string& path) {
    namespace fs = std::filesystem;
    std::error_code ignored;
    const fs::path real = fs::canonical(path, ignored);
    return real.filename() != "orterun" && real.extension() != ".openmpi" &&
           fs::exists(real.parent_path() / "mpiexec.hydra", ignored) &&
           !fs::exists(real.parent_path() / "ompi_info", ignored);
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
        Words entries;
        for (const Host& host : hosts) {
            entries.push_back(fmt::format("{}:{}", host.name, host.slots));
        }
        add(words, {"--host", fmt::format("{}", fmt::join(entries, ","))});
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
    add(words, {"-n", std::to_string(options.pes)});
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
        add(words,
            {"--timeout", std::to_string(std::chrono::ceil<std::chrono::seconds>(*options.timeout).count())});
    }
}

} // namespace

bool needs_hand_over(const Options& options, const Environment& inherited) {
    if (options.launcher != Launcher::automatic) {
        return options.launcher != Launcher::local;
    }
    return options.host_list || options.host_file ||
           (in_slurm_allocation(inherited) && !options.virtual_nodes);
}

InstalledLauncher find_launcher(const Options& options, const Environment& inherited) {
    for (const Launcher launcher : candidates(options, inherited)) {
        const auto path = search_path(name_of(launcher), inherited);
        if (path && (launcher != Launcher::mpirun || !is_hydra(*path))) {
            return {.kind = launcher, .path = *path};
        }
    }
    throw Error(
        status_not_found,
        "{} in PATH, and a job across machines needs one. Install Open MPI (Debian: openmpi-bin), PRRTE or "
        "Slurm (slurm-client) on every host.",
        options.launcher == Launcher::automatic
            ? "there is no srun, prterun or Open MPI mpirun"
            : fmt::format("there is no {} with a PMIx server", name_of(options.launcher)));
}

HandOver plan_hand_over(const InstalledLauncher& launcher, const Options& options,
                        const std::vector<Host>& hosts, const Environment& settings, bool is_root) {
    if (std::ranges::count(options.command, ":") != 0) {
        throw Error(status_usage,
                    "{} would take the argument ':' for the start of another program. Pass it from a script.",
                    name_of(launcher.kind));
    }
    HandOver plan{.settings = {}, .words = {launcher.path}};
    if (launcher.kind == Launcher::srun) {
        plan.settings = settings; // A list after --export cannot hold a value with a comma.
        add_srun_options(plan.words, options, hosts);
    } else {
        if (is_root) {
            add(plan.words, {"--allow-run-as-root"});
        }
        add_mpirun_options(plan.words, launcher.kind, options, hosts);
        for (const auto& [name, value] : settings) {
            add(plan.words, {"-x", fmt::format("{}={}", name, value)});
            // Some parameters, such as the network of its daemons, are for the launcher itself.
            if (const std::string_view prefix = "OMPI_MCA_"; name.starts_with(prefix)) {
                add(plan.words, {"--mca", name.substr(prefix.size()), value});
            }
        }
    }
    plan.words.insert(plan.words.end(), options.command.begin(), options.command.end());
    return plan;
}

} // namespace isoshmem::oshrun
