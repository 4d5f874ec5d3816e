// The part of UCX's API that the model NIC takes over.
#include "nic/engine.hpp"
#include "nic/model.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <ucp/api/ucp.h>

#include <atomic>
#include <cstring>
#include <fstream>
#include <span>
#include <utility>

using namespace isoshmem::model_nic;

namespace {

template <auto function>
auto real(const char* name) {
    static const auto next =
        reinterpret_cast<decltype(function)>(dlsym(dlopen("libucp.so.0", RTLD_NOW | RTLD_NOLOAD), name));
    return next;
}

/// It goes in front of a worker's address.
struct Identity {
    pid_t process = getpid();
    int pe = static_cast<int>(number_in("PMIX_RANK"));
};

struct LinkModel {
    bool does_rdma = false;
    bool offloads_atomics = false;
    bool has_emulated = false;
};

// Never destroyed, since the engine's thread outlives exit handlers.
struct Nic {
    const Identity me;
    std::atomic<bool> wants_events = false;
    Engine engine{[this](Handle worker) {
        if (wants_events) {
            real<ucp_worker_signal>("ucp_worker_signal")(static_cast<ucp_worker_h>(worker));
        }
    }};
    std::mutex mutex;
    std::size_t n_pes = 0;
    std::string devices;
    Counts counts{};
    std::map<ucp_ep_h, LinkModel> links;
    std::vector<std::span<std::byte>> mapped;
};

Nic& nic() {
    static Nic& instance = *new Nic;
    return instance;
}

/// Counts a call. UCX's own endpoints have no RDMA.
LinkModel link_of(ucp_ep_h endpoint, long Counts::* count = nullptr) {
    const std::scoped_lock lock(nic().mutex);
    if (count != nullptr) {
        ++(nic().counts.*count);
    }
    const auto link = nic().links.find(endpoint);
    return link != nic().links.end() ? link->second : LinkModel{};
}

std::vector<std::pair<const char*, const char*>> rdma_lanes() {
    std::vector<std::pair<const char*, const char*>> lanes{{"rc_mlx5", "mlx5_0:1"}};
    if (has_trait("efa")) {
        lanes = {{"srd", "efa_0:1"}};
    } else if (has_trait("other-driver") && nic().me.pe == 1) {
        lanes = {{"rc_verbs", "bnxt_re0:1"}};
    } else if (has_trait("two-lanes") || has_trait("two-adapters")) {
        lanes.emplace_back("rc_mlx5", has_trait("two-lanes") ? "mlx5_0:1" : "mlx5_1:1");
    }
    std::erase_if(lanes, [](const auto& lane) {
        return !nic().devices.empty() && nic().devices.find(lane.second) == std::string::npos;
    });
    return lanes;
}

// Stands for every request of the model's.
char model_request;

std::function<void()> callback_of(const ucp_request_param_t* parameters) {
    return [callback = parameters->cb.send, data = parameters->user_data] {
        callback(&model_request, UCS_OK, data);
    };
}

ucs_status_ptr_t submit(ucp_ep_h endpoint, Operation operation, const ucp_request_param_t* parameters) {
    static const bool is_free = has_trait("free");
    if (is_free && operation.kind != Operation::Kind::get) {
        return nullptr;
    }
    operation.callback = callback_of(parameters);
    const bool at_once = (parameters->op_attr_mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL) != 0;
    const Engine::Outcome outcome = nic().engine.submit(endpoint, std::move(operation), at_once);
    return outcome == Engine::Outcome::under_way
               ? &model_request
               : UCS_STATUS_PTR(outcome == Engine::Outcome::complete ? UCS_OK : UCS_ERR_NO_RESOURCE);
}

long shared_bytes_on_huge_pages() {
    std::ifstream sums("/proc/self/smaps_rollup");
    long kibibytes = 0;
    for (std::string word; sums >> word && word != "ShmemPmdMapped:";) {
    }
    sums >> kibibytes;
    return kibibytes * 1024;
}

} // namespace

