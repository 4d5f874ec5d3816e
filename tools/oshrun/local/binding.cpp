#include "oshrun/local/binding.hpp"

#include <algorithm>
#include <span>

namespace isoshmem::oshrun {
namespace {

// Part `index` of `parts` nearly equal runs. With more parts than items, neighbours share an item.
template <typename Item>
std::span<const Item> share(const std::vector<Item>& items, std::size_t index, std::size_t parts) {
    const std::size_t first = index * items.size() / parts;
    const std::size_t end = (index + 1) * items.size() / parts;
    return std::span(items).subspan(first, std::max<std::size_t>(end - first, 1));
}

void append(Cpus& cpus, std::span<const Cpus> cores) {
    for (const Cpus& core : cores) {
        cpus.insert(cpus.end(), core.begin(), core.end());
    }
}

// Each PE in turn goes to the node where it gets the most cores, so none is shared while one is free.
std::vector<std::size_t> pes_per_node(const Machine& machine, std::size_t pes) {
    std::vector<std::size_t> counts(machine.size());
    for (std::size_t pe = 0; pe < pes; ++pe) {
        std::size_t best = 0;
        for (std::size_t node = 1; node < machine.size(); ++node) {
            if (machine[node].size() * (counts[best] + 1) > machine[best].size() * (counts[node] + 1)) {
                best = node;
            }
        }
        ++counts[best];
    }
    return counts;
}

std::vector<Cpus> plan_whole_nodes(const Machine& machine, std::size_t pes) {
    std::vector<Cpus> plan(pes);
    for (std::size_t pe = 0; pe < pes; ++pe) {
        for (const NumaNode& node : share(machine, pe, pes)) {
            append(plan[pe], node);
        }
    }
    return plan;
}

// A PE spans NUMA nodes only if the PEs do not all fit otherwise.
std::vector<Cpus> plan_fixed_shares(Machine machine, std::size_t pes, std::size_t cores_per_pe) {
    std::vector<std::size_t> counts = pes_per_node(machine, pes);
    const auto fits = [&](const NumaNode& node, std::size_t count) {
        return count * cores_per_pe <= node.size();
    };
    if (!std::ranges::equal(machine, counts, fits)) {
        NumaNode all;
        for (const NumaNode& node : machine) {
            all.insert(all.end(), node.begin(), node.end());
        }
        machine = {all};
        counts = {pes};
    }
    std::vector<Cpus> plan;
    for (std::size_t node = 0; node < machine.size(); ++node) {
        for (std::size_t index = 0; index < counts[node]; ++index) {
            append(plan.emplace_back(), share(machine[node], index, counts[node]).first(cores_per_pe));
        }
    }
    return plan;
}

// PEs share a core only when there are more of them than cores.
unsigned hardware_thread(const NumaNode& cores, std::size_t index, std::size_t pes) {
    if (pes <= cores.size()) {
        return share(cores, index, pes).front().front();
    }
    Cpus threads;
    append(threads, cores);
    return share(threads, index, pes).front();
}

} // namespace

int count_cores(const Machine& machine) {
    std::size_t cores = 0;
    for (const NumaNode& node : machine) {
        cores += node.size();
    }
    return static_cast<int>(cores);
}

std::vector<Cpus> plan_binding(const Machine& machine, int pes, Binding binding, int cores_per_pe) {
    const auto total = static_cast<std::size_t>(pes);
    if (binding == Binding::none || machine.empty()) {
        return std::vector<Cpus>(total);
    }
    if (cores_per_pe != 0) {
        return plan_fixed_shares(machine, total, static_cast<std::size_t>(cores_per_pe));
    }
    if (binding == Binding::automatic && total < machine.size()) {
        return plan_whole_nodes(machine, total);
    }

    std::vector<Cpus> plan;
    const std::vector<std::size_t> counts = pes_per_node(machine, total);
    for (std::size_t node = 0; node < machine.size(); ++node) {
        const NumaNode& cores = machine[node];
        for (std::size_t index = 0; index < counts[node]; ++index) {
            if (binding == Binding::hwthread) {
                plan.push_back({hardware_thread(cores, index, counts[node])});
                continue;
            }
            std::span<const Cpus> own = share(cores, index, counts[node]);
            if (binding == Binding::core) {
                own = own.first(1);
            } else if (binding != Binding::automatic || counts[node] > cores.size()) {
                own = cores;
            }
            append(plan.emplace_back(), own);
        }
    }
    return plan;
}

} // namespace isoshmem::oshrun
