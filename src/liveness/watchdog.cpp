#include "liveness/watchdog.hpp"

namespace isoshmem {

Watchdog::Watchdog(Network& network, int peer_timeout)
    : network_(network), peer_timeout_(peer_timeout),
      thread_("watch", std::chrono::seconds(1), [this] { check(); }) {}

void Watchdog::check() {
    // A stuck PE answers nobody, so it must name the cause before its peers blame it. Their heartbeats may
    // come a second early, and this check a second late. 3 s leave time for a lost SYN to be sent again.
    const int limit = std::max(peer_timeout_ - 2, 3);
    const auto channels = network_.channels();
    locks_.resize(channels.size());
    for (const auto& channel : channels) {
        if (locks_[channel->worker.number()].sample(channel->worker.current_hold()) < limit) {
            continue;
        }
        if (const std::optional<int> pe = channel->worker.connecting_to()) {
            abort_job(
                fmt::format("PE {} has not answered a request to connect for {} s: its host is down or cut "
                            "off. Check UCX_NET_DEVICES and any firewall, or raise SHMEM_PEER_TIMEOUT.",
                            *pe, limit));
        }
        abort_job(fmt::format(
            "a thread has been stuck in a transfer for {} s. Check the network. If a debugger or a "
            "signal handler holds it, set SHMEM_PEER_TIMEOUT=0.",
            limit));
    }
    if (look_up_.sample(network_.addresses().current_look_up()) >= limit) {
        abort_job(
            fmt::format("the launcher has not given another PE's address for {} s. Check whether it still "
                        "runs, or raise SHMEM_PEER_TIMEOUT.",
                        limit));
    }
    if (closing_.sample(network_.closing_step()) >= peer_timeout_) {
        abort_job(fmt::format(
            "some PE has not closed its connections for {} s: it has died, is stopped or is cut off. "
            "If it is in a debugger, set SHMEM_PEER_TIMEOUT=0.",
            peer_timeout_));
    }
}

} // namespace isoshmem
