#include "runtime/network_start.hpp"

#include "fabric/choice.hpp"
#include "fabric/ofi/start.hpp"
#include "fabric/sockets/start.hpp"
#include "fabric/ucx/start.hpp"
#include "liveness/heartbeats.hpp"

namespace isoshmem {
namespace {

fabric::Options options_for(const Job& job, const Launcher& launcher) {
    return {.settings = job.transport->settings,
            .my_pe = launcher.my_pe(),
            .n_pes = launcher.n_pes(),
            .pes_on_host = launcher.pes_on_host().value_or(1),
            .loopback_only = job.loopback_only,
            .secret = &job.transport->secret,
            .job_id = job.transport->job_id};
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

void move_to(Job& job, Launcher& launcher, std::unique_ptr<fabric::Fabric> fabric) {
    job.watchdog.reset();
    const std::unique_ptr<Network> sockets = std::move(job.routes->network);
    Worker& worker = sockets->service().worker;
    worker.fabric().expects_hang_ups = true;
    for (const Link& link : worker.links()) {
        if (std::atomic<PeerKind>& peer = job.transport->peer(link.pe()); peer == PeerKind::remote) {
            peer = PeerKind::unconnected; // its next link may do RDMA
        }
    }
    use_fabric(job, launcher, std::move(fabric));
    Backoff backoff(true);
    launcher.fence([&] { worker.poll() ? backoff.restart() : backoff.pause(); });
}

struct Attempt {
    std::unique_ptr<fabric::Fabric> fabric{}; ///< null unless it has started, and alike, on every PE
    int failed_pe = 0;                        ///< otherwise the first on which it has not
    std::string cause{};                      ///< which only that PE knows
};

Attempt attempt_everywhere(Job& job, Launcher& launcher, const fabric::Candidate& candidate,
                           std::span<const CpuSet> cpus) {
    fabric::Options options = options_for(job, launcher);
    options.cpus = cpus;
    Attempt attempt;
    try {
        attempt.fabric = candidate.network == NetworkChoice::ucx
                             ? fabric::start_ucx(options)
                             : fabric::start_ofi(options, candidate.provider);
        if (!candidate.is_required && attempt.fabric->capabilities.nics.empty()) {
            fail("UCX has no transport for its RDMA device; see ucx_info -d and UCX_TLS.");
        }
    } catch (const Error& error) {
        attempt = {.cause = error.what()};
    }
    const std::vector<std::uint64_t> kinds = gather_from_all(
        launcher, *job.routes, attempt.fabric ? mix_hash(1, attempt.fabric->capabilities.name) : 0);
    const auto failed =
        std::ranges::find_if(kinds, [&](std::uint64_t kind) { return kind == 0 || kind != kinds.front(); });
    if (failed == kinds.end()) {
        return attempt;
    }
    return {nullptr, static_cast<int>(failed - kinds.begin()),
            attempt.fabric ? fmt::format("this PE has {}, and PE 0 another provider. Set FI_PROVIDER to one "
                                         "that all hosts have.",
                                         attempt.fabric->capabilities.name)
                           : attempt.cause};
}

NicKinds kinds_everywhere(std::span<const PeInfo> all) {
    const auto all_have = [&](bool NicKinds::* kind) {
        return std::ranges::all_of(all, [&](const PeInfo& pe) { return pe.nics.*kind; });
    };
    return {all_have(&NicKinds::slingshot), all_have(&NicKinds::omni_path), all_have(&NicKinds::efa),
            all_have(&NicKinds::verbs)};
}

void notify_of_tcp(std::string_view cause) {
    if (static bool has_notified = false; !std::exchange(has_notified, true)) {
        report(fmt::format("this job uses TCP beside a fast NIC: {} SHMEM_NETWORK=sockets silences this.",
                           cause));
    }
}

} // namespace

void start_sockets(Job& job, Launcher& launcher, bool loopback_only) {
    job.loopback_only = loopback_only;
    use_fabric(job, launcher, fabric::start_sockets(options_for(job, launcher)));
}

void choose_fabric(Job& job, Launcher& launcher, std::span<const PeInfo> all, std::span<const CpuSet> cpus) {
    const fabric::Wish wish = fabric::wish_of(job.settings, std::getenv("UCX_NET_DEVICES"));
    std::optional<Attempt> first;
    for (const fabric::Candidate& candidate :
         fabric::candidates_for(job.settings, wish, job.loopback_only ? NicKinds() : kinds_everywhere(all))) {
        Attempt attempt = attempt_everywhere(job, launcher, candidate, cpus);
        if (attempt.fabric) {
            job.network_description =
                fmt::format("{}, because {}", attempt.fabric->capabilities.name, candidate.reason);
            return move_to(job, launcher, std::move(attempt.fabric));
        }
        if (candidate.is_required) {
            if (attempt.failed_pe == launcher.my_pe()) {
                fail("{}", attempt.cause);
            }
            give_way_to_the_cause();
            fail("PE {} cannot start the network.", attempt.failed_pe);
        }
        if (!first) {
            first = std::move(attempt);
        }
    }

    const auto lacking = std::ranges::find(all, NicKinds(), &PeInfo::nics);
    const std::string reason =
        !wish.reason.empty()   ? wish.reason
        : job.loopback_only    ? "all nodes are on one machine"
        : first                ? fmt::format("PE {} cannot use its fast NIC", first->failed_pe)
        : lacking != all.end() ? fmt::format("PE {} has no fast NIC that it may use", lacking - all.begin())
                               : "the PEs' fast NICs differ in kind";
    job.network_description = "sockets, because " + reason;
    const auto has_nic = std::ranges::find_if(all, [](const PeInfo& pe) { return pe.nics != NicKinds(); });
    if (first ? first->failed_pe == launcher.my_pe()
              : !job.loopback_only && has_nic - all.begin() == launcher.my_pe()) {
        notify_of_tcp(first ? first->cause : reason + '.');
    }
}

} // namespace isoshmem
