#include "oshrun/cluster/placement.hpp"

#include "oshrun/error.hpp"

#include <algorithm>
#include <climits>
#include <map>

namespace isoshmem::oshrun {
namespace {

// A sum of limits, where 0 is no limit.
int joint_limit(int first, int second) {
    return first == 0 || second == 0 ? 0 : first + std::min(second, INT_MAX - first);
}

// Each host once, and after that the second mentions of bare names, the third ones, and so on.
std::vector<Host> in_turns(const std::vector<Host>& hosts) {
    std::map<std::string_view, int> mentions;
    std::multimap<int, Host> repeats;
    for (const Host& host : hosts) {
        if (host.slots == 0 && ++mentions[host.name] > 1) {
            repeats.emplace(mentions[host.name], host);
        }
    }
    std::vector<Host> result = merged(hosts);
    for (const auto& repeat : repeats) {
        result.push_back(repeat.second);
    }
    return result;
}

std::vector<Host> with_slots(std::vector<Host> hosts, int per_node, bool oversubscribe) {
    for (Host& host : hosts) {
        const int limit = oversubscribe ? host.max_slots : host.slots;
        if (limit != 0 && limit < per_node) {
            throw Error(status_usage, "the host {} has {} slots, too few for -N {}. Add slots, or lower -N.",
                        host.name, limit, per_node);
        }
        host.slots = host.max_slots = per_node;
    }
    return hosts;
}

// Adds `left` PEs to `counts` as dealing them in turn would, up to each host's `limit`. Returns the rest.
int deal(std::vector<int>& counts, int left, const std::vector<Host>& hosts, int Host::* limit) {
    const auto room = [&](std::size_t i) {
        return (hosts[i].*limit != 0 ? hosts[i].*limit : INT_MAX) - counts[i];
    };
    while (left > 0) {
        int open = 0;
        for (std::size_t i = 0; i < hosts.size(); ++i) {
            open += room(i) > 0 ? 1 : 0;
        }
        if (open == 0) {
            break;
        }
        const int each = std::max(left / open, 1);
        for (std::size_t i = 0; i < hosts.size(); ++i) {
            const int given = std::min({each, room(i), left});
            counts[i] += given;
            left -= given;
        }
    }
    return left;
}

} // namespace

std::vector<Host> merged(const std::vector<Host>& hosts) {
    std::vector<Host> result;
    std::map<std::string_view, std::size_t> index_of;
    for (const Host& host : hosts) {
        if (const auto [entry, is_new] = index_of.try_emplace(host.name, result.size()); is_new) {
            result.push_back(host);
        } else {
            Host& first = result[entry->second];
            first.slots = joint_limit(first.slots, host.slots);
            first.max_slots = joint_limit(first.max_slots, host.max_slots);
        }
    }
    return result;
}

std::vector<Host> place(std::vector<Host> hosts, int pes, const Placement& placement) {
    if (placement.per_node) {
        hosts = with_slots(merged(hosts), *placement.per_node, placement.oversubscribe);
    } else if (placement.round_robin) {
        hosts = in_turns(hosts);
    }
    int left = pes;
    std::vector<int> counts;
    for (const Host& host : hosts) {
        counts.push_back(placement.round_robin ? 0 : std::min(host.slots, left));
        left -= counts.back();
    }
    left = deal(counts, left, hosts, &Host::slots);
    if (placement.oversubscribe) {
        left = deal(counts, left, hosts, &Host::max_slots);
    }
    if (left > 0) {
        throw Error(status_usage, "the hosts have {} slots, too few for {} PEs. Add {}, or lower -n.",
                    pes - left, pes,
                    placement.oversubscribe ? "hosts or max_slots" : "hosts, slots or --oversubscribe");
    }

    std::vector<Host> placed;
    for (std::size_t i = 0; i < hosts.size(); ++i) {
        if (counts[i] > 0) {
            placed.push_back({.name = hosts[i].name, .slots = counts[i]});
        }
    }
    return merged(placed);
}

} // namespace isoshmem::oshrun
