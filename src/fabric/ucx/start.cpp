#include "fabric/ucx/start.hpp"

#include "fabric/ucx/context.hpp"
#include "fabric/ucx/registry.hpp"
#include "fabric/ucx/worker.hpp"

#include <sys/resource.h>

namespace isoshmem::fabric {
namespace {

class UcxFabric final : public Fabric {
public:
    explicit UcxFabric(const Options& options)
        : settings_(options.settings), n_pes_(options.n_pes), context_(options),
          registry_(context(), settings_, !with_rdma(context_.resources).empty()) {
        capabilities = {.name = "ucx",
                        .library = "UCX",
                        .version = version_of_ucx(),
                        .has_events = !rdma_lacks_events(context_.resources),
                        .registers_buffers = has_hardware_transport(context_.resources),
                        .receives_puts_in_place = ucx_version() >= UcxVersion{1, 16}};
        for (const std::string& resource : with_rdma(context_.resources)) {
            capabilities.nics.push_back(device_of(resource).substr(0, device_of(resource).find(':')));
        }
    }

    std::unique_ptr<Worker> make_worker(Receiver& receiver) override {
        auto worker = std::make_unique<UcxWorker>(context(), registry_, settings_,
                                                  capabilities.registers_buffers, receiver);
        first_worker_ = first_worker_ != nullptr ? first_worker_ : worker->handle();
        return worker;
    }

    // Over TCP it has two sockets for each link at each end, and cannot recover from a lack of them.
    std::size_t most_workers() const override {
        const auto links = capabilities.nics.empty() ? static_cast<std::size_t>(n_pes_) : 0;
        return resource_limit(RLIMIT_NOFILE).value_or(SIZE_MAX) / 2 / (4 * links + 12);
    }

    Registry* registry() override { return &registry_; }

    std::uint64_t atomics_signature() const override {
        return isoshmem::atomics_signature(resources_in(
            printed_by([&](FILE* stream) { ucx().worker_print_info(first_worker_, stream); }), "atomics:"));
    }

    void examine(device::GpuDirectFacts& facts) const override {
        ucp_context_attr_t attributes{};
        attributes.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES;
        facts.ucx_has_cuda = ucx().context_query(context(), &attributes) == UCS_OK &&
                             (attributes.memory_types >> UCS_MEMORY_TYPE_CUDA & 1) != 0;
        facts.ucx_is_recent = ucx_version() >= UcxVersion{1, 16};
        facts.has_rdma_nic = !capabilities.nics.empty();
        // Registering device memory succeeds even if no NIC takes it.
        if (facts.is_worth_trying()) {
            facts.nic_takes_device_memory = memory_is_on_rdma_nic(
                printed_by([&](FILE* stream) { ucx().mem_print_info("2m,cuda", context(), stream); }),
                context_.resources);
        }
    }

    void silence() override { silence_ucx_log(); }

private:
    ucp_context_h context() const { return context_.handle.get(); }

    const Settings& settings_;
    int n_pes_;
    UcxContext context_;
    UcxRegistry registry_;
    ucp_worker_h first_worker_ = nullptr;
};

} // namespace

std::unique_ptr<Fabric> start_ucx(const Options& options) {
    return std::make_unique<UcxFabric>(options);
}

std::string version_of_ucx() {
    return ucx().version();
}

} // namespace isoshmem::fabric
