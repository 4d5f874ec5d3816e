#include "oshrun/cluster/host_aliases.hpp"

#include "oshrun/cluster/hand_over.hpp"
#include "oshrun/error.hpp"

#include <fmt/ranges.h>

namespace isoshmem::oshrun {

Environment give_aliases(std::vector<Host>& hosts, Launcher launcher, Environment& settings,
                         const Environment& inherited, const std::string& script) {
    std::vector<std::string> aliases;
    for (Host& host : hosts) {
        if (launcher == Launcher::flux || host.name.find_first_of(":@") == std::string::npos) {
            continue;
        }
        if (launcher == Launcher::srun) {
            throw Error(
                status_usage,
                "srun knows hosts only by the names that sinfo shows, and {} is not one. Use those, or "
                "--launcher mpirun.",
                host.name);
        }
        if (host.name == "::1") {
            host.name = "localhost";
        } else {
            const std::string alias = fmt::format("isoshmem-host-{}", aliases.size());
            aliases.push_back(fmt::format("{}={}", alias, std::exchange(host.name, alias)));
        }
    }
    hosts = merged(hosts);
    if (aliases.empty()) {
        return {};
    }

    // The daemons do not have the aliases, so they must not start each other.
    Environment variables{{"ISOSHMEM_HOSTS", fmt::format("{}", fmt::join(aliases, " "))}};
    const char* agent = "HYDRA_LAUNCHER_EXEC";
    if (launcher == Launcher::hydra) {
        variables["HYDRA_LAUNCHER"] = std::string("ssh");
    } else if (launcher == Launcher::prterun) {
        agent = "PRTE_MCA_plm_ssh_agent";
        variables["PRTE_MCA_plm_ssh_no_tree_spawn"] = std::string("1");
    } else {
        agent = "OMPI_MCA_plm_rsh_agent";
        variables["OMPI_MCA_plm_rsh_no_tree_spawn"] = std::string("1");
    }
    const auto option = settings.extract(agent);
    if (const std::string chosen = option ? option.mapped() : value_of(inherited, agent); !chosen.empty()) {
        variables["ISOSHMEM_SSH"] = chosen;
    }
    variables[agent] = script;
    return variables;
}

} // namespace isoshmem::oshrun