Counts model_nic_counts() {
    const std::scoped_lock lock(nic().mutex);
    return nic().counts;
}

const char* model_nic_devices() {
    return nic().devices.c_str();
}

bool model_nic_has_mapped(const void* address, std::size_t size) {
    const std::scoped_lock lock(nic().mutex);
    const auto* const begin = static_cast<const std::byte*>(address);
    return std::ranges::any_of(nic().mapped, [&](std::span<std::byte> range) {
        return begin >= range.data() && begin + size <= range.data() + range.size();
    });
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): UCX's names differ between its versions
void ucp_get_version(unsigned* major, unsigned* minor, unsigned* release) {
    real<ucp_get_version>(__func__)(major, minor, release);
    *minor = has_trait("strong-order") ? 22 : has_trait("old-efa") ? 19 : has_trait("efa") ? 20 : *minor;
}

// The real UCX keeps its loopback device, which carries the messages.
ucs_status_t ucp_config_modify(ucp_config_t* config, const char* name, const char* value) {
    if (std::string_view(name) == "NET_DEVICES" && nic().n_pes != 0) {
        nic().devices = std::exchange(value, "lo");
    }
    return real<ucp_config_modify>(__func__)(config, name, value);
}

ucs_status_t ucp_init_version(unsigned major, unsigned minor, const ucp_params_t* parameters,
                              const ucp_config_t* config, ucp_context_h* context) {
    nic().wants_events = (parameters->features & UCP_FEATURE_WAKEUP) != 0;
    nic().n_pes = parameters->estimated_num_eps;
    return real<ucp_init_version>(__func__)(major, minor, parameters, config, context);
}

void ucp_context_print_info(ucp_context_h context, FILE* stream) {
    real<ucp_context_print_info>(__func__)(context, stream);
    for (const auto& [transport, device] : rdma_lanes()) {
        std::fprintf(stream, "#      resource 9  :  md 9  dev 9  flags -- %s/%s\n", transport, device);
    }
}

void ucp_worker_print_info(ucp_worker_h, FILE* stream) {
    if (!has_trait("efa")) {
        const auto [transport, device] = rdma_lanes().front();
        std::fprintf(stream, "#                 atomics: 9:%s/%s\n", transport, device);
    }
}

ucs_status_t ucp_worker_get_address(ucp_worker_h worker, ucp_address_t** address, std::size_t* size) {
    ucp_address_t* inner = nullptr;
    const ucs_status_t status = real<ucp_worker_get_address>(__func__)(worker, &inner, size);
    auto* const bytes = new std::byte[sizeof(Identity) + *size];
    std::memcpy(bytes, &nic().me, sizeof(Identity));
    std::memcpy(bytes + sizeof(Identity), inner, *size);
    real<ucp_worker_release_address>("ucp_worker_release_address")(worker, inner);
    *address = reinterpret_cast<ucp_address_t*>(bytes);
    *size += sizeof(Identity);
    return status;
}

void ucp_worker_release_address(ucp_worker_h, ucp_address_t* address) {
    delete[] reinterpret_cast<std::byte*>(address);
}

void ucp_worker_destroy(ucp_worker_h worker) {
    nic().engine.forget(worker);
    real<ucp_worker_destroy>(__func__)(worker);
}

ucs_status_t ucp_ep_create(ucp_worker_h worker, const ucp_ep_params_t* given, ucp_ep_h* endpoint) {
    const auto* const address = reinterpret_cast<const std::byte*>(given->address);
    Identity peer;
    std::memcpy(&peer, address, sizeof peer);
    ucp_ep_params_t parameters = *given;
    parameters.address = reinterpret_cast<const ucp_address_t*>(address + sizeof peer);
    const ucs_status_t status = real<ucp_ep_create>(__func__)(worker, &parameters, endpoint);
    if (status != UCS_OK) {
        return status;
    }
    const int me = nic().me.pe;
    const bool joins_first_and_last =
        std::min(me, peer.pe) == 0 && std::max(me, peer.pe) + 1 == int(nic().n_pes);
    const bool does_rdma = !rdma_lanes().empty() && !(has_trait("efa") && nic().wants_events) &&
                           !(has_trait("tcp-link") && joins_first_and_last);
    nic().engine.connect(*endpoint, worker, peer.process,
                         has_trait("two-adapters") ? rdma_lanes().size() : 1);
    const std::scoped_lock lock(nic().mutex);
    nic().links[*endpoint] = {does_rdma,
                              does_rdma && !has_trait("efa") && (!has_trait("emulating-link") || me != 1)};
    return status;
}

