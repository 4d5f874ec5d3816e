// What a provider's attributes do not tell, or tell wrongly. The sources are files of libfabric 2.6. Pure.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace isoshmem::ofi {

struct Provider {
    std::string_view name;
    bool is_fast = false;          ///< it drives a NIC of its own, and not the kernel's TCP or UDP
    bool does_rdma = false;        ///< the target's CPU takes no part in puts and gets
    bool offloads_atomics = false; ///< any other performs them in software, if it offers them
    bool ignores_delivery =
        false;             ///< it accepts FI_DELIVERY_COMPLETE, and completes on the NIC's acknowledgement
    bool can_sleep = true; ///< a wait object costs it little
    bool caches_registrations = false;     ///< but only if it is not offered FI_MR_LOCAL
    std::size_t most_endpoints = SIZE_MAX; ///< in a process
};

/// In the order in which SHMEM_NETWORK=ofi prefers them.
inline constexpr std::array known_providers{
    // fi_cxi(7): "Operation flags", and "Fabric AMO".
    Provider{.name = "cxi", .is_fast = true, .does_rdma = true, .offloads_atomics = true},
    // fi_opx(7). The host's CPU handles each of Omni-Path's packets. prov/opx/src/fi_opx_reliability.c: after
    // a loss it acknowledges packets that it has only queued.
    Provider{.name = "opx", .is_fast = true, .ignores_delivery = true, .can_sleep = false},
    // fi_psm3(7): a wait object needs a progress thread. It would also run on any Ethernet interface.
    // prov/psm3/src/psmx3_trx_ctxt.c has the limit.
    Provider{.name = "psm3", .is_fast = true, .can_sleep = false, .most_endpoints = 64},
    // fi_efa(7). Only some devices have RDMA writes, so the endpoint is asked.
    // prov/efa/src/rdm/efa_rdm_domain.c has the cache.
    Provider{.name = "efa", .is_fast = true, .caches_registrations = true},
    // prov/verbs/src/verbs_rma.c: the flag only asks for a completion. See libfabric's issue 5601.
    Provider{.name = "verbs", .is_fast = true, .does_rdma = true, .ignores_delivery = true},
};

/// `name` may go on with a utility provider, as in "verbs;ofi_rxm".
constexpr Provider provider_named(std::string_view name) {
    const std::string_view core = name.substr(0, name.find(';'));
    const auto* const known = std::ranges::find(known_providers, core, &Provider::name);
    Provider provider = known != known_providers.end() ? *known : Provider{.name = core};
    provider.does_rdma =
        provider.does_rdma && !name.ends_with(";ofi_rxd"); // fi_rxd(7): it has only datagrams
    return provider;
}

/// How a flush makes writes visible at their target.
enum class Visibility {
    delivery,    ///< each write completes only then
    read_behind, ///< a read follows them at once, and cannot overtake them
    read_after,  ///< a read follows once they are acknowledged, and pushes them from the NIC to memory
};

constexpr Visibility visibility_for(const Provider& provider, bool accepts_delivery,
                                    bool reads_follow_writes) {
    return accepts_delivery && !provider.ignores_delivery ? Visibility::delivery
           : reads_follow_writes                          ? Visibility::read_behind
                                                          : Visibility::read_after;
}

} // namespace isoshmem::ofi
