// Which fabric a job takes. Pure logic.
#pragma once

#include "base/error.hpp"
#include "base/settings.hpp"
#include "base/text.hpp"

namespace isoshmem::fabric {

struct Choice {
    NetworkChoice network;
    std::string reason;

    /// The job starts on sockets, and moves to UCX if every PE then turns out to have an RDMA port. A PE
    /// cannot know that alone.
    bool may_move = false;
};

/// `devices` is UCX_NET_DEVICES, or null. It names an RDMA port as DEVICE:NUMBER.
inline Choice choose(const Settings& settings, const char* devices, bool loopback_only) {
    using enum NetworkChoice;
    const char* const needs_rma = settings.transport == TransportChoice::rma ? "SHMEM_TRANSPORT=rma"
                                  : settings.atomics == AtomicsChoice::nic   ? "SHMEM_ATOMICS=nic"
                                                                             : nullptr;
    if (settings.network == sockets && needs_rma != nullptr) {
        fail("{} needs the rma route, which SHMEM_NETWORK=sockets lacks. Unset one of them.", needs_rma);
    }
    if (settings.network != automatic) {
        return {settings.network, "SHMEM_NETWORK says so"};
    }
    if (needs_rma != nullptr) {
        return {ucx, fmt::format("{} needs it", needs_rma)};
    }
    if (devices != nullptr && std::string_view(devices) != "all" && *devices != '^') {
        return mentions(devices, ":") ? Choice{ucx, "UCX_NET_DEVICES names an RDMA port"}
                                      : Choice{sockets, "UCX_NET_DEVICES names no RDMA port"};
    }
    return loopback_only ? Choice{sockets, "all nodes are on one machine"} : Choice{sockets, "", true};
}

} // namespace isoshmem::fabric