void ucp_ep_print_info(ucp_ep_h endpoint, FILE* stream) {
    const LinkModel link = link_of(endpoint);
    if (!link.does_rdma) {
        return real<ucp_ep_print_info>(__func__)(endpoint, stream);
    }
    for (const auto& [transport, device] : rdma_lanes()) {
        std::fprintf(stream, "#  lane[0]:  9:%s/%s.0 md[9] -> md[9]/ib/sysdev[0] rma_bw#0%s\n", transport,
                     device, link.offloads_atomics ? " amo#0" : "");
    }
}

#if UCP_API_VERSION >= UCP_VERSION(1, 14)
ucs_status_t ucp_ep_query(ucp_ep_h endpoint, ucp_ep_attr_t* attributes) {
    if (!link_of(endpoint).does_rdma || attributes->field_mask != UCP_EP_ATTR_FIELD_TRANSPORTS) {
        return real<ucp_ep_query>(__func__)(endpoint, attributes);
    }
    attributes->transports.num_entries = 0;
    for (const auto& [transport, device] : rdma_lanes()) {
        attributes->transports.entries[attributes->transports.num_entries++] = {transport, device};
    }
    return UCS_OK;
}
#endif

ucs_status_t ucp_mem_map(ucp_context_h context, const ucp_mem_map_params_t* parameters, ucp_mem_h* handle) {
    if (has_trait("pins") || (parameters->flags & UCP_MEM_MAP_NONBLOCK) == 0) {
        const std::span range(static_cast<std::byte*>(parameters->address), parameters->length);
        const std::scoped_lock lock(nic().mutex);
        if (constexpr std::size_t huge_page = 2 << 20;
            range.size() >= huge_page && nic().counts.pinned_bytes == 0 &&
            reinterpret_cast<std::uintptr_t>(range.data()) % (1 << 30) == 0) {
            nic().counts.pinned_bytes = static_cast<long>(range.size());
            nic().counts.pinned_huge_bytes =
                std::min(shared_bytes_on_huge_pages(), nic().counts.pinned_bytes);
        }
        constexpr int populate_write = 23; // MADV_POPULATE_WRITE
        const std::size_t before =
            reinterpret_cast<std::uintptr_t>(range.data()) % static_cast<std::size_t>(getpagesize());
        madvise(range.data() - before, before + range.size(), populate_write);
        nic().mapped.push_back(range);
    }
    return real<ucp_mem_map>(__func__)(context, parameters, handle);
}

ucs_status_t ucp_mem_advise(ucp_context_h, ucp_mem_h, ucp_mem_advise_params_t* parameters) {
    const std::scoped_lock lock(nic().mutex);
    nic().mapped.emplace_back(static_cast<std::byte*>(parameters->address), parameters->length);
    return UCS_OK;
}

ucs_status_ptr_t ucp_put_nbx(ucp_ep_h endpoint, const void* buffer, std::size_t size, std::uint64_t address,
                             ucp_rkey_h key, const ucp_request_param_t* parameters) {
    return link_of(endpoint, &Counts::puts).does_rdma
               ? submit(endpoint, {Operation::Kind::put, address, size, const_cast<void*>(buffer)},
                        parameters)
               : real<ucp_put_nbx>(__func__)(endpoint, buffer, size, address, key, parameters);
}

