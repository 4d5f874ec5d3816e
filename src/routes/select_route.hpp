// Which route an operation takes. This is the only place that decides it, and it is a pure function.
#pragma once

#include "base/settings.hpp"
#include "routes/sender.hpp"

namespace isoshmem {

/// The first four are those that users see, in the order of profile.json.
enum class Route : std::uint8_t {
    direct,    ///< loads and stores through a mapping
    rma,       ///< the fabric's put, get and atomics
    am,        ///< our own requests, in batches that travel as the fabric's messages
    cma,       ///< the kernel copies between two processes
    mailbox,   ///< the same requests as am, in a ring in shared memory
    cuda_copy, ///< the GPU copies, through a mapping or CUDA IPC
    unknown,   ///< for a route table that has not been told yet
};

constexpr std::size_t index_of(Route route) {
    return static_cast<std::size_t>(route);
}

constexpr std::size_t route_count = index_of(Route::unknown);

/// The route under the name that the manual, shmemx_data_route and the profiler give it.
constexpr Route as_reported(Route route) {
    return route == Route::mailbox ? Route::am : route == Route::cuda_copy ? Route::direct : route;
}

/// What this PE knows of the way to another. Only one that is less than `remote` can be mapped.
enum class PeerKind : std::uint8_t { unconnected, local, local_without_cma, remote, remote_with_rdma };

enum class OperationKind : std::uint8_t {
    put,
    get,
    strided,
    atomic,
    put_with_cpu_signal, ///< the data of a put whose signal a CPU applies
    put_with_nic_signal,
    accumulate,
    indexed, ///< one of many short puts or gets that a single call makes
};

/// What is the same for all operations of a job.
struct RoutePolicy {
    TransportChoice transport = TransportChoice::automatic;
    bool atomics_by_nic = false;
    std::size_t longest_torn_word = 1; ///< the kernel may write a word of up to this size in pieces
    bool tcp_puts_in_place =
        false; ///< without RDMA too, the fabric receives a long put straight into its target
};

struct RouteQuery {
    OperationKind operation;
    PeerKind peer;
    bool mapped = false;    ///< the remote memory is mapped into this process, or its GPU
    bool has_keys = true;   ///< it is registered with the NIC on every PE, if the job registers any
    bool on_device = false; ///< it is in the device heap
    MemoryKind local = MemoryKind::host;
    std::size_t block_size = 0;
    bool batching = false;          ///< the context is in a batching session
    bool mailbox_is_polled = false; ///< by a thread of the peer, just now
};

struct Path {
    Route route;
    bool staged = false; ///< device memory passes through pinned host memory, in pieces

    bool operator==(const Path&) const = default;
};

/// Longer transfers go in pieces, so that a peer that is receiving one still answers heartbeats.
constexpr std::size_t longest_network_piece = 64 * mib;

/// Up to this size, a batch of the default size holds over 100 puts.
constexpr std::size_t longest_batched_put = 256;

constexpr Path select_route(const RoutePolicy& policy, const RouteQuery& query) {
    using enum OperationKind;
    // From this size on, a NIC moves a block faster than two CPUs pack and unpack it.
    constexpr std::size_t shortest_unpacked_block = 512;
    // Over TCP, a shorter put is copied at its target for less than the fabric's own put would cost.
    constexpr std::size_t shortest_tcp_put_in_place = 128 * kib;
    // UCX has the CPU copy this much, on threads that have no CUDA context.
    constexpr std::size_t longest_cpu_copy = 256;

    const OperationKind operation = query.operation;
    const bool touches_device = query.on_device || is_on_device(query.local);
    if (operation == atomic && policy.atomics_by_nic && query.has_keys) {
        return {Route::rma}; // even to this PE itself, since NIC atomics are not coherent with the CPU's
    }
    if (query.mapped) {
        return {touches_device ? Route::cuda_copy : Route::direct};
    }
    if (query.peer == PeerKind::local || query.peer == PeerKind::local_without_cma) {
        // A PE that waits on a word must not see half of it.
        const bool tears = operation != get && operation != strided && query.block_size > 1 &&
                           query.block_size <= policy.longest_torn_word &&
                           std::has_single_bit(query.block_size);
        const bool is_quicker_by_mailbox = query.mailbox_is_polled &&
                                           (operation == put || operation == get) &&
                                           query.block_size <= longest_batched_put && !touches_device;
        const bool by_kernel = query.peer == PeerKind::local && operation != atomic &&
                               operation != accumulate && !query.on_device && !tears &&
                               !is_quicker_by_mailbox;
        return {by_kernel ? Route::cma : Route::mailbox, touches_device};
    }

    // The am route has to ask the target where a long put goes, and the fabric's put does not.
    const bool suits_rma = query.peer == PeerKind::remote_with_rdma
                               ? operation != strided || query.block_size >= shortest_unpacked_block
                               : policy.tcp_puts_in_place && operation == put && !touches_device &&
                                     query.block_size >= shortest_tcp_put_in_place;
    bool by_rma = policy.transport == TransportChoice::rma ||
                  (policy.transport == TransportChoice::automatic && suits_rma);
    if (operation == atomic || operation == accumulate ||
        (((query.batching && operation == put) || operation == indexed) &&
         query.block_size <= longest_batched_put && !touches_device)) {
        by_rma = false;
    } else if (!touches_device && (operation == put_with_cpu_signal || operation == put_with_nic_signal)) {
        by_rma = operation == put_with_nic_signal; // on one route, data and signal keep their order cheaply
    }
    if (!by_rma || !query.has_keys) {
        return {Route::am, touches_device};
    }
    const bool gpudirect = query.local == MemoryKind::registered_device &&
                           (query.block_size - 1) % longest_network_piece >= longest_cpu_copy;
    return {Route::rma, is_on_device(query.local) && !gpudirect};
}

} // namespace isoshmem
