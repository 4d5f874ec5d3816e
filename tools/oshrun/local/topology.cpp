#include "oshrun/local/topology.hpp"

#include "oshrun/error.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>

namespace isoshmem::oshrun {
namespace {

void check(int result) {
    if (result != 0) {
        throw Error(
            status_failed,
            "hwloc cannot discover this machine: {}. Check that /sys is mounted, and the HWLOC_ variables.",
            std::strerror(errno));
    }
}

// The smallest part of the machine around `cpu` that has memory of its own.
hwloc_obj_t memory_domain(hwloc_obj_t cpu) {
    while (cpu->memory_arity == 0 && cpu->parent != nullptr) {
        cpu = cpu->parent;
    }
    return cpu;
}

} // namespace

Topology::Topology() {
    // The plugins find devices, and load X11, OpenCL and libxml2 to do so.
    setenv("HWLOC_PLUGINS_PATH", "", 0);
    hwloc_topology_t topology = nullptr;
    check(hwloc_topology_init(&topology));
    handle_.reset(topology);

    hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
#if HWLOC_API_VERSION >= 0x00020100
    // This back end visits every CPU in turn, to learn nothing we need that Linux does not tell.
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
#endif
    check(hwloc_topology_load(topology));
}

Machine Topology::usable_machine(Binding binding) const {
    const std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)> usable(hwloc_bitmap_alloc(),
                                                                               hwloc_bitmap_free);
    if (!usable || hwloc_get_cpubind(handle(), usable.get(), HWLOC_CPUBIND_THREAD) != 0) {
        return {};
    }

    Machine machine;
    hwloc_obj_t last_domain = nullptr;
    hwloc_obj_t last_core = nullptr;
    hwloc_obj_t cpu = nullptr;
    while ((cpu = hwloc_get_next_obj_by_type(handle(), HWLOC_OBJ_PU, cpu)) != nullptr) {
        if (hwloc_bitmap_isset(usable.get(), cpu->os_index) == 0) {
            continue;
        }
        hwloc_obj_t domain = binding == Binding::socket
                                 ? hwloc_get_ancestor_obj_by_type(handle(), HWLOC_OBJ_PACKAGE, cpu)
                                 : memory_domain(cpu);
        hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(handle(), HWLOC_OBJ_CORE, cpu);
        if (machine.empty() || domain != last_domain) {
            machine.emplace_back();
        }
        if (machine.back().empty() || core == nullptr || core != last_core) {
            machine.back().emplace_back();
        }
        machine.back().back().push_back(cpu->os_index);
        last_domain = domain;
        last_core = core;
    }
    return machine;
}

} // namespace isoshmem::oshrun