ucs_status_ptr_t ucp_get_nbx(ucp_ep_h endpoint, void* buffer, std::size_t size, std::uint64_t address,
                             ucp_rkey_h key, const ucp_request_param_t* parameters) {
    return link_of(endpoint, &Counts::gets).does_rdma
               ? submit(endpoint, {Operation::Kind::get, address, size, buffer}, parameters)
               : real<ucp_get_nbx>(__func__)(endpoint, buffer, size, address, key, parameters);
}

ucs_status_ptr_t ucp_atomic_op_nbx(ucp_ep_h endpoint, ucp_atomic_op_t opcode, const void* operand,
                                   std::size_t count, std::uint64_t address, ucp_rkey_h key,
                                   const ucp_request_param_t* parameters) {
    if (!link_of(endpoint, &Counts::atomics).offloads_atomics) {
        std::unique_lock lock(nic().mutex);
        nic().links[endpoint].has_emulated = true;
        lock.unlock();
        return real<ucp_atomic_op_nbx>(__func__)(endpoint, opcode, operand, count, address, key, parameters);
    }
    void* const result =
        (parameters->op_attr_mask & UCP_OP_ATTR_FIELD_REPLY_BUFFER) != 0 ? parameters->reply_buffer : nullptr;
    const std::size_t width = parameters->datatype >> UCP_DATATYPE_SHIFT;
    static const std::map<ucp_atomic_op_t, Opcode> opcodes{{UCP_ATOMIC_OP_ADD, Opcode::add},
                                                           {UCP_ATOMIC_OP_SWAP, Opcode::swap},
                                                           {UCP_ATOMIC_OP_CSWAP, Opcode::compare_swap},
                                                           {UCP_ATOMIC_OP_AND, Opcode::bit_and},
                                                           {UCP_ATOMIC_OP_OR, Opcode::bit_or},
                                                           {UCP_ATOMIC_OP_XOR, Opcode::bit_xor}};
    return submit(endpoint, {Operation::Kind::atomic, address, width, result, opcodes.at(opcode), operand},
                  parameters);
}

ucs_status_ptr_t ucp_ep_flush_nbx(ucp_ep_h endpoint, const ucp_request_param_t* parameters) {
    const LinkModel link = link_of(endpoint, &Counts::flushes);
    if (link.does_rdma && has_trait("old-efa")) {
        return UCS_STATUS_PTR(UCS_ERR_UNSUPPORTED);
    }
    const auto flush_emulation = [endpoint, copy = *parameters, flush = real<ucp_ep_flush_nbx>(__func__),
                                  link] {
        return !link.does_rdma || link.has_emulated ? flush(endpoint, &copy) : nullptr;
    };
    const auto then = [flush_emulation, callback = callback_of(parameters)] {
        if (flush_emulation() == nullptr) {
            callback();
        }
    };
    return link.does_rdma && nic().engine.flush(endpoint, then) ? &model_request : flush_emulation();
}

ucs_status_t ucp_worker_fence(ucp_worker_h worker) {
    link_of(nullptr, &Counts::fences);
    nic().engine.fence(worker);
    return UCS_OK;
}

ucs_status_ptr_t ucp_am_send_nbx(ucp_ep_h endpoint, unsigned id, const void* header, std::size_t header_size,
                                 const void* buffer, std::size_t size,
                                 const ucp_request_param_t* parameters) {
    link_of(endpoint, &Counts::active_messages);
    return real<ucp_am_send_nbx>(__func__)(endpoint, id, header, header_size, buffer, size, parameters);
}

unsigned ucp_worker_progress(ucp_worker_h worker) {
    return nic().engine.progress(worker) + real<ucp_worker_progress>(__func__)(worker);
}

// Arming drains the signals, so the check comes afterwards.
ucs_status_t ucp_worker_arm(ucp_worker_h worker) {
    const ucs_status_t status = real<ucp_worker_arm>(__func__)(worker);
    return nic().engine.needs_progress(worker) ? UCS_ERR_BUSY : status;
}

void ucp_request_free(void* request) {
    if (request != &model_request) {
        real<ucp_request_free>(__func__)(request);
    }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
