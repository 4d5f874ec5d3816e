// The model NIC as a provider of libfabric: its attributes, and the making of its objects.
#include "nic/ofi.hpp"

#include <dlfcn.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace isoshmem::model_nic::ofi {
namespace {

constexpr std::size_t most_endpoints = 6;

template <auto function>
auto of_libfabric(const char* name) {
    return reinterpret_cast<decltype(function)>(
        dlsym(dlopen("libfabric.so.1", RTLD_NOW | RTLD_NOLOAD), name));
}

const char* provider_name() {
    return has_trait("slingshot") ? "cxi" : "verbs;ofi_rxm";
}

int modes() {
    constexpr int always = FI_MR_ALLOCATED | FI_MR_PROV_KEY;
    constexpr int of_verbs = FI_MR_LOCAL | FI_MR_VIRT_ADDR;
    static const int bits = has_trait("every-mode")  ? always | of_verbs | FI_MR_ENDPOINT
                            : has_trait("slingshot") ? always | FI_MR_ENDPOINT
                                                     : always | of_verbs;
    return bits;
}

fi_info* tcp() {
    static fi_info* const info = [] {
        fi_info* const hints = of_libfabric<fi_dupinfo>("fi_dupinfo")(nullptr);
        hints->caps = FI_TAGGED;
        hints->ep_attr->type = FI_EP_RDM;
        hints->domain_attr->threading = FI_THREAD_SAFE;
        hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
        hints->domain_attr->name =
            strdup(std::getenv("FI_TCP_IFACE") != nullptr ? std::getenv("FI_TCP_IFACE") : "lo");
        hints->fabric_attr->prov_name = strdup("tcp;ofi_rxm");
        fi_info* found = nullptr;
        of_libfabric<fi_getinfo>("fi_getinfo")(FI_VERSION(1, 17), nullptr, nullptr, 0, hints, &found);
        of_libfabric<fi_freeinfo>("fi_freeinfo")(hints);
        require(found != nullptr, "the model needs tcp;ofi_rxm");
        return found;
    }();
    return info;
}

fi_info* info_for(const fi_info& hints, const std::string& nic) {
    const auto rename = [](char*& name, const char* text) { std::free(std::exchange(name, strdup(text))); };
    fi_info* const info = of_libfabric<fi_dupinfo>("fi_dupinfo")(tcp());
    const bool is_ordered = has_trait("verbs") && !has_trait("two-lanes");
    rename(info->fabric_attr->prov_name, provider_name());
    rename(info->domain_attr->name, nic.c_str());
    info->caps = hints.caps;
    info->domain_attr->mr_mode = modes();
    info->domain_attr->ep_cnt = 2 * most_endpoints;
    info->tx_attr->op_flags = hints.tx_attr->op_flags;
    info->tx_attr->msg_order = FI_ORDER_SAS | (is_ordered ? FI_ORDER_RMA_RAW : 0);
    info->ep_attr->max_order_raw_size = is_ordered ? SIZE_MAX : 0;
    return info;
}

// The functions of tcp;ofi_rxm.
struct {
    fi_ops_fabric fabric;
    fi_ops_domain domain;
    fi_ops_mr memory;
    fi_ops_av addresses;
    fi_ops_cq queue;
    fi_ops queue_handle;
    fi_ops_cm names;
    fi_ops endpoint_handle;
} original;

int register_memory(fid* /*domain*/, const void* buffer, std::size_t size, std::uint64_t access,
                    std::uint64_t, std::uint64_t, std::uint64_t, fid_mr** made, void*) {
    static fi_ops functions = [] {
        fi_ops table{};
        table.close = [](fid* self) { return reinterpret_cast<Region*>(self)->is_enabled = false, 0; };
        table.bind = [](fid* self, fid* endpoint, std::uint64_t) {
            require(demands(FI_MR_ENDPOINT), "only FI_MR_ENDPOINT lets memory be bound");
            return reinterpret_cast<Region*>(self)->endpoint = endpoint, 0;
        };
        table.control = [](fid* self, int command, void*) {
            Region& region = *reinterpret_cast<Region*>(self);
            require(command == FI_ENABLE && region.endpoint != nullptr,
                    "memory is bound before it is enabled");
            region.handle.key = reinterpret_cast<std::uint64_t>(&region);
            return region.is_enabled = true, 0;
        };
        return table;
    }();
    // FI_MR_ALLOCATED: every page has to be there.
    constexpr int populate_read = 22; // MADV_POPULATE_READ
    const auto base = reinterpret_cast<std::uint64_t>(buffer);
    const std::size_t before = base % static_cast<std::size_t>(getpagesize());
    if (madvise(reinterpret_cast<void*>(base - before), before + size, populate_read) != 0 &&
        errno != EINVAL) {
        return -FI_EFAULT;
    }
    const std::scoped_lock lock(provider().mutex);
    Region& region =
        provider().regions.emplace_back(Region{{}, base, size, access, nullptr, !demands(FI_MR_ENDPOINT)});
    region.handle = {{FI_CLASS_MR, nullptr, &functions},
                     &region,
                     region.is_enabled ? reinterpret_cast<std::uint64_t>(&region) : FI_KEY_NOTAVAIL};
    *made = &region.handle;
    return 0;
}

int insert_address(fid_av* table, const void* address, std::size_t count, fi_addr_t* index,
                   std::uint64_t flags, void* context) {
    Target target{};
    std::memcpy(&target, address, sizeof target);
    const int result = original.addresses.insert(
        table, static_cast<const std::byte*>(address) + sizeof target, count, index, flags, context);
    const std::scoped_lock lock(provider().mutex);
    provider().targets[{table, *index}] = target;
    return result;
}

int open_addresses(fid_domain* domain, fi_av_attr* attributes, fid_av** made, void* context) {
    require(original.domain.av_open(domain, attributes, made, context) == 0, "TCP opens an address vector");
    replace((*made)->ops, original.addresses, [](fi_ops_av& table) { table.insert = insert_address; });
    return 0;
}

// Progress is manual: nothing ends outside this call.
ssize_t read_queue(fid_cq* queue, void* buffer, std::size_t count) {
    provider().engine.progress(queue);
    std::unique_lock lock(provider().mutex);
    QueueModel& model = provider().queues.at(queue);
    std::size_t found = 0;
    for (; found < count && !model.ended.empty(); model.ended.pop_front(), --model.under_way) {
        static_cast<fi_cq_msg_entry*>(buffer)[found++] = {model.ended.front(), 0, 0};
    }
    lock.unlock();
    return found != 0 ? static_cast<ssize_t>(found) : original.queue.read(queue, buffer, count);
}

int open_queue(fid_domain* domain, fi_cq_attr* attributes, fid_cq** made, void* context) {
    require(attributes->format == FI_CQ_FORMAT_MSG, "the model has one format of completions");
    require(original.domain.cq_open(domain, attributes, made, context) == 0, "TCP opens a queue");
    QueueModel model;
    if (int of_tcp = -1;
        attributes->wait_obj == FI_WAIT_FD && fi_control(&(*made)->fid, FI_GETWAIT, &of_tcp) == 0) {
        model.signal = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
        model.events = epoll_create1(EPOLL_CLOEXEC);
        for (const int descriptor : {of_tcp, model.signal}) {
            epoll_event readable{EPOLLIN, {}};
            epoll_ctl(model.events, EPOLL_CTL_ADD, descriptor, &readable);
        }
    }
    replace((*made)->ops, original.queue, [](fi_ops_cq& table) { table.read = read_queue; });
    replace((*made)->fid.ops, original.queue_handle, [](fi_ops& table) {
        table.control = [](fid* queue, int /*command*/, void* descriptor) {
            const std::scoped_lock lock(provider().mutex);
            return *static_cast<int*>(descriptor) = provider().queues.at(queue).events, 0;
        };
    });
    const std::scoped_lock lock(provider().mutex);
    provider().queues[*made] = model;
    return 0;
}

int try_wait(fid_fabric* fabric, fid** queues, int count) {
    std::unique_lock lock(provider().mutex);
    const QueueModel& model = provider().queues.at(*queues);
    eventfd_t signals = 0;
    eventfd_read(model.signal, &signals);
    const bool has_entries = !model.ended.empty();
    lock.unlock();
    return has_entries || provider().engine.needs_progress(*queues)
               ? -FI_EAGAIN
               : original.fabric.trywait(fabric, queues, count);
}

int name_endpoint(fid* endpoint, void* address, std::size_t* size) {
    const Target me{getpid(), endpoint};
    std::memcpy(address, &me, sizeof me);
    *size -= sizeof me;
    const int result = original.names.getname(endpoint, static_cast<std::byte*>(address) + sizeof me, size);
    *size += sizeof me;
    return result;
}

int bind_endpoint(fid* endpoint, fid* object, std::uint64_t flags) {
    const std::scoped_lock lock(provider().mutex);
    EndpointModel& model = provider().endpoints.at(endpoint);
    if (object->fclass == FI_CLASS_AV) {
        model.addresses = reinterpret_cast<fid_av*>(object);
    } else {
        model.queue = reinterpret_cast<fid_cq*>(object);
    }
    return original.endpoint_handle.bind(endpoint, object, flags);
}

int close_endpoint(fid* endpoint) {
    std::unique_lock lock(provider().mutex);
    require(
        std::ranges::none_of(provider().regions,
                             [&](const Region& one) { return one.is_enabled && one.endpoint == endpoint; }),
        "memory is closed before the endpoint to which it is bound");
    const auto model = provider().endpoints.extract(endpoint);
    lock.unlock();
    provider().engine.forget(model.mapped().queue);
    return original.endpoint_handle.close(endpoint);
}

int open_endpoint(fid_domain* domain, fi_info* /*info*/, fid_ep** made, void* context) {
    const std::scoped_lock lock(provider().mutex);
    if (provider().endpoints.size() == most_endpoints) {
        return -FI_ENOSPC;
    }
    require(original.domain.endpoint(domain, tcp(), made, context) == 0, "TCP opens an endpoint");
    provider().endpoints[&(*made)->fid] = {};
    replace((*made)->cm, original.names, [](fi_ops_cm& table) { table.getname = name_endpoint; });
    replace((*made)->fid.ops, original.endpoint_handle, [](fi_ops& table) {
        table.bind = bind_endpoint;
        table.close = close_endpoint;
    });
    take_over_transfers(**made);
    return 0;
}

int open_domain(fid_fabric* fabric, fi_info* /*info*/, fid_domain** made, void* context) {
    if (has_trait("no-vni")) {
        return -FI_ENOSYS;
    }
    require(original.fabric.domain(fabric, tcp(), made, context) == 0, "TCP opens a domain");
    replace((*made)->mr, original.memory, [](fi_ops_mr& table) { table.reg = register_memory; });
    replace((*made)->ops, original.domain, [](fi_ops_domain& table) {
        table.av_open = open_addresses;
        table.cq_open = open_queue;
        table.endpoint = open_endpoint;
    });
    return 0;
}

} // namespace

