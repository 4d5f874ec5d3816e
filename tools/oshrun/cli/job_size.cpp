#include "oshrun/cli/job_size.hpp"

#include "oshrun/error.hpp"
#include "oshrun/number.hpp"

#include <algorithm>
#include <cstdint>
#include <set>

namespace isoshmem::oshrun {
namespace {

// In this file a count of 0 is one that is not known.
int count_in(const Environment& environment, std::string_view name) {
    return std::max(number_in<int>(value_of(environment, name)).value_or(0), 0);
}

int settle_size(const Options& options, std::int64_t nodes, std::int64_t slots) {
    if (options.per_node) {
        slots = nodes * *options.per_node;
        if (nodes > 0 && options.pes > slots) {
            throw Error(
                status_usage,
                "-N {} is the PEs on each node, and there {}: too few for {} PEs. Raise -N, or lower -n.",
                *options.per_node, nodes == 1 ? "is one node" : fmt::format("are {} nodes", nodes),
                options.pes);
        }
    }
    if (options.pes != 0) {
        return options.pes;
    }
    if (slots == 0 || slots > most_pes) {
        throw Error(status_usage,
                    "the number of PEs is missing, and the slots {}. Put -n N before the program.",
                    slots == 0 ? "are not known" : "are too many");
    }
    return static_cast<int>(slots);
}

} // namespace

int size_of_local_job(const Options& options, const Machine& machine) {
    const std::int64_t nodes = options.virtual_nodes.value_or(1);
    const std::int64_t cores = count_cores(machine);
    const std::int64_t each = options.cores_per_pe;
    const int pes =
        settle_size(options, nodes, cores == 0 ? 0 : std::max(each == 0 ? cores : cores / each, nodes));
    if (pes * each > cores) {
        throw Error(status_usage,
                    "{} cores for each PE make {}, but oshrun may use {}. Lower -n or --cores-per-pe.", each,
                    pes * each, cores);
    }
    return pes;
}

int size_of_cluster_job(const Options& options, const std::vector<Host>& hosts,
                        const Environment& inherited) {
    if (hosts.empty()) {
        return settle_size(options, count_in(inherited, "SLURM_JOB_NUM_NODES"),
                           count_in(inherited, "SLURM_NTASKS"));
    }
    std::set<std::string_view> names;
    std::int64_t slots = 0;
    for (const Host& host : hosts) {
        names.insert(host.name);
        slots += std::max(host.slots, 1);
    }
    // To Open MPI a bare name in a file has a slot for each of its cores, which cannot be seen from here.
    const bool is_known = !options.host_file || std::ranges::count(hosts, 0, &Host::slots) == 0;
    return settle_size(options, std::ssize(names), is_known ? slots : 0);
}

} // namespace isoshmem::oshrun
