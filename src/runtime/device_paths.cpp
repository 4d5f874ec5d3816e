#include "runtime/device_paths.hpp"

#include "rma/operations.hpp"

#include <fmt/ranges.h>

namespace isoshmem {

DevicePaths::DevicePaths(const Job& job, std::span<std::byte> heap) : job_(job), heap_(heap) {
    if (job.network() != nullptr) {
        facts_.switched_on = job.settings.gpudirect;
        facts_.route_allowed = job.registry() != nullptr;
        job.transport->gpu.gpu().examine(facts_);
        job.network()->fabric().examine(facts_);
    }
}

Registry::Registration DevicePaths::try_gpudirect() {
    if (job_.network() == nullptr || !facts_.is_worth_trying()) {
        return {};
    }

    try {
        if (facts_.nic_takes_device_memory) {
            return job_.registry()->add(heap_, true);
        }
    } catch (const Error&) {
        facts_.nic_takes_the_heap = false;
    }
    return {};
}

void DevicePaths::print(const Context& context, int without_ipc, int without_gpudirect,
                        const device::GpuDirectFacts& theirs) const {
    const Layout& layout = *job_.layout;
    const std::string& gpu = job_.transport->gpu.gpu().bus_id();
    if (job_.settings.debug) {
        report(fmt::format("device heap {} at {} on the GPU {}", format_size(heap_.size()),
                           static_cast<const void*>(heap_.data()), gpu));
    }
    if (!job_.settings.info || layout.my_pe() != 0) {
        return;
    }
    fmt::print("Device heap: {} a PE; PE 0 has the GPU {}\nDevice path within a node: CUDA IPC{}\n",
               format_size(heap_.size()), gpu,
               without_ipc == layout.n_pes()
                   ? ""
                   : fmt::format(", but staged through mailboxes where that fails, as on PE {}. Let PEs see "
                                 "each other's GPUs, with peer access",
                                 without_ipc));
    const bool all_registered = without_gpudirect == layout.n_pes();
    if (const std::optional<int> remote = layout.first_remote_pe()) {
        const bool by_rma = context.path(OperationKind::put, *remote, Segment::device).route == Route::rma;
        fmt::print("Device path between nodes (PE 0 to PE {}): {}\n", *remote,
                   by_rma           ? "GPUDirect RDMA"
                   : all_registered ? "staged through pinned host memory, because the connection does no RDMA"
                                    : "staged through pinned host memory");
    }
    // Where all have registered their heaps, an IOMMU may still spoil the transfers.
    if (const std::vector<std::string_view> obstacles = theirs.obstacles(); !obstacles.empty()) {
        fmt::print("Obstacles to GPUDirect on PE {}:\n    {}\n", all_registered ? 0 : without_gpudirect,
                   fmt::join(obstacles, "\n    "));
    }
    std::fflush(stdout);
}

} // namespace isoshmem
