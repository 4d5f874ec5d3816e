#include "runtime/runtime.hpp"

#include "diagnostics/profile/profiler.hpp"
#include "runtime/inline_table.hpp"

namespace isoshmem {
namespace {

Prefaulter prefaulter_for(const Job& job) {
    const bool touches = job.settings.touch_pages;
    const Registry* const prefetcher =
        job.registry() != nullptr && job.registry()->prefetches() ? job.registry() : nullptr;
    if (!touches && prefetcher == nullptr) {
        return {};
    }
    return [=](std::span<std::byte> bytes) {
        if (touches) {
            touch_pages(bytes);
        }
        if (prefetcher != nullptr) {
            prefetcher->prefetch(bytes);
        }
    };
}

LocalArea local_area_of(const Job& job) {
    // A C++ container reads an address from before a finalize to find out that it is stale.
    static std::atomic<std::size_t> most_used = 0;
    SegmentFile& file = job.memory->file_of(Segment::local);
    file.extend_to(most_used);
    const std::span<std::byte> area = job.segments().local(Segment::local);
    return {area, job.pages_are_fixed(),
            [area, &file, prefault = prefaulter_for(job)](std::span<std::byte> block) {
                file.extend_to(offset_in(area, block.data()) + block.size());
                most_used = file.size();
                if (prefault) {
                    prefault(block);
                }
            }};
}

} // namespace

Runtime::Runtime(bool multithreaded)
    : job_(join_job(multithreaded)), segments_(job_.segments()),
      default_context_(contexts_
                           .insert_predefined(std::make_unique<ContextEntry>(
                               *job_.routes, all_pes(), job_.routes->take_table(), world_handle))
                           .context),
      stalls_(default_context_, job_.foreign_threads), sync_slots_(*job_.memory, progress()),
      staging_(*job_.memory, job_.statics_mapped), engine_(progress()),
      world_(teams_.insert_predefined(make_team(all_pes(), mix_hash(0, "world")))),
      last_barrier_(make_team(all_pes(), mix_hash(0, "finalize"))),
      active_sets_({default_context_, sync_slots_, staging_}, job_.transport->job_id,
                   job_.some_pe_has_threads),
      heap_(job_.segments().local(Segment::heap), job_.heap_size,
            HeapPages{*job_.memory, job_.pages_are_fixed(), job_.huge_pages, prefaulter_for(job_)},
            heap_barrier(world_.group(), Signature::Kind::allocation)),
      local_area_(local_area_of(job_)), buffers_(job_), windows_(job_, buffers_),
      device_heap_(job_, windows_, world_.group()) {
    job_.transport->note_incomplete = inline_table::note_incomplete;
    const std::span<const int> peers = job_.layout->local_pes();
    Team& shared = teams_.insert_predefined(
        make_team(PeRange(peers), mix_hash(static_cast<std::uint64_t>(peers.front()), "shared")));
    if (Diagnostics::are_wanted(job_.settings)) {
        Diagnostics& diagnostics = diagnostics_.emplace(world_.group(), stalls_);
        if_detecting_races([&](races::Detector& races) { races.add_team(shared.group(), nullptr); });
        entry_of(default_context_handle).diagnostics =
            std::make_unique<ContextDiagnostics>(diagnostics, default_context_, world_.group(), false);
    }
}

std::unique_ptr<Team> Runtime::make_team(PeRange members, std::uint64_t name) {
    const std::uint64_t key = mix_hash(job_.transport->job_id, name) | 1;
    return std::make_unique<Team>(GroupResources{default_context_, sync_slots_, staging_}, std::move(members),
                                  key, sync_slots_.claim(key));
}

void Runtime::await_departure(Departure departure) {
    engine_.require_none_outstanding();
    contexts_.for_each([](Handle, ContextEntry& entry) { entry.context.quiet(); });
    device_heap_.close_peers_heaps();
    await_departure_of_all(last_barrier_->group(), departure, stalls_);
}

void Runtime::shut_down() {
    active_sets_.warn_if_nobody_has(last_barrier_->group());
    if (Profiler* const profiler = Profiler::instance()) {
        profiler->finish(last_barrier_->group());
    }
    if_detecting_races([](races::Detector& races) { races.conclude(true); });
    progress().agent().stop();
    if (Network* const network = job_.network()) {
        network->close();
    }
    job_.watchdog.reset();
}

void Runtime::abandon() {
    stalls_.stop();
    if_detecting_races([](races::Detector& races) { races.conclude(false); });
    if (diagnostics_) {
        diagnostics_->stop_threads();
    }
    progress().agent().stop();
    job_.watchdog.reset();
    if (Network* const network = job_.network()) {
        network->abandon();
    }
}

void Runtime::reject_context(Handle handle) {
    if (handle == 0) {
        fail("ctx is SHMEM_CTX_INVALID. Check the result of the call that was to create it.");
    }
    fail("ctx {:#x} has been destroyed, or is not a context. Do not use one after destroying it or its "
         "team.",
         handle);
}

Team& Runtime::team(Handle handle) {
    Team* const team = teams_.find(handle);
    if (handle == 0) {
        fail("team is SHMEM_TEAM_INVALID. Only a team's members may call this; test the handle first.");
    }
    if (team == nullptr) {
        fail("team {:#x} has been destroyed, or is not a team. Do not use one after shmem_team_destroy.",
             handle);
    }
    return *team;
}

Handle Runtime::create_context(Handle team_handle, bool is_private) {
    const PeRange pes = team(team_handle).members();
    if (!contexts_.reserve(1)) {
        return 0;
    }
    RouteTable* table = nullptr;
    try {
        table = &job_.routes->take_table();
    } catch (const Error& error) {
        if (job_.settings.debug) {
            report(error.what());
        }
        contexts_.unreserve(1);
        return 0;
    }
    auto entry = std::make_unique<ContextEntry>(*job_.routes, pes, *table, team_handle);
    if (diagnostics_) {
        entry->diagnostics = std::make_unique<ContextDiagnostics>(*diagnostics_, entry->context,
                                                                  team(team_handle).group(), is_private);
    }
    const Handle handle = contexts_.insert(std::move(entry));
    if (pes.is_world(job_.layout->n_pes())) {
        inline_table::add_context(handle);
    }
    return handle;
}

void Runtime::destroy_context(Handle handle) {
    if (handle == default_context_handle) {
        fail("SHMEM_CTX_DEFAULT cannot be destroyed. Destroy only contexts that the program created.");
    }
    Context& dying = context(handle);
    dying.quiet();
    if (ContextDiagnostics* const diagnostics = ContextDiagnostics::of(dying)) {
        diagnostics->retire();
    }
    job_.routes->give_back(dying.table());
    inline_table::remove_context(handle);
    contexts_.remove(handle);
}

std::optional<std::vector<Handle>> Runtime::split(Team& parent, std::span<const PeRange> my_teams,
                                                  bool able) {
    if (diagnostics_) {
        diagnostics_->before_collective(parent.group(), {});
    }
    const bool reserved = teams_.reserve(my_teams.size());
    auto teams = parent.split(my_teams, able && reserved);
    if (!teams) {
        teams_.unreserve(reserved ? my_teams.size() : 0);
        return std::nullopt;
    }
    std::vector<Handle> handles;
    for (std::unique_ptr<Team>& made : *teams) {
        if_detecting_races([&](races::Detector& races) { races.add_team(made->group(), &parent.group()); });
        handles.push_back(teams_.insert(std::move(made)));
    }
    return handles;
}

void Runtime::destroy_team(Handle handle) {
    if (handle == world_handle || handle == shared_handle) {
        fail("{} cannot be destroyed. Destroy only teams that the program made.",
             handle == world_handle ? "SHMEM_TEAM_WORLD" : "SHMEM_TEAM_SHARED");
    }
    Team& dying = team(handle);
    std::vector<Handle> leftovers;
    contexts_.for_each([&](Handle context_handle, const ContextEntry& entry) {
        if (entry.team == handle) {
            leftovers.push_back(context_handle);
        }
    });
    for (const Handle leftover : leftovers) {
        destroy_context(leftover);
    }
    if (diagnostics_) {
        diagnostics_->before_collective(dying.group(), {.flow = CollectiveCall::Flow::from_none});
    }
    if_detecting_races([&](races::Detector& races) { races.remove_team(dying.group()); });
    dying.group().leave();
    teams_.remove(handle);
}

} // namespace isoshmem
