#include "runtime/network_start.hpp"

#include "fabric/sockets/start.hpp"
#include "fabric/ucx/start.hpp"
#include "liveness/heartbeats.hpp"

namespace isoshmem {
namespace {

fabric::Options options_for(const Job& job, const Launcher& launcher, bool loopback_only) {
    return {job.transport->settings, launcher.my_pe(),
            launcher.n_pes(),        launcher.pes_on_host().value_or(1),
            loopback_only,           &job.transport->secret};
}

void use_fabric(Job& job, Launcher& launcher, std::unique_ptr<fabric::Fabric> fabric) {
    const int timeout = job.settings.peer_timeout;
    job.routes->network =
        std::make_unique<Network>(*job.transport, launcher, std::move(fabric),
                                  timeout != 0 ? heartbeat_for(*job.layout, timeout) : nullptr);
    job.network()->put_address();
    // Not earlier, where the thread's stack would use up the memory that the fabric needs to start.
    if (timeout != 0) {
        job.watchdog = std::make_unique<Watchdog>(*job.network(), timeout);
    }
}

} // namespace

void start_network(Job& job, Launcher& launcher, bool loopback_only) {
    job.fabric = fabric::choose(job.settings, std::getenv("UCX_NET_DEVICES"), loopback_only);
    const auto start = job.fabric.network == NetworkChoice::ucx ? fabric::start_ucx : fabric::start_sockets;
    use_fabric(job, launcher, start(options_for(job, launcher, loopback_only)));
}

void move_to_rdma(Job& job, Launcher& launcher, std::span<const PeInfo> all) {
    if (!job.fabric.may_move) {
        return;
    }
    if (const auto lacking = std::ranges::find(all, false, &PeInfo::may_use_rdma); lacking != all.end()) {
        job.fabric.reason = fmt::format("PE {} has no RDMA device that it may use", lacking - all.begin());
        return;
    }
    std::unique_ptr<fabric::Fabric> ucx;
    try {
        ucx = fabric::start_ucx(options_for(job, launcher, false));
    } catch (const Error& error) {
        job.settings.debug ? report(error.what()) : void();
    }
    const std::vector<int> has_rdma =
        gather_from_all(launcher, *job.routes, ucx && !ucx->capabilities.nics.empty() ? 1 : 0);
    if (const auto lacking = std::ranges::find(has_rdma, 0); lacking != has_rdma.end()) {
        job.fabric.reason =
            fmt::format("UCX cannot use the RDMA device of PE {}", lacking - has_rdma.begin());
        return;
    }
    job.fabric = {NetworkChoice::ucx, "every PE has an RDMA port"};
    job.watchdog.reset();
    const std::unique_ptr<Network> sockets = std::move(job.routes->network);
    Worker& worker = sockets->service().worker;
    worker.fabric().expects_hang_ups = true;
    for (const Link& link : worker.links()) {
        if (std::atomic<PeerKind>& peer = job.transport->peer(link.pe()); peer == PeerKind::remote) {
            peer = PeerKind::unconnected; // its next link may do RDMA
        }
    }
    use_fabric(job, launcher, std::move(ucx));
    Backoff backoff(true);
    launcher.fence([&] { worker.poll() ? backoff.restart() : backoff.pause(); });
}

} // namespace isoshmem
