#include "job/pci.hpp"

#include <hwloc.h>

#include <algorithm>
#include <memory>
#include <tuple>

namespace isoshmem {

std::vector<Surroundings> locate_devices(std::span<const std::string> bus_ids) {
    std::vector<Surroundings> result(bus_ids.size(), {CpuSet().set()});
    hwloc_topology_t topology = nullptr;
    if (hwloc_topology_init(&topology) != 0) {
        return result;
    }
    const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)> owner(topology, hwloc_topology_destroy);
    // OS devices stay out, since hwloc starts CUDA, OpenCL and X to find them.
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
    // The Linux back end finds the devices. The pci plug-in adds only their names, and leaks.
    for (const char* const component : {"x86", "pci"}) {
        hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, component);
    }
    if (hwloc_topology_load(topology) != 0) {
        return result;
    }
    for (std::size_t index = 0; index < bus_ids.size(); ++index) {
        if (hwloc_obj_t device = hwloc_get_pcidev_by_busidstring(topology, bus_ids[index].c_str())) {
            result[index].clear();
            for (hwloc_obj_t part = hwloc_get_non_io_ancestor_obj(topology, device); part != nullptr;
                 part = part->parent) {
                CpuSet& cpus = result[index].emplace_back();
                for (unsigned cpu = 0; cpu < cpus.size(); ++cpu) {
                    cpus[cpu] = hwloc_bitmap_isset(part->cpuset, cpu) != 0;
                }
            }
        }
    }
    return result;
}

std::size_t nearest_device(std::span<const Surroundings> devices, std::span<const CpuSet> pes) {
    std::vector<std::size_t> users(devices.size());
    std::size_t chosen = 0;
    for (const CpuSet& cpus : pes) {
        // First by the smallest part of the machine that holds both, and then by the PE's CPUs that are
        // further off.
        const auto distance = [&](const Surroundings& device) {
            const auto common =
                std::ranges::find_if(device, [&](const CpuSet& part) { return (cpus & ~part).none(); });
            return std::tuple(common != device.end() ? common->count() : SIZE_MAX,
                              (cpus & ~device.front()).count(),
                              users[static_cast<std::size_t>(&device - devices.data())]);
        };
        chosen = static_cast<std::size_t>(std::ranges::min_element(devices, {}, distance) - devices.begin());
        ++users[chosen];
    }
    return chosen;
}

} // namespace isoshmem
