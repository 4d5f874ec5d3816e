// Whether the NICs or the CPUs perform a job's atomics. The two are not coherent, so a job uses one kind.
#pragma once

#include "base/settings.hpp"

#include <algorithm>
#include <span>

namespace isoshmem {

/// What one PE found out about its NICs.
struct NicReport {
    bool atomics = false; ///< a NIC performs UCX's atomics
    bool pins = false;    ///< registering memory commits it
};

struct AtomicPolicy {
    bool by_nic = false; ///< every atomic goes through UCX, those to oneself included
    std::string_view reason = "the job has no network";
};

inline AtomicPolicy choose_atomic_policy(const Settings& settings, std::span<const NicReport> reports) {
    if (settings.atomics == AtomicsChoice::nic && settings.transport == TransportChoice::am) {
        fail("SHMEM_ATOMICS=nic needs the rma route, which SHMEM_TRANSPORT=am rules out. Unset one of them.");
    }
    if (settings.atomics != AtomicsChoice::automatic) {
        return {settings.atomics == AtomicsChoice::nic, "SHMEM_ATOMICS says so"};
    }
    if (settings.transport != TransportChoice::automatic) {
        return {settings.transport == TransportChoice::rma, "it follows SHMEM_TRANSPORT"};
    }
    if (std::ranges::all_of(reports, &NicReport::atomics)) {
        return {true, "every PE has a NIC that offloads atomics"};
    }
    return {false, "not every PE has a NIC that offloads atomics"};
}

} // namespace isoshmem
