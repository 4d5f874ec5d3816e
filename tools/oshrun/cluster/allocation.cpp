#include "oshrun/cluster/allocation.hpp"

#include "oshrun/cluster/placement.hpp"
#include "oshrun/error.hpp"

#include <algorithm>
#include <sstream>

namespace isoshmem::oshrun {
namespace {

// "a 4 b 4"
std::vector<Host> parse_lsf_hosts(const std::string& text) {
    std::istringstream words(text);
    std::vector<Host> hosts;
    for (std::string name; words >> name;) {
        std::string slots;
        words >> slots;
        const bool is_ipv6 = name.find(':') != std::string::npos;
        hosts.push_back(
            parse_host(is_ipv6 ? fmt::format("[{}]:{}", name, slots) : fmt::format("{}:{}", name, slots),
                       "LSB_MCPU_HOSTS"));
    }
    return hosts;
}

} // namespace

bool in_slurm_allocation(const Environment& inherited) {
    return !value_of(inherited, "SLURM_JOB_ID").empty();
}

bool in_flux_allocation(const Environment& inherited) {
    return !value_of(inherited, "FLUX_URI").empty();
}

std::vector<Host> allocated_hosts(const Environment& inherited) {
    std::vector<Host> hosts;
    if (const std::string file = value_of(inherited, "PBS_NODEFILE"); !file.empty()) {
        hosts = read_host_file(file, "in PBS_NODEFILE"); // a line for each slot
    } else if (const std::string table = value_of(inherited, "PE_HOSTFILE"); !table.empty()) {
        hosts = read_host_file(table, "in PE_HOSTFILE", HostFileFormat::grid_engine);
    } else {
        hosts = parse_lsf_hosts(value_of(inherited, "LSB_MCPU_HOSTS"));
    }
    for (Host& host : hosts) {
        host.slots = std::max(host.slots, 1);
    }
    return merged(hosts);
}

} // namespace isoshmem::oshrun
