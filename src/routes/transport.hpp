// What the senders of all of a PE's contexts share.
#pragma once

#include "fabric/fabric.hpp"
#include "heap/node_memory.hpp"
#include "routes/gpu_access.hpp"
#include "routes/select_route.hpp"

namespace isoshmem {

struct Transport {
    /// The layout may still change, until note_layout.
    Transport(Settings given, const Layout& pes, const NodeMemory& node_memory)
        : settings(std::move(given)), layout(pes), memory(node_memory), segments(memory.segments()),
          peers(static_cast<std::size_t>(pes.n_pes())),
          packets(settings.packet_size, static_cast<std::size_t>(settings.packet_count)),
          gpu(settings.device_piece_size) {}

    /// `cpus` is as for nearest_device.
    void note_layout(std::vector<CpuSet> cpus, const CpuShare& share) {
        for (const int pe : layout.local_pes()) {
            peer(pe) = settings.cross_memory ? PeerKind::local : PeerKind::local_without_cma;
        }
        gpu.set_cpus(std::move(cpus));
        progress.agent().cpus = share;
    }

    /// A change publishes nothing else, so relaxed loads will do.
    std::atomic<PeerKind>& peer(int pe) { return peers[static_cast<std::size_t>(pe)]; }

    const Settings settings;
    const Layout& layout;
    const NodeMemory& memory;
    const Segments& segments;
    std::uint64_t job_id = 0; ///< random, shared by the PEs, and new at each init
    fabric::Secret secret{};  ///< likewise
    RoutePolicy policy{settings.transport};
    bool statics_are_shared = false;   ///< on every node, each PE can map the others'
    bool nic_offloads_atomics = false; ///< see AtomicPolicy
    std::vector<std::atomic<PeerKind>> peers;
    PacketPool packets;
    GpuAccess gpu;
    Progress progress;

    /// Called when a sender within the node comes to have incomplete operations, and when it ceases to.
    void (*note_incomplete)(bool incomplete) = [](bool) {};
};

} // namespace isoshmem
