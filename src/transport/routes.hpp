// Which network route an operation takes, and who performs the job's atomics. Pure functions.
#pragma once

#include "base/settings.hpp"

#include <span>
#include <string_view>

namespace isoshmem {

enum class Route { direct, rma, am, cma };

/// The kinds of operation that may take different routes to one peer.
enum class Traffic {
    data,
    short_blocks, ///< a strided transfer that is cheaper packed than block by block
    atomic,       ///< also a put with a signal, which goes where its signal goes
    keyless,      ///< anything on memory that no NIC has keys for, such as the library's own flags
};

/// What one PE found out about its NICs.
struct NicReport {
    bool atomics = false; ///< a NIC performs UCX's atomics
    bool pins = false;    ///< registering memory commits it
};

/// NIC atomics are not coherent with CPU atomics, so a job uses one kind throughout.
struct AtomicPolicy {
    bool by_nic = false; ///< every atomic goes through UCX, those to oneself included
    std::string_view reason = "the job has no network";
};

AtomicPolicy choose_atomic_policy(const Settings& settings, std::span<const NicReport> reports);

struct RoutePolicy {
    TransportChoice transport = TransportChoice::automatic;
    bool atomics_by_nic = false;

    /// `offloaded` says whether the connection to this peer does RDMA.
    constexpr Route choose(Traffic traffic, bool offloaded) const {
        const bool forced = transport == TransportChoice::rma;
        const bool by_rma =
            (traffic == Traffic::atomic && atomics_by_nic) || (traffic == Traffic::short_blocks && forced) ||
            (traffic == Traffic::data && (forced || (offloaded && transport != TransportChoice::am)));
        return by_rma ? Route::rma : Route::am;
    }
};

// UCX has no call that tells whether it offloads, so these read its descriptions. A wrong answer costs speed
// and never correctness: UCX emulates what the NIC lacks, and the agent serves the emulation.

/// From the text of ucp_context_print_info. Errs towards yes: any transport that is not known to be software.
bool context_has_rdma_device(std::string_view description);

/// From the same text. Errs towards no, since CUDA's transports count as devices above.
bool context_has_rdma_nic(std::string_view description);

/// From the text of ucp_mem_print_info and that of its context. Errs towards no.
bool memory_is_on_rdma_nic(std::string_view memory, std::string_view context);

/// From the text of ucp_ep_print_info.
bool endpoint_does_rdma(std::string_view description);

/// From the same text: UCX would perform atomics on this very process's memory with the CPU.
bool endpoint_has_own_cpu_atomics(std::string_view description);

/// From the text of ucp_worker_print_info.
bool worker_has_nic_atomics(std::string_view description);

} // namespace isoshmem
