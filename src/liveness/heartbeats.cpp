#include "liveness/heartbeats.hpp"

namespace isoshmem {
namespace {

void check_silence(Link& link, int timeout) {
    const std::uint64_t answers = link.am.acknowledged + link.rma.flushed + link.rma.callbacks;
    const bool is_silent =
        answers == std::exchange(link.answers_at_heartbeat, answers) && link.awaits_answer();
    link.silent_seconds = is_silent ? link.silent_seconds + 1 : 0;
    if (link.silent_seconds >= timeout) {
        abort_job(fmt::format(
            "PE {} has not answered for {} s: it has died, is stopped or is cut off.{} If it is in a "
            "debugger, set SHMEM_PEER_TIMEOUT=0.",
            link.pe(), timeout, answers == 0 ? " Check UCX_NET_DEVICES and any firewall." : ""));
    }
}

int next_pe(const Layout& layout) {
    return (layout.my_pe() + 1) % layout.n_pes();
}

} // namespace

void start_heartbeats(Transport& transport) {
    transport.network->heartbeat = [next = next_pe(transport.layout),
                                    timeout = transport.settings.peer_timeout](Channel& channel) {
        const bool is_service = channel.number() == Channel::service_number;
        for (Link& link : channel.links()) {
            check_silence(link, timeout);
            if (!link.awaits_answer()) {
                link.needs_ping = link.needs_ping || (is_service && link.pe() == next);
                channel.confirm(link, nullptr);
            }
        }
    };
}

void connect_for_heartbeats(Transport& transport) {
    transport.network->channels().service().links().link_to(next_pe(transport.layout));
}

} // namespace isoshmem