void require(bool holds, const char* rule) {
    if (!holds) {
        std::fprintf(stderr, "model NIC: this rule is broken: %s\n", rule);
        std::abort();
    }
}

bool demands(int mode) {
    return (modes() & mode) != 0;
}

void Provider::wake(Handle queue) {
    const std::scoped_lock lock(mutex);
    eventfd_write(queues.at(queue).signal, 1);
}

// Never destroyed, since the engine's thread outlives exit handlers.
Provider& provider() {
    static Provider& instance = *new Provider;
    return instance;
}

} // namespace isoshmem::model_nic::ofi

// The utility provider calls both of these for TCP, the first of them with flags.

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int fi_getinfo(std::uint32_t version, const char* node, const char* service, std::uint64_t flags,
               const fi_info* hints, fi_info** found) {
    using namespace isoshmem::model_nic;
    if (flags != 0) {
        return ofi::of_libfabric<fi_getinfo>(__func__)(version, node, service, flags, hints, found);
    }
    const char* const name = hints->fabric_attr->prov_name;
    const bool is_slingshot = has_trait("slingshot");
    *found = nullptr;
    if ((name != nullptr && !std::string_view(ofi::provider_name()).starts_with(name)) ||
        (hints->domain_attr->mr_mode & ofi::modes()) != ofi::modes() ||
        (is_slingshot ? (hints->tx_attr->msg_order & FI_ORDER_RMA_RAW) : (hints->caps & FI_ATOMIC)) != 0) {
        return -FI_ENODATA;
    }
    *found = ofi::info_for(*hints, is_slingshot ? "cxi0" : "mlx5_0");
    (*found)->next = is_slingshot ? ofi::info_for(*hints, "cxi1") : nullptr;
    return 0;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int fi_fabric(fi_fabric_attr* attributes, fid_fabric** made, void* context) {
    using namespace isoshmem::model_nic::ofi;
    if (std::string_view(attributes->prov_name) != provider_name()) {
        return of_libfabric<fi_fabric>(__func__)(attributes, made, context);
    }
    require(of_libfabric<fi_fabric>(__func__)(tcp()->fabric_attr, made, context) == 0, "TCP opens a fabric");
    replace((*made)->ops, original.fabric, [](fi_ops_fabric& table) {
        table.domain = open_domain;
        table.trywait = try_wait;
    });
    return 0;
}
