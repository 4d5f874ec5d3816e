#include "job/pci.hpp"

#include <hwloc.h>

#include <memory>

namespace isoshmem {

std::vector<CpuSet> cpus_next_to(std::span<const std::string> bus_ids) {
    std::vector<CpuSet> result(bus_ids.size(), CpuSet().set());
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
            const hwloc_const_cpuset_t cpus = hwloc_get_non_io_ancestor_obj(topology, device)->cpuset;
            for (unsigned cpu = 0; cpu < result[index].size(); ++cpu) {
                result[index][cpu] = hwloc_bitmap_isset(cpus, cpu) != 0;
            }
        }
    }
    return result;
}

} // namespace isoshmem
