#include "transport/fabric.hpp"

#include "base/text.hpp"
#include "job/headroom.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

namespace isoshmem {
namespace {

// What the first worker opens with one network device.
constexpr int files_to_start = 12;

// A card travels as a run of fields, each preceded by its size.
void append_field(std::vector<std::byte>& card, const void* data, std::size_t size) {
    const auto* const prefix = reinterpret_cast<const std::byte*>(&size);
    card.insert(card.end(), prefix, prefix + sizeof size);
    card.insert(card.end(), static_cast<const std::byte*>(data), static_cast<const std::byte*>(data) + size);
}

std::vector<std::byte> take_field(std::span<const std::byte>& card) {
    std::size_t size = 0;
    std::memcpy(&size, card.data(), sizeof size);
    const std::span<const std::byte> field = card.subspan(sizeof size, size);
    card = card.subspan(sizeof size + size);
    return {field.begin(), field.end()};
}

PeerCard unpack(std::span<const std::byte> bytes) {
    PeerCard card;
    card.worker_address = take_field(bytes);
    for (std::size_t segment = 0; segment < registered_segments; ++segment) {
        std::memcpy(&card.bases.at(segment), take_field(bytes).data(), sizeof(std::uint64_t));
        card.packed_keys.at(segment) = take_field(bytes);
    }
    return card;
}

void set_default(ucp_config_t* config, const char* name, const char* value) {
    if (std::getenv(fmt::format("UCX_{}", name).c_str()) == nullptr) {
        check(ucx().config_modify(config, name, value), fmt::format("set {}", name));
    }
}

bool ucx_is_before(int minor) {
    const std::string_view version = ucx().version();
    return version.starts_with("1.") && std::stoi(std::string(version.substr(2))) < minor;
}

bool machine_has_rdma_device() {
    std::error_code error;
    return !std::filesystem::is_empty("/sys/class/infiniband", error) && !error;
}

// With UCX's 8 KiB, each batch takes several system calls. Only the environment reaches these settings in
// every version, and UCX complains of them unless it has TCP.
void lengthen_tcp_segments(std::string_view description) {
    constexpr std::array names{"UCX_TCP_TX_SEG_SIZE", "UCX_TCP_RX_SEG_SIZE"};
    if (mentions(description, " tcp/") && std::ranges::none_of(names, std::getenv)) {
        for (const char* const name : names) {
            setenv(name, "64k", 0);
        }
    }
}

UcxContext start_ucx(const Settings& settings, int n_pes, bool loopback_only) {
    require_headroom("UCX", files_to_start);
    ucp_config_t* config = nullptr;
    check(ucx().config_read(nullptr, nullptr, &config), "read its settings");
    const std::unique_ptr<ucp_config_t, UcxDeleter<&Ucx::config_release>> config_owner(config);
    if (loopback_only) {
        set_default(config, "NET_DEVICES", "lo");
        // UCX's shared-memory transports would make virtual nodes unlike real ones, and they fail between the
        // very processes that cannot map each other.
        set_default(config, "TLS", "^sm");
    }

    if (!settings.registration_cache) {
        set_default(config, "RCACHE_ENABLE", "no");
        // Up to UCX 1.15 the verbs transports have a cache of their own, which reads only the environment.
        if (ucx_is_before(16)) {
            setenv("UCX_IB_REG_METHODS", ucx_is_before(15) ? "odp,direct" : "direct", 0);
        }
    }
    // Left to itself, newer UCX copies long messages over TCP at both ends, at a quarter of the speed.
    if (!ucx_is_before(16) && !machine_has_rdma_device()) {
        set_default(config, "RNDV_SCHEME", "put_zcopy");
    }

    ucp_params_t parameters{};
    parameters.field_mask =
        UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS;
    parameters.features = UCP_FEATURE_AM | UCP_FEATURE_TAG | UCP_FEATURE_RMA | UCP_FEATURE_AMO32 |
                          UCP_FEATURE_AMO64 | UCP_FEATURE_WAKEUP;
    parameters.mt_workers_shared = 1;
    parameters.estimated_num_eps = static_cast<std::size_t>(n_pes);
    ucp_context_h context = nullptr;
    check(ucx().init_version(UCP_API_MAJOR, UCP_API_MINOR, &parameters, config, &context), "start");
    return UcxContext(context);
}

} // namespace

Fabric::Fabric(Launcher& launcher, const Settings& settings, bool loopback_only)
    : launcher_(launcher), context_(start_ucx(settings, launcher.n_pes(), loopback_only)),
      registry_(context_.get(), settings) {
    const std::string description = describe();
    has_rdma_device_ = context_has_rdma_device(description);
    lengthen_tcp_segments(description);
}

std::string Fabric::describe() const {
    return printed_by([&](FILE* stream) { ucx().context_print_info(context_.get(), stream); });
}

Worker Fabric::create_worker() const {
    ucp_worker_params_t parameters{};
    parameters.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
    parameters.thread_mode = UCS_THREAD_MODE_SERIALIZED; // the channel's lock does that
    ucp_worker_h worker = nullptr;
    check(ucx().worker_create(context_.get(), &parameters, &worker), "create a worker");
    return Worker(worker);
}

NicReport Fabric::examine(ucp_worker_h worker) const {
    const std::string description =
        printed_by([&](FILE* stream) { ucx().worker_print_info(worker, stream); });
    return {worker_has_nic_atomics(description), registry_.pins()};
}

void Fabric::examine(device::GpuDirectFacts& facts) const {
    ucp_context_attr_t attributes{};
    attributes.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES;
    facts.ucx_has_cuda = ucx().context_query(context_.get(), &attributes) == UCS_OK &&
                         (attributes.memory_types >> UCS_MEMORY_TYPE_CUDA & 1) != 0;
    facts.ucx_is_recent = !ucx_is_before(16);
    facts.has_rdma_nic = context_has_rdma_nic(describe());
}

bool Fabric::nic_registers_device_memory() const {
    return memory_is_on_rdma_nic(
        printed_by([&](FILE* stream) { ucx().mem_print_info("2m,cuda", context_.get(), stream); }),
        describe());
}

void Fabric::publish(ucp_worker_h service, const Segments& segments, bool with_keys) {
    segments_ = &segments;
    std::vector<std::byte> card;
    ucp_address_t* address = nullptr;
    std::size_t size = 0;
    check(ucx().worker_get_address(service, &address, &size), "get its address");
    append_field(card, address, size);
    ucx().worker_release_address(service, address);

    for (std::size_t segment = 0; segment < registered_segments; ++segment) {
        const std::span<std::byte> bytes = segments.local(static_cast<Segment>(segment));
        const auto base = reinterpret_cast<std::uint64_t>(bytes.data());
        const std::vector<std::byte> key = registry_.add_for_good(with_keys ? bytes : bytes.first(0));
        append_field(card, &base, sizeof base);
        append_field(card, key.data(), key.size());
    }
    round_ = launcher_.publish(card);
    cards_.emplace(launcher_.my_pe(), unpack(card));
}

const PeerCard& Fabric::card_of(int pe) {
    std::unique_lock lock(cards_mutex_);
    if (!cards_.contains(pe)) {
        lock.unlock(); // so that other channels do not wait for the launcher too
        PeerCard card = unpack(launcher_.look_up(round_, pe));
        lock.lock();
        cards_.try_emplace(pe, std::move(card));
    }
    return cards_.at(pe);
}

} // namespace isoshmem
