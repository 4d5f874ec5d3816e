#include "transport/ucx/context.hpp"

#include "base/text.hpp"
#include "base/thread.hpp"
#include "job/headroom.hpp"

#include <algorithm>
#include <cstdlib>

namespace isoshmem {
namespace {

// What the first worker opens with one network device.
constexpr int files_to_start = 12;

void set_default(ucp_config_t* config, const char* name, const char* value) {
    if (std::getenv(fmt::format("UCX_{}", name).c_str()) == nullptr) {
        check(ucx().config_modify(config, name, value), fmt::format("set {}", name));
    }
}

bool ucx_is_before(int minor) {
    const std::string_view version = ucx().version();
    return version.starts_with("1.") && std::stoi(std::string(version.substr(2))) < minor;
}

// A transport's setting has the transport's prefix in some versions of UCX, and lacks it in others. Newer
// ones refuse the wrong name.
void set_transport_default(ucp_config_t* config, const char* prefix, const char* name, const char* value) {
    if (const std::string whole = fmt::format("{}_{}", prefix, name);
        std::getenv(fmt::format("UCX_{}", whole).c_str()) == nullptr &&
        std::getenv(fmt::format("UCX_{}", name).c_str()) == nullptr) {
        const ucs_status_t without_prefix = ucx().config_modify(config, name, value);
        const ucs_status_t with_prefix = ucx().config_modify(config, whole.c_str(), value);
        check(without_prefix == UCS_OK ? UCS_OK : with_prefix, fmt::format("set {}", whole));
    }
}

// With UCX's 8 KiB, each batch takes several system calls. UCX needs the two to suit each other.
void lengthen_tcp_segments(ucp_config_t* config) {
    if (std::getenv("UCX_TCP_TX_SEG_SIZE") == nullptr && std::getenv("UCX_TCP_RX_SEG_SIZE") == nullptr) {
        set_transport_default(config, "TCP", "TX_SEG_SIZE", "64k");
        set_transport_default(config, "TCP", "RX_SEG_SIZE", "64k");
    }
}

ucp_context_h start_ucx(const Settings& settings, const Launcher& launcher, bool loopback_only,
                        Resources& resources) {
    require_headroom("UCX", files_to_start);
    ucp_config_t* config = nullptr;
    const BlockedSignals blocked;
    check(ucx().config_read(nullptr, nullptr, &config), "read its settings");
    const std::unique_ptr<ucp_config_t, UcxDeleter<&Ucx::config_release>> config_owner(config);
    if (loopback_only) {
        set_default(config, "NET_DEVICES", "lo");
        // UCX's shared-memory transports would make virtual nodes unlike real ones, and they fail between the
        // very processes that cannot map each other.
        set_default(config, "TLS", "^sm");
    }

    lengthen_tcp_segments(config);
    if (!settings.registration_cache) {
        set_default(config, "RCACHE_ENABLE", "no");
        // Up to UCX 1.15 the verbs transports have a cache of their own.
        if (ucx_is_before(16)) {
            set_transport_default(config, "IB", "REG_METHODS", ucx_is_before(15) ? "odp,direct" : "direct");
        }
    }
    // Left to itself, newer UCX copies long messages over TCP at both ends, at a quarter of the speed.
    if (!ucx_is_before(16) && rdma_devices().empty()) {
        set_default(config, "RNDV_SCHEME", "put_zcopy");
    }
    // From UCX 1.16 on the default fence blocks. We call it only where the weak one is enough.
    if (ucx_version() >= std::array{1U, 14U}) {
        check(ucx().config_modify(config, "FENCE_MODE", "weak"), "set FENCE_MODE");
    }

    ucp_params_t parameters{};
    parameters.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED |
                            UCP_PARAM_FIELD_ESTIMATED_NUM_EPS | UCP_PARAM_FIELD_ESTIMATED_NUM_PPN;
    parameters.mt_workers_shared = 1;
    parameters.estimated_num_eps = static_cast<std::size_t>(launcher.n_pes());
    parameters.estimated_num_ppn = static_cast<std::size_t>(launcher.pes_on_host().value_or(1));
    const auto start = [&](std::uint64_t more_features) {
        parameters.features = UCP_FEATURE_AM | UCP_FEATURE_TAG | UCP_FEATURE_RMA | UCP_FEATURE_AMO32 |
                              UCP_FEATURE_AMO64 | more_features;
        ucp_context_h context = nullptr;
        check(ucx().init_version(UCP_API_MAJOR, UCP_API_MINOR, &parameters, config, &context), "start");
        return context;
    };
    // Only a context tells which devices UCX has.
    ucp_context_h context = start(UCP_FEATURE_WAKEUP);
    resources = resources_in(printed_by([&](FILE* stream) { ucx().context_print_info(context, stream); }),
                             " resource ");
    if (rdma_lacks_events(resources)) {
        ucx().cleanup(context);
        context = start(0);
    }
    return context;
}

} // namespace

UcxContext::UcxContext(const Settings& settings, const Launcher& launcher, bool loopback_only)
    : context_(start_ucx(settings, launcher, loopback_only, resources_)),
      registry_(context_.get(), settings, !with_rdma(resources_).empty()) {}

NicReport UcxContext::examine(ucp_worker_h worker) const {
    const std::string description =
        printed_by([&](FILE* stream) { ucx().worker_print_info(worker, stream); });
    return {atomics_signature(resources_in(description, "atomics:")), registry_.pins()};
}

void UcxContext::examine(device::GpuDirectFacts& facts) const {
    ucp_context_attr_t attributes{};
    attributes.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES;
    facts.ucx_has_cuda = ucx().context_query(context_.get(), &attributes) == UCS_OK &&
                         (attributes.memory_types >> UCS_MEMORY_TYPE_CUDA & 1) != 0;
    facts.ucx_is_recent = !ucx_is_before(16);
    facts.has_rdma_nic = !with_rdma(resources_).empty();
}

bool UcxContext::nic_registers_device_memory() const {
    return memory_is_on_rdma_nic(
        printed_by([&](FILE* stream) { ucx().mem_print_info("2m,cuda", context_.get(), stream); }),
        resources_);
}

} // namespace isoshmem
