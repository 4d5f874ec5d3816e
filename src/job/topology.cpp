#include "job/topology.hpp"

#include "base/error.hpp"

#include <hwloc.h>

namespace isoshmem {
namespace {

using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

Bitmap bitmap_of(const CpuSet& cpus) {
    Bitmap bitmap(hwloc_bitmap_alloc(), hwloc_bitmap_free);
    for (unsigned cpu = 0; cpu < cpus.size(); ++cpu) {
        if (cpus[cpu]) {
            hwloc_bitmap_set(bitmap.get(), cpu);
        }
    }
    return bitmap;
}

} // namespace

Topology::Topology() : topology_(nullptr, hwloc_topology_destroy) {
    hwloc_topology_t topology = nullptr;
    if (hwloc_topology_init(&topology) != 0) {
        fail_with_errno("hwloc_topology_init");
    }
    topology_.reset(topology);
    // Caches and devices are slow to discover, and the x86 back end visits every CPU to ask it.
    hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PACKAGE, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (hwloc_topology_load(topology) != 0) {
        fail_with_errno("hwloc_topology_load");
    }
}

void Topology::keep_local(std::span<std::byte> memory) const {
    // Without HWLOC_MEMBIND_STRICT, a full NUMA node spills over to the others.
    hwloc_set_area_membind(topology_.get(), memory.data(), memory.size(), bitmap_of(cpus_of(0)).get(),
                           HWLOC_MEMBIND_BIND, 0);
}

bool Topology::bind_nearby(std::thread& thread, const CpuSet& spare) const {
    const Bitmap candidates = bitmap_of(spare);
    hwloc_obj_t around = hwloc_get_obj_covering_cpuset(topology_.get(), bitmap_of(cpus_of(0)).get());
    while (around != nullptr && hwloc_bitmap_intersects(around->cpuset, candidates.get()) == 0) {
        around = around->parent;
    }
    if (around == nullptr) {
        return false;
    }
    hwloc_bitmap_and(candidates.get(), candidates.get(), around->cpuset);
    return hwloc_set_thread_cpubind(topology_.get(), thread.native_handle(), candidates.get(), 0) == 0;
}

} // namespace isoshmem
