#include "fabric/ucx/context.hpp"

#include "base/text.hpp"
#include "base/thread.hpp"
#include "job/headroom.hpp"
#include "job/nics.hpp"

#include <fmt/ranges.h>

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

void configure(ucp_config_t* config, const fabric::Options& options) {
    const UcxVersion version = ucx_version();
    if (options.loopback_only) {
        set_default(config, "NET_DEVICES", "lo");
        // UCX's shared-memory transports would make virtual nodes unlike real ones, and they fail between the
        // very processes that cannot map each other.
        set_default(config, "TLS", "^sm");
    }
    lengthen_tcp_segments(config);
    if (!options.settings.registration_cache) {
        set_default(config, "RCACHE_ENABLE", "no");
        // Up to UCX 1.15 the verbs transports have a cache of their own.
        if (version < UcxVersion{1, 16}) {
            set_transport_default(config, "IB", "REG_METHODS",
                                  version < UcxVersion{1, 15} ? "odp,direct" : "direct");
        }
    }
    // Left to itself, newer UCX copies long messages over TCP at both ends, at a quarter of the speed.
    if (version >= UcxVersion{1, 16} && rdma_devices().empty()) {
        set_default(config, "RNDV_SCHEME", "put_zcopy");
    }
    // From UCX 1.16 on the default fence blocks. We call it only where the weak one is enough.
    if (version >= UcxVersion{1, 14}) {
        check(ucx().config_modify(config, "FENCE_MODE", "weak"), "set FENCE_MODE");
    }
}

// A PE uses one RDMA port, if any. A read-back covers only the writes that have come through its own adapter,
// and UCX would give puts and gets different ones.
std::string choose_port(const Resources& resources, std::span<const CpuSet> cpus) {
    std::vector<Nic> ports;
    std::ranges::transform(usable_ports(resources, ucx_version()), std::back_inserter(ports), describe_nic);
    return ports.empty() ? "" : ports[choose_nic(ports, cpus)].name;
}

// The devices to confine UCX to, or none if it has no others. Whoever reaches one of UCX's TCP ports can
// write anywhere in the process, so beside an RDMA port they stay closed unless the user has named them.
std::set<std::string> devices_to_use(const Resources& resources, std::span<const CpuSet> cpus) {
    const std::string port = choose_port(resources, cpus);
    const char* const transports = std::getenv("UCX_TLS");
    const char* const named = std::getenv("UCX_NET_DEVICES");
    const bool wants_tcp = port.empty() || (named != nullptr && std::string_view(named) != "all") ||
                           (transports != nullptr && *transports != '^' && mentions(transports, "tcp"));
    std::set<std::string> all;
    std::set<std::string> used;
    for (const std::string& resource : resources) {
        const bool is_tcp = resource.starts_with("tcp/");
        if (is_tcp || !with_rdma({resource}).empty()) {
            all.insert(device_of(resource));
            if (is_tcp ? wants_tcp : device_of(resource) == port) {
                used.insert(device_of(resource));
            }
        }
    }
    if (used.empty() && !all.empty()) {
        fail("UCX {} cannot complete transfers on EFA. Install UCX 1.20 or later.", ucx().version());
    }
    return used != all ? used : std::set<std::string>();
}

} // namespace

UcxContext::UcxContext(const fabric::Options& options) {
    require_headroom("UCX", files_to_start);
    ucp_config_t* config = nullptr;
    const BlockedSignals blocked;
    check(ucx().config_read(nullptr, nullptr, &config), "read its settings");
    const std::unique_ptr<ucp_config_t, UcxDeleter<&Ucx::config_release>> config_owner(config);
    configure(config, options);

    ucp_params_t parameters{};
    parameters.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED |
                            UCP_PARAM_FIELD_ESTIMATED_NUM_EPS | UCP_PARAM_FIELD_ESTIMATED_NUM_PPN;
    // We send no tagged message, but only with that feature does UCX choose lanes that raise events.
    parameters.features = UCP_FEATURE_AM | UCP_FEATURE_TAG | UCP_FEATURE_RMA | UCP_FEATURE_AMO32 |
                          UCP_FEATURE_AMO64 | UCP_FEATURE_WAKEUP;
    parameters.mt_workers_shared = 1;
    parameters.estimated_num_eps = static_cast<std::size_t>(options.n_pes);
    parameters.estimated_num_ppn = static_cast<std::size_t>(options.pes_on_host);
    const auto start = [&] {
        handle.reset();
        ucp_context_h context = nullptr;
        check(ucx().init_version(UCP_API_MAJOR, UCP_API_MINOR, &parameters, config, &context), "start");
        handle.reset(context);
        resources = resources_in(printed_by([&](FILE* stream) { ucx().context_print_info(context, stream); }),
                                 " resource ");
    };
    // Only a context tells which devices UCX has. It opens no port.
    start();
    if (const std::set<std::string> devices = devices_to_use(resources, options.cpus); !devices.empty()) {
        check(ucx().config_modify(config, "NET_DEVICES", fmt::format("{}", fmt::join(devices, ",")).c_str()),
              "set NET_DEVICES");
        start();
    }
    if (rdma_lacks_events(resources)) {
        parameters.features &= ~std::uint64_t{UCP_FEATURE_WAKEUP};
        start();
    }
}

} // namespace isoshmem
