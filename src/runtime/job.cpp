#include "runtime/job.hpp"

#include "base/thread.hpp"
#include "collectives/node/sync_slot.hpp"
#include "heap/heap_pages.hpp"
#include "heap/heap_size.hpp"
#include "heap/placement.hpp"
#include "job/memory_checkers.hpp"
#include "liveness/heartbeats.hpp"
#include "routes/shm/cma_sender.hpp"
#include "runtime/network_start.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>

namespace isoshmem {
namespace {

/// What each PE finds out from the PeInfos and tells all others in turn.
struct MemoryLimits {
    std::size_t heap_size;
    std::size_t pinned_heap_size;
    HugePageRule huge_pages;
    std::size_t longest_file;
    bool can_map_peers;
    bool under_valgrind;
    std::array<std::byte, 6> padding{};
};

// Trying one peer each is enough, since every PE of a node is then tried.
MemoryLimits find_memory_limits(const PeInfos& all, const PeInfo& me, const Settings& settings) {
    MemoryBudget budget{usable_memory(), 0, 0, resource_limit(RLIMIT_AS)};
    budget.under_valgrind = runs_under_valgrind();
    budget.longest_file = round_down(resource_limit(RLIMIT_FSIZE).value_or(SIZE_MAX), huge_page_size);
    budget.lockable = lockable_memory();
    const PeInfo* next = nullptr;
    for (const PeInfo& other : all) {
        budget.pes_on_machine += other.machine == me.machine ? 1 : 0;
        if (other.node == me.node) {
            ++budget.pes_on_node;
            next = next == nullptr || (next <= &me && &other > &me) ? &other : next;
        }
    }
    const bool can_map = next == nullptr || next == &me || NodeMemory::can_map(next->files);
    const std::size_t heap_size = default_heap_size(budget);
    budget.pinned = true;
    return {heap_size,
            default_heap_size(budget),
            huge_page_rule(budget, settings.huge_pages),
            budget.longest_file,
            can_map,
            budget.under_valgrind};
}

// Where some PE of a would-be node cannot map another, each of them becomes a node of its own.
Layout lay_out(int my_pe, const PeInfos& all, const std::vector<MemoryLimits>& limits) {
    std::vector<std::uint64_t> broken;
    for (std::size_t pe = 0; pe < all.size(); ++pe) {
        if (!limits[pe].can_map_peers) {
            broken.push_back(all[pe].node);
        }
    }
    std::ranges::sort(broken);
    std::vector<std::uint64_t> keys;
    keys.reserve(all.size());
    for (const PeInfo& pe : all) {
        keys.push_back(std::ranges::binary_search(broken, pe.node) ? mix_hash(pe.node, keys.size())
                                                                   : pe.node);
    }
    return {my_pe, keys};
}

std::size_t agree_on_size(std::optional<std::size_t> setting, const std::vector<MemoryLimits>& limits,
                          bool pinned) {
    if (setting) {
        return round_up(*setting, cache_line);
    }
    const auto size = pinned ? &MemoryLimits::pinned_heap_size : &MemoryLimits::heap_size;
    return std::ranges::min(limits, {}, size).*size;
}

std::optional<int> find_other_executable(const PeInfos& all, const PeInfo& me) {
    const auto other =
        std::ranges::find_if(all, [&](const PeInfo& pe) { return pe.executable != me.executable; });
    return other != all.end() ? std::optional(static_cast<int>(other - all.begin())) : std::nullopt;
}

CpuShare survey_cpus(const PeInfos& all, const PeInfo& me) {
    CpuSet taken;
    CpuSet contested;
    std::size_t rivals = 0;
    for (const PeInfo& pe : all) {
        if (pe.machine == me.machine) {
            taken |= pe.cpus;
            if ((pe.cpus & me.cpus).any()) {
                contested |= pe.cpus;
                ++rivals;
            }
        }
    }
    // The launcher's own CPUs are those that the job was given.
    return {rivals > contested.count(), openmp_binds_threads() ? CpuSet() : cpus_of(getppid()) & ~taken};
}

std::vector<CpuSet> cpus_on_machine_up_to(const PeInfos& all, const PeInfo& me) {
    std::vector<CpuSet> cpus;
    for (const PeInfo& pe : std::span(all.data(), &me + 1)) {
        if (pe.machine == me.machine) {
            cpus.push_back(pe.cpus);
        }
    }
    return cpus;
}

// Pinning commits it all anyway, and small pages would overflow the NIC's cache of translations.
void prepare_for_pinning(const Job& job) {
    std::size_t budget = job.settings.huge_pages.value_or(SIZE_MAX);
    for (const Segment segment : {Segment::heap, Segment::local}) {
        const std::span<std::byte> bytes = job.segments().local(segment);
        job.memory->file_of(segment).extend_fully();
        const std::size_t size = std::min(bytes.size(), budget);
        put_on_huge_pages(bytes.first(size));
        budget -= size;
    }
}

} // namespace

Job join_job(bool multithreaded) {
    Job job;
    job.settings = read_settings(std::getenv);
    const std::set<pid_t> threads_before = thread_ids();
    job.memory = std::make_unique<NodeMemory>(sizeof(ControlSegment), offsetof(ControlSegment, sync_slots));
    if (!job.settings.share_static_data && job.memory->files()[Segment::statics]) {
        fail("SHMEM_SHARE_STATIC_DATA was switched off after the library had been loaded. Set it before the "
             "program starts.");
    }
    Launcher& launcher = Launcher::instance();
    set_reporting_pe(launcher.my_pe());

    // All on one node, until the PEs know better.
    job.layout =
        std::make_unique<Layout>(launcher.my_pe(), std::vector<std::uint64_t>(std::size_t(launcher.n_pes())));
    job.routes = std::make_unique<Routes>(job.settings, *job.layout, *job.memory);
    Routes& routes = *job.routes;
    Transport& transport = *(job.transport = &routes.transport);
    const PeInfos all = exchange_pe_info(launcher, routes, multithreaded, [&](bool loopback_only) {
        start_sockets(job, launcher, loopback_only);
    });
    const PeInfo& me = all[static_cast<std::size_t>(launcher.my_pe())];
    const MemoryLimits mine = find_memory_limits(all, me, job.settings);
    const std::vector<MemoryLimits> limits = gather_from_all(launcher, routes, mine);
    job.huge_pages = mine.huge_pages;
    *job.layout = lay_out(launcher.my_pe(), all, limits);
    job.some_pe_has_threads = std::ranges::any_of(all, &PeInfo::multithreaded);

    const std::vector<CpuSet> cpus = cpus_on_machine_up_to(all, me);
    transport.note_layout(cpus, survey_cpus(all, me));
    transport.policy.longest_torn_word = CmaSender::longest_torn_word();
    if (job.layout->n_nodes() > 1 && job.network() == nullptr) {
        // The launcher has put all PEs on one host, but some cannot map each other.
        start_sockets(job, launcher,
                      std::ranges::all_of(all, [&](const PeInfo& pe) { return pe.loopback == me.loopback; }));
        launcher.fence();
    }
    if (job.network() != nullptr) {
        choose_fabric(job, launcher, all, cpus);
    }
    bool pinned = false;
    if (Network* const network = job.network()) {
        const Registry* const registry = network->registry();
        const std::vector<NicReport> reports = gather_from_all(
            launcher, routes,
            registry != nullptr ? NicReport{network->fabric().atomics_signature(), registry->pins()}
                                : NicReport{});
        job.atomics = choose_atomic_policy(job.settings, reports);
        transport.policy.atomics_by_nic = job.atomics.by_nic;
        transport.policy.tcp_puts_in_place = network->fabric().capabilities.receives_puts_in_place;
        transport.nic_offloads_atomics = job.atomics.offloaded;
        pinned = std::ranges::any_of(reports, &NicReport::pins);
    }

    const std::optional<int> other_executable = find_other_executable(all, me);
    const bool has_local_area = std::ranges::any_of(all, &PeInfo::allocates_locally);
    job.heap_size = agree_on_size(job.settings.symmetric_size, limits, pinned);
    const std::size_t longest_file = std::ranges::min(limits, {}, &MemoryLimits::longest_file).longest_file;
    const std::size_t heap_room = job.settings.check ? Placement::room_with_guards(job.heap_size) : 0;
    job.memory->map_own(*job.layout, std::max(job.heap_size, std::min(heap_room, longest_file)),
                        has_local_area ? agree_on_size(job.settings.local_size, limits, pinned) : 0,
                        other_executable);
    if (std::ranges::any_of(limits, &MemoryLimits::under_valgrind)) {
        // Its leak check reads every mapped page, and is very slow where that gives a bus error.
        for (const Segment segment : {Segment::heap, Segment::local, Segment::control}) {
            job.memory->file_of(segment).extend_fully();
        }
    }
    const Topology topology;
    topology.keep_local(job.segments().local(Segment::heap));
    topology.keep_local(job.segments().local(Segment::local));
    std::vector<NodeMemory::LocalPeer> peers;
    for (const int pe : job.layout->local_pes()) {
        if (const PeInfo& peer = all[static_cast<std::size_t>(pe)]; &peer != &me) {
            peers.push_back({pe, peer.files});
            job.statics_mapped =
                job.statics_mapped &&
                (other_executable || (peer.files[Segment::statics] && me.files[Segment::statics]));
        }
    }
    job.memory->place_local_peers(std::move(peers));
    transport.statics_are_shared = std::ranges::all_of(all, [&](const PeInfo& pe) {
        const int node = job.layout->node_of(static_cast<int>(&pe - all.data()));
        return job.layout->pes_of(node).size() == 1 || pe.files[Segment::statics];
    });

    if (Network* const network = job.network()) {
        if (job.registry() != nullptr && job.registry()->pins()) {
            prepare_for_pinning(job);
        }
        network->open();
        if (job.watchdog) {
            connect_for_heartbeats(*network, *job.layout);
        }
    }
    // PMIx keeps its threads from one init to the next. Never destroyed, since an exit handler may call init.
    static auto& started = *new std::set<pid_t>;
    for (const pid_t thread : thread_ids()) {
        // A thread that the program has started meanwhile takes signals, which ours never do.
        if (started.contains(thread) || (!threads_before.contains(thread) && blocks_signals(thread))) {
            job.foreign_threads.insert(thread);
        }
    }
    started = job.foreign_threads;
    return job;
}

} // namespace isoshmem
