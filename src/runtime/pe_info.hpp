// What each PE tells all others as the job starts, and how the PEs exchange it.
#pragma once

#include "job/nics.hpp"
#include "routes/table/routes.hpp"

namespace isoshmem {

struct PeInfo {
    std::uint64_t machine;
    std::uint64_t loopback;
    std::uint64_t node;
    std::uint64_t executable;
    SharedSegments files;
    CpuSet cpus;
    bool multithreaded;
    bool allocates_locally;
    NicKinds nics; ///< none if its settings rule them out
    std::array<std::byte, 2> padding{};
};

using PeInfos = std::vector<PeInfo>;

/// Collective, and the first exchange, which also sets the transport's job_id and secret. If the job is sure
/// to need the network, this calls `start_network`. Throws an Error if a setting that all PEs must share
/// differs from PE 0's.
PeInfos exchange_pe_info(Launcher& launcher, Routes& routes, bool multithreaded,
                         const std::function<void(bool loopback_only)>& start_network);

/// Collective. Every PE's value, in their order. The network carries them once there is one, since a fence of
/// the launcher's that collects data takes seconds in a large job.
template <Unpadded Value>
std::vector<Value> gather_from_all(Launcher& launcher, Routes& routes, const Value& mine) {
    std::vector<Value> values(static_cast<std::size_t>(launcher.n_pes()), mine);
    const std::span bytes = std::as_writable_bytes(std::span(values));
    if (routes.network) {
        routes.network->allgather(bytes, sizeof mine);
    } else {
        launcher.allgather(bytes, sizeof mine);
    }
    return values;
}

} // namespace isoshmem
