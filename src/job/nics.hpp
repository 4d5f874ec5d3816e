// The fast NICs of this host, as the kernel shows them, and which of them a PE takes.
#pragma once

#include "job/pci.hpp"

namespace isoshmem {

/// Which kinds of NIC have a port that is up.
struct NicKinds {
    bool slingshot = false;
    bool omni_path = false;
    bool efa = false;
    bool verbs = false; ///< InfiniBand, RoCE, and any other device of the kernel's RDMA stack

    bool operator==(const NicKinds&) const = default;
};

/// It reads two folders and loads no library.
NicKinds find_nic_kinds();

/// The names of the RDMA and Slingshot devices that the kernel has.
std::set<std::string> rdma_devices();

struct Nic {
    std::string name;
    std::string bus_id{};
    double rate = 0;      ///< in Gb/s
    std::string subnet{}; ///< equal for NICs on the same network; empty if that is not known
};

/// `name` is a device, or DEVICE:PORT.
Nic describe_nic(const std::string& name);

/// The index of the NIC that a PE takes; `pes` is as for nearest_device.
///
/// PEs spread over the first of the fastest NICs, and those of the same speed on its subnet. A NIC on another
/// subnet stays unused, since a PE there might not reach the others.
std::size_t choose_nic(std::span<const Nic> nics, std::span<const CpuSet> pes);

} // namespace isoshmem
