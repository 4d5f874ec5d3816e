#include "transport/fabric.hpp"

#include "heap/mapping.hpp"
#include "job/machine.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <cstdlib>

namespace isoshmem {
namespace {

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

} // namespace

Fabric::Fabric(Launcher& launcher, bool loopback_only) : launcher_(launcher) {
    ucp_config_t* config = nullptr;
    check(ucx().config_read(nullptr, nullptr, &config), "read its settings");
    const std::unique_ptr<ucp_config_t, UcxDeleter<&Ucx::config_release>> config_owner(config);
    if (loopback_only) {
        set_default(config, "NET_DEVICES", "lo");
        // UCX's shared-memory transports would make virtual nodes unlike real ones, and they fail between the
        // very processes that cannot map each other.
        set_default(config, "TLS", "^sm");
    }

    ucp_params_t parameters{};
    parameters.field_mask =
        UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS;
    parameters.features = UCP_FEATURE_AM | UCP_FEATURE_TAG | UCP_FEATURE_RMA | UCP_FEATURE_AMO32 |
                          UCP_FEATURE_AMO64 | UCP_FEATURE_WAKEUP;
    parameters.mt_workers_shared = 1;

    parameters.estimated_num_eps = static_cast<std::size_t>(launcher.n_pes());
    ucp_context_h context = nullptr;
    check(ucx().init_version(UCP_API_MAJOR, UCP_API_MINOR, &parameters, config, &context), "start");
    context_.reset(context);
    has_rdma_device_ =
        context_has_rdma_device(printed_by([&](FILE* stream) { ucx().context_print_info(context, stream); }));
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
    // Whether a NIC pages on demand shows in whether registering an untouched page brings it in.
    const Mapping page = Mapping::anonymous(page_size());
    const Registration registration = register_memory(page.bytes());
    unsigned char resident = 0;
    mincore(page.data(), page_size(), &resident);
    const std::string description =
        printed_by([&](FILE* stream) { ucx().worker_print_info(worker, stream); });
    return {worker_has_nic_atomics(description), (resident & 1) != 0};
}

Fabric::Registration Fabric::register_memory(std::span<std::byte> bytes) const {
    ucp_mem_map_params_t parameters{};
    parameters.field_mask =
        UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH | UCP_MEM_MAP_PARAM_FIELD_FLAGS;
    parameters.address = bytes.data();
    parameters.length = bytes.size();
    parameters.flags = UCP_MEM_MAP_NONBLOCK; // on-demand paging, where the NIC has it
    ucp_mem_h handle = nullptr;
    const ucs_status_t status = ucx().mem_map(context_.get(), &parameters, &handle);
    if (const auto limit = resource_limit(RLIMIT_MEMLOCK); status != UCS_OK && limit) {
        fail("cannot register {} with the NIC; the limit on locked memory is {}. Raise it (ulimit -l "
             "unlimited), "
             "lower SHMEM_SYMMETRIC_SIZE, or set SHMEM_TRANSPORT=am.",
             format_size(bytes.size()), format_size(*limit));
    }
    check(status, fmt::format("register {} of memory", format_size(bytes.size())));
    return {{handle, Unmap{context_.get()}}, bytes};
}

void Fabric::register_segments(const Segments& segments) {
    for (const Segment segment : {Segment::heap, Segment::statics}) {
        if (!segments.local(segment).empty()) {
            registrations_.at(index_of(segment)) = register_memory(segments.local(segment));
        }
    }
}

void Fabric::publish(ucp_worker_h service) {
    std::vector<std::byte> card;
    ucp_address_t* address = nullptr;
    std::size_t size = 0;
    check(ucx().worker_get_address(service, &address, &size), "get its address");
    append_field(card, address, size);
    ucx().worker_release_address(service, address);

    for (const Registration& registration : registrations_) {
        const auto base = reinterpret_cast<std::uint64_t>(registration.bytes.data());
        append_field(card, &base, sizeof base);
        void* key = nullptr;
        size = 0;
        if (registration.handle) {
            check(ucx().rkey_pack(context_.get(), registration.handle.get(), &key, &size), "pack a key");
        }
        append_field(card, key, size);
        if (key != nullptr) {
            ucx().rkey_buffer_release(key);
        }
    }
    round_ = launcher_.publish(card);
    cards_.emplace(launcher_.my_pe(), unpack(card));
}

const PeerCard& Fabric::card_of(int pe) {
    const std::scoped_lock lock(cards_mutex_);
    if (!cards_.contains(pe)) {
        cards_.emplace(pe, unpack(launcher_.look_up(round_, pe)));
    }
    return cards_.at(pe);
}

ucp_mem_h Fabric::registration_of(const void* buffer, std::size_t size) const {
    for (const auto& [handle, bytes] : registrations_) {
        const auto offset =
            reinterpret_cast<std::uintptr_t>(buffer) - reinterpret_cast<std::uintptr_t>(bytes.data());
        if (offset < bytes.size() && size <= bytes.size() - offset) {
            return handle.get();
        }
    }
    return nullptr;
}

} // namespace isoshmem
