#include "fabric/ofi/start.hpp"

#include "base/thread.hpp"
#include "fabric/ofi/worker.hpp"
#include "job/headroom.hpp"

#include <rdma/fi_ext.h>
#include <sys/resource.h>

namespace isoshmem::fabric {
namespace {

bool has_rdma_writes([[maybe_unused]] const ofi::Queues& queues) {
    bool is_emulated = true;
#if FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION) >= FI_VERSION(1, 18)
    if (std::size_t size = sizeof is_emulated; queues.domain.provider.name == "efa") {
        fi_getopt(&queues.endpoint()->fid, FI_OPT_ENDPOINT, FI_OPT_EFA_EMULATED_WRITE, &is_emulated, &size);
    }
#endif
    return queues.domain.provider.does_rdma || !is_emulated;
}

class OfiFabric final : public Fabric {
public:
    OfiFabric(const Options& options, const std::string& provider)
        : options_(options), domain_(options, provider),
          listener_(std::make_shared<ofi::Queues>(domain_, domain_.provider.can_sleep)),
          registry_(domain_, listener_->endpoint(), options.settings),
          process_{options.settings, options.my_pe, has_rdma_writes(*listener_)} {
        listener_->registry = &registry_;
        capabilities = {.name = fmt::format("ofi on {}", domain_.info->fabric_attr->prov_name),
                        .library = "libfabric",
                        .version = version_of_libfabric(),
                        .nics = std::vector<std::string>(domain_.provider.is_fast ? 1 : 0, domain_.nic),
                        .has_events = listener_->has_events(),
                        .registers_buffers = domain_.provider.is_fast || registry_.pins(),
                        .receives_puts_in_place = true};
    }

    std::unique_ptr<Worker> make_worker(Receiver& receiver) override {
        std::shared_ptr<ofi::Queues> queues = listener_;
        if (workers_ != 0) {
            queues = std::make_shared<ofi::Queues>(domain_, false);
            queues->registry = domain_.demands(FI_MR_ENDPOINT) ? nullptr : &registry_;
        }
        return std::make_unique<ofi::Worker>(process_, std::move(queues), workers_++, receiver);
    }

    // The PEs of a host share the NIC's endpoints. Over TCP, each link is a socket at each end.
    std::size_t most_workers() const override {
        const auto links = static_cast<std::size_t>(domain_.provider.is_fast ? 0 : options_.n_pes);
        return std::min({domain_.provider.most_endpoints,
                         domain_.info->domain_attr->ep_cnt / static_cast<std::size_t>(options_.pes_on_host),
                         resource_limit(RLIMIT_NOFILE).value_or(SIZE_MAX) / 2 / (2 * links + 12)});
    }

    Registry* registry() override { return &registry_; }

    std::uint64_t atomics_signature() const override {
        return domain_.provider.offloads_atomics ? mix_hash(0, domain_.provider.name) : 0;
    }

private:
    const Options options_;
    ofi::Domain domain_;
    std::shared_ptr<ofi::Queues> listener_; ///< outlives the registrations, which may be bound to it
    ofi::Registry registry_;
    ofi::Process process_;
    std::uint16_t workers_ = 0;
};

} // namespace

std::unique_ptr<Fabric> start_ofi(const Options& options, const std::string& provider) {
    require_headroom("libfabric", 12);
    const ofi::KeptSignals kept;
    return std::make_unique<OfiFabric>(options, provider);
}

std::string version_of_libfabric() {
    const std::uint32_t version = ofi::library().version();
    return fmt::format("{}.{}", FI_MAJOR(version), FI_MINOR(version));
}

} // namespace isoshmem::fabric
