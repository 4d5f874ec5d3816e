#include "runtime/device_paths.hpp"

namespace isoshmem {

DevicePaths::DevicePaths(const Job& job, std::span<std::byte> heap) : job_(job), heap_(heap) {
    if (job.network) {
        facts_.switched_on = job.settings.gpudirect;
        facts_.route_allowed = job.registry() != nullptr;
        job.network->fabric().examine(facts_);
        job.gpu->gpu().examine(facts_);
    }
}

Registry::Registration DevicePaths::try_gpudirect() {
    if (!job_.network || !facts_.is_worth_trying()) {
        return {};
    }

    refusal_ = "no NIC registers device memory";
    try {
        if (job_.network->fabric().nic_registers_device_memory()) {
            Registry::Registration registration = job_.registry()->add_on_device(heap_);
            refusal_.clear();
            return registration;
        }
    } catch (const Error&) {
        refusal_ = "the NIC does not register this much device memory (lower SHMEM_DEVICE_SIZE to fit BAR1)";
    }
    return {};
}

std::string DevicePaths::obstacles() const {
    std::string text = refusal_.empty() ? "" : fmt::format("    {}\n", refusal_);
    for (const std::string_view obstacle : facts_.obstacles()) {
        text += fmt::format("    {}\n", obstacle);
    }
    return text;
}

void DevicePaths::print(const Context& context, int without_ipc, int without_gpudirect) const {
    const Layout& layout = *job_.layout;
    const std::string& gpu = job_.gpu->gpu().bus_id();
    if (job_.settings.debug) {
        report(fmt::format("device heap {} at {} on the GPU {}", format_size(heap_.size()),
                           static_cast<const void*>(heap_.data()), gpu));
    }
    if (!job_.settings.info) {
        return;
    }
    std::string text;
    if (layout.my_pe() == 0) {
        text =
            fmt::format("Device heap: {} a PE; PE 0 has the GPU {}\nDevice path within a node: CUDA IPC{}\n",
                        format_size(heap_.size()), gpu,
                        without_ipc == layout.n_pes()
                            ? ""
                            : fmt::format(", but staged through mailboxes where that fails, as on PE {}. Let "
                                          "PEs see each other's GPUs, with peer access",
                                          without_ipc));
        if (const std::optional<int> remote = layout.first_remote_pe()) {
            text += fmt::format("Device path between nodes (PE 0 to PE {}): {}\n", *remote,
                                context.route({Segment::device, 0}, *remote, Traffic::data) == Route::rma
                                    ? "GPUDirect RDMA"
                                : without_gpudirect == layout.n_pes()
                                    ? "staged through pinned host memory, because the connection does no RDMA"
                                    : "staged through pinned host memory");
        }
    }
    // Where all have registered their heaps, an IOMMU may still spoil the transfers.
    const int witness = without_gpudirect != layout.n_pes() ? without_gpudirect : 0;
    if (const std::string found = obstacles(); layout.my_pe() == witness && !found.empty()) {
        text += fmt::format("Obstacles to GPUDirect on PE {}:\n{}", witness, found);
    }
    fmt::print("{}", text);
    std::fflush(stdout);
}

} // namespace isoshmem
