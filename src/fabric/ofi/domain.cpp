#include "fabric/ofi/domain.hpp"

#include "fabric/choice.hpp"
#include "fabric/interfaces.hpp"
#include "job/launch_environment.hpp"
#include "job/memory_checkers.hpp"

#include <cstring>

namespace isoshmem::ofi {
namespace {

// The longest put that the routes hand to a fabric.
constexpr std::size_t longest_write = 64 * mib;

Owned<fi_info> query(const std::string& provider, std::uint64_t more_capabilities, bool by_delivery) {
    const Owned<fi_info> hints(library().copy_info(nullptr));
    // Tagged messages are what MPI uses, and so every provider's best path.
    hints->caps = FI_TAGGED | FI_RMA | more_capabilities;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->op_flags = by_delivery ? FI_DELIVERY_COMPLETE : 0;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order =
        FI_ORDER_SAS | (by_delivery ? 0 : FI_ORDER_RMA_RAW);
    hints->domain_attr->threading = FI_THREAD_SAFE;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->av_type = FI_AV_TABLE;
    hints->domain_attr->mr_mode = (provider_named(provider).caches_registrations ? 0 : FI_MR_LOCAL) |
                                  FI_MR_ENDPOINT | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
    hints->fabric_attr->prov_name = provider.empty() ? nullptr : strdup(provider.c_str());
    const std::uint32_t version = std::min<std::uint32_t>(library().version(), FI_VERSION(1, 18));
    fi_info* found = nullptr;
    library().get_info(version, nullptr, nullptr, 0, hints.get(), &found);
    return Owned<fi_info>(found);
}

// A provider needs one of the two ways to make a write visible.
Owned<fi_info> query(const std::string& provider, std::uint64_t more_capabilities) {
    Owned<fi_info> found = query(provider, more_capabilities, true);
    return found ? std::move(found) : query(provider, more_capabilities, false);
}

std::string choose_provider(const std::string& wanted) {
    const char* const named = std::getenv("FI_PROVIDER");
    if (!wanted.empty() || named != nullptr) {
        const Owned<fi_info> found = query(wanted, 0);
        if (!found) {
            fail("libfabric has no {} provider that works on this host, with tagged messages and RMA. Check "
                 "fi_info{}.",
                 !wanted.empty() ? wanted : named, named != nullptr ? " and FI_PROVIDER" : "");
        }
        // From libfabric 1.18 on, tcp also works alone. It then has no atomics, and may give an early
        // message to another endpoint of the domain (xnet_search_saved in prov/tcp/src/xnet_srx.c).
        const std::string name = found->fabric_attr->prov_name;
        return name == "tcp" ? "tcp;ofi_rxm" : name;
    }
    for (const Provider& provider : known_providers) {
        if (provider.name != "psm3" || find_nic_kinds().omni_path) {
            if (const Owned<fi_info> found = query(std::string(provider.name), 0)) {
                return found->fabric_attr->prov_name;
            }
        }
    }
    fail("libfabric finds no fast network on this host. Check fi_info. To use TCP through it all the same, "
         "set "
         "FI_PROVIDER=tcp.");
}

std::string nic_of(const fi_info& info) {
    const bool is_named =
        info.nic != nullptr && info.nic->device_attr != nullptr && info.nic->device_attr->name != nullptr;
    return is_named ? info.nic->device_attr->name : info.domain_attr->name;
}

// The domains of TCP and UDP are interfaces, and keep to the same ones as the other fabrics.
bool is_allowed(const fi_info& info, const fabric::Options& options) {
    const char* const named = std::getenv("UCX_NET_DEVICES");
    return provider_named(info.fabric_attr->prov_name).is_fast || std::getenv("FI_TCP_IFACE") != nullptr ||
           fabric::is_named(fabric::interfaces_for(named, options.loopback_only), info.domain_attr->name);
}

// These providers tell jobs apart by a UUID, and their default is the same for all.
void give_job_key(fi_info& info, const Provider& provider, std::uint64_t job_id) {
    if (provider.name == "opx") {
        set_default_variable("FI_OPX_UUID", fmt::format("{:016x}{:016x}", job_id, mix_hash(job_id, 1)));
    } else if (provider.name == "psm3" && info.ep_attr->auth_key == nullptr) {
        const std::array uuid{job_id, mix_hash(job_id, 1)};
        info.ep_attr->auth_key_size = sizeof uuid;
        info.ep_attr->auth_key = static_cast<std::uint8_t*>(std::malloc(sizeof uuid)); // libfabric frees it
        std::memcpy(info.ep_attr->auth_key, uuid.data(), sizeof uuid);
    }
}

// libfabric reads them once, as it starts.
void set_defaults(const fabric::Options& options) {
    // With matching in hardware alone, a flood of messages that come early can seem to hang (fi_cxi(7)).
    set_default_variable("FI_CXI_RX_MATCH_MODE", "hybrid");
    // The cache's hooks on mmap and its kin crash in a sanitizer's versions of those.
    if (!options.settings.registration_cache || runs_under_sanitizer()) {
        set_default_variable("FI_MR_CACHE_MAX_COUNT", "0");
        set_default_variable("FI_MR_CACHE_MONITOR", "disabled");
    }
}

Owned<fi_info> choose_info(const fabric::Options& options, const std::string& wanted) {
    set_defaults(options);
    const std::string name = choose_provider(wanted);
    const Provider provider = provider_named(name);
    // Atomics in software cost a provider some of its order, and are slower than our batches.
    const Settings& settings = options.settings;
    const bool needs_atomics =
        settings.atomics != AtomicsChoice::cpu &&
        (provider.offloads_atomics || fabric::setting_that_needs_rma(settings) != nullptr);
    const Owned<fi_info> all = query(name, needs_atomics ? FI_ATOMIC : 0);
    if (!all) {
        fail("libfabric's {} provider has no atomics. Set SHMEM_ATOMICS=cpu.", name);
    }
    std::vector<const fi_info*> infos;
    std::vector<Nic> nics;
    for (const fi_info* info = all.get(); info != nullptr; info = info->next) {
        if (info->fabric_attr->prov_name == name && is_allowed(*info, options) &&
            std::ranges::count(nics, nic_of(*info), &Nic::name) == 0) {
            infos.push_back(info);
            nics.push_back(describe_nic(nic_of(*info)));
        }
    }
    if (infos.empty()) {
        fail("libfabric's {} provider has none of the interfaces that this job may use. Check "
             "UCX_NET_DEVICES.",
             name);
    }
    Owned<fi_info> chosen(library().copy_info(infos[choose_nic(nics, options.cpus)]));
    give_job_key(*chosen, provider, options.job_id);
    return chosen;
}

Visibility visibility_of(const fi_info& info, const Provider& provider) {
    return visibility_for(provider, (info.tx_attr->op_flags & FI_DELIVERY_COMPLETE) != 0,
                          (info.tx_attr->msg_order & (FI_ORDER_RAW | FI_ORDER_RMA_RAW)) != 0 &&
                              info.ep_attr->max_order_raw_size >= longest_write);
}

} // namespace

Domain::Domain(const fabric::Options& options, const std::string& wanted)
    : info(choose_info(options, wanted)), provider(provider_named(info->fabric_attr->prov_name)),
      nic(nic_of(*info)), visibility(visibility_of(*info, provider)),
      fabric(open_object<fid_fabric>(
          "open " + nic,
          [&](fid_fabric** made) { return library().open_fabric(info->fabric_attr, made, nullptr); })),
      handle(open_object<fid_domain>(
          provider.name == "cxi" ? "open " + nic + ", for which the launcher has to grant a VNI"
                                 : "open " + nic,
          [&](fid_domain** made) { return fi_domain(fabric.get(), info.get(), made, nullptr); })) {}

Owned<fid_mr> Domain::register_memory(fabric::Bytes bytes, std::uint64_t access, fid_ep* endpoint) const {
    Owned<fid_mr> region = open_object<fid_mr>("register memory", [&](fid_mr** made) {
        int result = -FI_ENOKEY;
        while (result == -FI_ENOKEY) { // the keys have come round to one that is still in use
            result =
                fi_mr_reg(handle.get(), bytes.data(), bytes.size(), access, 0, next_key_++, 0, made, nullptr);
        }
        return result;
    });
    if (demands(FI_MR_ENDPOINT)) {
        check(fi_mr_bind(region.get(), &endpoint->fid, 0), "bind memory to an endpoint");
        check(fi_mr_enable(region.get()), "enable memory");
    }
    return region;
}

} // namespace isoshmem::ofi
