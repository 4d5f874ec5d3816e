#include "runtime/pe_info.hpp"

#include "fabric/choice.hpp"
#include "heap/executable.hpp"
#include "runtime/local_area.hpp"

#include <unistd.h>

namespace isoshmem {
namespace {

// PEs that differed in these would lay out memory, route operations or synchronise differently.
constexpr std::array shared_setting_names = {"SHMEM_SYMMETRIC_SIZE",
                                             "SHMEM_LOCAL_SIZE",
                                             "SHMEM_TRANSPORT",
                                             "SHMEM_ATOMICS",
                                             "SHMEM_VIRTUAL_NODES",
                                             "SHMEM_CHECK",
                                             "SHMEM_PROFILE",
                                             "SHMEM_TRACE",
                                             "SHMEM_TRACE_EVENTS",
                                             "SHMEM_DEVICE_SIZE",
                                             "SHMEM_RACES",
                                             "SHMEM_RACES_SIZE",
                                             "SHMEM_COLLECTIVE_ALGORITHM",
                                             "SHMEM_NETWORK, or whether UCX_NET_DEVICES names an RDMA port,"};

using SharedSettings = std::array<std::uint64_t, shared_setting_names.size()>;

SharedSettings shared_settings(const Settings& settings, NetworkChoice network) {
    return {settings.symmetric_size.value_or(SIZE_MAX),
            settings.local_size.value_or(SIZE_MAX),
            static_cast<std::uint64_t>(settings.transport),
            static_cast<std::uint64_t>(settings.atomics),
            static_cast<std::uint64_t>(settings.virtual_nodes),
            std::uint64_t{settings.check},
            mix_hash(0, settings.profile),
            std::uint64_t{settings.trace},
            static_cast<std::uint64_t>(settings.trace_events),
            settings.device_size.value_or(SIZE_MAX),
            std::uint64_t{settings.races},
            settings.races_size.value_or(SIZE_MAX),
            static_cast<std::uint64_t>(settings.collective_algorithm),
            static_cast<std::uint64_t>(network)};
}

/// What PE 0 tells the others through the launcher.
struct JobInfo {
    std::uint64_t id;
    fabric::Secret secret;
    SharedSettings settings;
};

} // namespace

PeInfos exchange_pe_info(Launcher& launcher, Routes& routes, bool multithreaded,
                         const std::function<void(bool loopback_only)>& start_network) {
    Transport& transport = routes.transport;
    const Settings& settings = transport.settings;
    const int virtual_node = virtual_node_of(launcher.my_pe(), launcher.n_pes(), settings.virtual_nodes);
    const fabric::Wish wish = fabric::wish_of(settings, std::getenv("UCX_NET_DEVICES"));
    const PeInfo mine{
        .machine = machine_key(),
        .loopback = loopback_key(),
        .node = mix_hash(sharing_key(), static_cast<std::uint64_t>(virtual_node)),
        .executable = this_executable().identity,
        .files = transport.memory.files(),
        .cpus = cpus_of(0),
        .multithreaded = multithreaded,
        .allocates_locally = local_allocator() != nullptr,
        .nics = wish.network == NetworkChoice::automatic && wish.allows_nics ? find_nic_kinds() : NicKinds(),
    };
    const SharedSettings my_settings = shared_settings(settings, wish.network);
    JobInfo job{0, {}, my_settings};
    if (getentropy(&job, offsetof(JobInfo, settings)) != 0) {
        fail_with_errno("cannot get random numbers");
    }
    const std::span job_bytes = std::as_writable_bytes(std::span(&job, 1));
    const Launcher::Round job_round = launcher.put(job_bytes.first(launcher.my_pe() == 0 ? sizeof job : 0));
    const bool spans_hosts = launcher.pes_on_host().value_or(launcher.n_pes()) < launcher.n_pes();
    std::optional<Launcher::Round> info_round;
    if (spans_hosts || (settings.virtual_nodes > 1 && launcher.n_pes() > 1)) {
        start_network(!spans_hosts);
    } else {
        info_round = launcher.put(std::as_bytes(std::span(&mine, 1)));
    }
    launcher.fence();

    // First, since the settings decide how the PEs go on.
    if (launcher.my_pe() != 0) {
        launcher.look_up(job_round, 0, job_bytes);
    }
    transport.job_id = job.id;
    transport.secret = job.secret;
    if (const auto* const other = std::ranges::mismatch(my_settings, job.settings).in1;
        other != my_settings.end()) {
        abort_job(
            fmt::format("{} differs between PE 0 and PE {}. Give every PE the same value, with oshrun -x.",
                        shared_setting_names.at(std::size_t(other - my_settings.begin())), launcher.my_pe()));
    }
    if (!info_round) {
        return gather_from_all(launcher, routes, mine);
    }
    PeInfos all(static_cast<std::size_t>(launcher.n_pes()), mine);
    launcher.allgather(std::as_writable_bytes(std::span(all)), sizeof mine, info_round);
    return all;
}

} // namespace isoshmem
