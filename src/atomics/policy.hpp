// Whether the NICs or the CPUs perform a job's atomics. The two are not coherent, so a job uses one kind.
#pragma once

#include "base/error.hpp"
#include "base/settings.hpp"

#include <algorithm>
#include <span>

namespace isoshmem {

/// What one PE found out about its NICs.
struct NicReport {
    std::uint64_t atomics = 0; ///< the same for NICs that perform atomics in the same way; 0 if none does
    bool pins = false;         ///< registering memory commits it
    std::array<std::byte, 7> padding{};
};

struct AtomicPolicy {
    bool by_nic = false; ///< every atomic goes through the fabric, those to oneself included
    std::string_view reason = "the job has no network";
    bool offloaded = false; ///< some NIC performs them, so the fabric must not emulate any with a CPU
};

inline AtomicPolicy choose_atomic_policy(const Settings& settings, std::span<const NicReport> reports) {
    if (settings.atomics == AtomicsChoice::nic && settings.transport == TransportChoice::am) {
        fail("SHMEM_ATOMICS=nic needs the rma route, which SHMEM_TRANSPORT=am rules out. Unset one of them.");
    }
    const bool offloaded =
        std::ranges::any_of(reports, [](const NicReport& nic) { return nic.atomics != 0; });
    if (settings.atomics != AtomicsChoice::automatic) {
        return {settings.atomics == AtomicsChoice::nic, "SHMEM_ATOMICS says so", offloaded};
    }
    if (std::ranges::adjacent_find(reports, std::not_equal_to(), &NicReport::atomics) != reports.end()) {
        return {false, "the PEs' NICs differ in how they offload atomics"};
    }
    if (settings.transport != TransportChoice::automatic) {
        return {settings.transport == TransportChoice::rma, "it follows SHMEM_TRANSPORT", offloaded};
    }
    return {offloaded,
            offloaded ? "every PE has the same kind of NIC, which offloads atomics"
                      : "no NIC offloads atomics",
            offloaded};
}

} // namespace isoshmem
