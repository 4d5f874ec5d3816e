// Which fabrics a job tries, and in which order. Pure logic.
//
// Every job starts on sockets, because no PE knows alone what the others have.
#pragma once

#include "base/error.hpp"
#include "base/settings.hpp"
#include "base/text.hpp"
#include "job/nics.hpp"

namespace isoshmem::fabric {

/// What one PE's settings ask for.
struct Wish {
    NetworkChoice network;   ///< the same on every PE
    std::string reason;      ///< for that, or for ruling out fast NICs
    bool allows_nics = true; ///< if the network is automatic
};

/// The setting that needs a fabric with puts and gets, or null.
inline const char* setting_that_needs_rma(const Settings& settings) {
    return settings.transport == TransportChoice::rma ? "SHMEM_TRANSPORT=rma"
           : settings.atomics == AtomicsChoice::nic   ? "SHMEM_ATOMICS=nic"
                                                      : nullptr;
}

/// `devices` is UCX_NET_DEVICES, or null. It names an RDMA port as DEVICE:NUMBER.
inline Wish wish_of(const Settings& settings, const char* devices) {
    using enum NetworkChoice;
    if (const char* const setting = setting_that_needs_rma(settings);
        setting != nullptr && settings.network == sockets) {
        fail("{} needs the rma route, which SHMEM_NETWORK=sockets lacks. Unset one of them.", setting);
    }
    if (settings.network != automatic) {
        return {settings.network, "SHMEM_NETWORK says so"};
    }
    if (devices != nullptr && std::string_view(devices) != "all" && *devices != '^') {
        return mentions(devices, ":") ? Wish{ucx, "UCX_NET_DEVICES names an RDMA port"}
                                      : Wish{automatic, "UCX_NET_DEVICES names no RDMA port", false};
    }
    return {automatic, ""};
}

struct Candidate {
    NetworkChoice network;
    std::string provider; ///< of libfabric; empty for whichever the user has named, or else a fast one
    std::string reason;
    bool is_required = false; ///< otherwise it is taken only if it has a fast NIC on every PE
};

/// The job takes the first that starts on every PE, and stays on sockets if none does. `everywhere` has the
/// kinds of NIC that all PEs have and may use.
inline std::vector<Candidate> candidates_for(const Settings& settings, const Wish& wish,
                                             NicKinds everywhere) {
    using enum NetworkChoice;
    if (wish.network != automatic) {
        return std::vector<Candidate>(wish.network == sockets ? 0 : 1, {wish.network, "", wish.reason, true});
    }
    const char* const setting = setting_that_needs_rma(settings);
    const std::pair<bool, Candidate> known[] = {
        {everywhere.slingshot, {ofi, "cxi", "every PE has a Slingshot NIC"}},
        {everywhere.omni_path, {ofi, "opx", "every PE has an Omni-Path port"}},
        {everywhere.omni_path, {ofi, "psm3", "every PE has an Omni-Path port"}},
        {everywhere.efa, {ofi, "efa", "every PE has an EFA device"}},
        {everywhere.verbs, {ucx, "", "every PE has an RDMA port"}},
        {setting != nullptr, {ucx, "", fmt::format("{} needs it", setting != nullptr ? setting : ""), true}},
    };
    std::vector<Candidate> candidates;
    for (const auto& [applies, candidate] : known) {
        if (applies) {
            candidates.push_back(candidate);
        }
    }
    return candidates;
}

} // namespace isoshmem::fabric
