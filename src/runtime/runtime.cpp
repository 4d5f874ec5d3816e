#include "runtime/runtime.hpp"

#include "runtime/inline_table.hpp"

namespace isoshmem {
namespace {

ContextTerms context_terms_of(const Job& job, Waiting& waiting) {
    return {job.segments(),
            *job.layout,
            waiting,
            job.memory->cross_memory(),
            *job.packets,
            *job.gpu,
            job.registry(),
            inline_table::note_mail,
            ProtocolPolicy(job.settings),
            job.atomics.by_nic,
            job.settings.am_batch_size};
}

Warmer warmer_for(const Job& job) {
    const bool touches = job.settings.touch_pages;
    const Registry* const prefetcher = job.settings.prefetch ? job.registry() : nullptr;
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

PeStatus& own_status(const Job& job) {
    return reinterpret_cast<ControlSegment*>(job.segments().local(Segment::control).data())->status;
}

} // namespace

Runtime::Runtime(bool multithreaded)
    : job_(join_job(multithreaded)), waiting_(job_.wait_terms, job_.network.get(), own_status(job_)),
      context_terms_(context_terms_of(job_, waiting_)),
      default_context_(
          contexts_
              .insert_predefined(std::make_unique<ContextEntry>(
                  context_terms_, all_pes(), job_.network ? &job_.network->service() : nullptr, world_handle))
              .context),
      boards_(job_.segments(), waiting_),
      world_(teams_.insert_predefined(make_team(all_pes(), mix_hash(0, "world")))),
      last_meeting_(make_team(all_pes(), mix_hash(0, "finalize"))),
      active_sets_({default_context_, boards_}, job_.id, job_.some_pe_has_threads),
      heap_(job_.segments().local(Segment::heap), job_.heap_size,
            HeapPages{*job_.memory, job_.pages_are_fixed(), job_.huge_page_budget, warmer_for(job_)},
            world_.group()),
      local_area_({job_.segments().local(Segment::local), job_.pages_are_fixed(), warmer_for(job_)}),
      buffers_(job_, waiting_), windows_(job_, waiting_, buffers_),
      device_heap_(job_, windows_, world_.group()) {
    const std::span<const int> mates = job_.layout->node_mates();
    teams_.insert_predefined(
        make_team(PeRange(mates), mix_hash(static_cast<std::uint64_t>(mates.front()), "shared")));
    if (Diagnostics::are_wanted(job_.settings)) {
        Diagnostics& diagnostics = diagnostics_.emplace(job_.settings, default_context_, job_.network.get(),
                                                        job_.wait_terms.foreign_threads);
        entry_of(default_context_handle).watch =
            std::make_unique<ContextWatch>(diagnostics, default_context_, false);
    }
}

std::unique_ptr<Team> Runtime::make_team(PeRange members, std::uint64_t name) {
    const std::uint64_t key = mix_hash(job_.id, name) | 1;
    return std::make_unique<Team>(GroupTerms{default_context_, boards_}, members, key, boards_.claim(key));
}

void Runtime::quiet_all() {
    for (const Handle handle : contexts_.select([](const ContextEntry&) { return true; })) {
        context(handle).quiet();
    }
}

Runtime::ContextEntry& Runtime::entry_of(Handle handle) {
    ContextEntry* const entry = contexts_.find(handle);
    if (handle == 0) {
        fail("ctx is SHMEM_CTX_INVALID. Check the result of the call that was to create it.");
    }
    if (entry == nullptr) {
        fail("ctx {:#x} has been destroyed, or is not a context. Do not use one after destroying it or its "
             "team.",
             handle);
    }
    return *entry;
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
    Channel* channel = nullptr;
    try {
        channel = job_.network ? &job_.network->channels().take() : nullptr;
    } catch (const Error& error) {
        if (job_.settings.debug) {
            report(error.what());
        }
        contexts_.unreserve(1);
        return 0;
    }
    auto entry = std::make_unique<ContextEntry>(context_terms_, pes, channel, team_handle);
    if (diagnostics_) {
        entry->watch = std::make_unique<ContextWatch>(*diagnostics_, entry->context, is_private);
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
    if (Channel* const channel = dying.channel()) {
        job_.network->channels().give_back(*channel);
    }
    inline_table::remove_context(handle);
    contexts_.remove(handle);
}

std::optional<std::vector<Handle>> Runtime::split(Team& parent, std::span<const Progression> my_teams,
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
    for (const Handle leftover :
         contexts_.select([&](const ContextEntry& entry) { return entry.team == handle; })) {
        destroy_context(leftover);
    }
    if (diagnostics_) {
        diagnostics_->before_collective(dying.group(), {});
    }
    dying.group().leave();
    teams_.remove(handle);
}

} // namespace isoshmem
