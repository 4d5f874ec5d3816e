#include "liveness/heartbeats.hpp"

namespace isoshmem {
namespace {

void check_silence(Link& link, int timeout) {
    std::uint64_t answers = 0;
    link.for_each_queue([&](const SendQueue& queue) { answers += queue.answers(); });
    const bool is_silent =
        answers == std::exchange(link.answers_at_heartbeat, answers) && link.awaits_answer();
    link.silent_seconds = is_silent ? link.silent_seconds + 1 : 0;
    // As in the watchdog, a PE that cannot connect says so before the heartbeats of others fail.
    const bool is_connecting = is_silent && link.endpoint.is_connecting();
    const int limit = is_connecting ? std::min(timeout, std::max(timeout - 2, 3)) : timeout;
    if (link.silent_seconds >= limit) {
        abort_job(fmt::format(
            "PE {} has not answered{} for {} s: it has died, is stopped or is cut off.{} If it is in a "
            "debugger, set SHMEM_PEER_TIMEOUT=0.",
            link.pe(), is_connecting ? " a request to connect" : "", limit,
            answers == 0 ? " Check UCX_NET_DEVICES and any firewall." : ""));
    }
}

int next_pe(const Layout& layout) {
    return (layout.my_pe() + 1) % layout.n_pes();
}

} // namespace

Network::Heartbeat heartbeat_for(const Layout& layout, int timeout) {
    return [next = next_pe(layout), timeout](Channel& channel) {
        for (Link& link : channel.worker.links()) {
            check_silence(link, timeout);
            if (!link.awaits_answer()) {
                link.needs_ping = link.needs_ping || (channel.worker.is_service() && link.pe() == next);
                channel.confirm(link, false);
            }
        }
    };
}

void connect_for_heartbeats(Network& network, const Layout& layout) {
    network.service().worker.link_to(next_pe(layout));
}

} // namespace isoshmem
