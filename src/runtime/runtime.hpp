// Owns all that exists between the outermost init and finalize, in the order in which it is set up.
#pragma once

#include "base/handles.hpp"
#include "collectives/engine.hpp"
#include "collectives/teams/active_sets.hpp"
#include "collectives/teams/team.hpp"
#include "diagnostics/context_diagnostics.hpp"
#include "liveness/departure.hpp"
#include "runtime/device_heap.hpp"
#include "runtime/heap_barrier.hpp"
#include "runtime/job.hpp"
#include "runtime/local_area.hpp"
#include "runtime/windows.hpp"

namespace isoshmem {

class Runtime {
public:
    static constexpr Handle world_handle = 1;
    static constexpr Handle shared_handle = 2;
    static constexpr Handle default_context_handle = 1;

    /// Of those that the program makes, on one PE at one time.
    static constexpr std::size_t max_teams = 4096;
    static constexpr std::size_t max_contexts = Network::most_channels - 1;

    /// Collective.
    explicit Runtime(bool multithreaded);

    /// Collective. Completes all traffic, and waits for every PE.
    void await_departure(Departure departure);

    /// Collective, after that. Writes the profile and closes the network.
    void shut_down();

    /// For an exit that completes nothing. The fabric's library is about to be unloaded, so no thread may be
    /// in it.
    void abandon();

    Job& job() { return job_; }
    const Segments& segments() const { return segments_; }
    Progress& progress() const { return job_.transport->progress; }
    SymmetricHeap& heap() { return heap_; }
    Buffers& buffers() { return buffers_; }
    Windows& windows() { return windows_; }
    DeviceHeap& device_heap() { return device_heap_; }
    ActiveSets& active_sets() { return active_sets_; }
    Engine& engine() { return engine_; }
    Context& default_context() { return default_context_; }
    Group& world() { return world_.group(); }

    // These throw an Error that says what is wrong with a handle.
    Context& context(Handle handle) {
        if (handle == default_context_handle) [[likely]] {
            return default_context_;
        }
        return entry_of(handle).context;
    }
    Handle team_of_context(Handle handle) { return entry_of(handle).team; }
    Team& team(Handle handle);

    /// 0 if it cannot be made.
    Handle create_context(Handle team, bool is_private);
    void destroy_context(Handle handle);

    /// Collective on the parent; see Team::split.
    std::optional<std::vector<Handle>> split(Team& parent, std::span<const PeRange> my_teams, bool able);
    void destroy_team(Handle handle);

private:
    struct alignas(cache_line) ContextEntry {
        ContextEntry(Routes& routes, PeRange pes, RouteTable& table, Handle team_handle)
            : context(routes, std::move(pes), table), team(team_handle) {}

        Context context;
        Handle team;
        std::unique_ptr<ContextDiagnostics> diagnostics;
    };

    ContextEntry& entry_of(Handle handle) {
        ContextEntry* const entry = contexts_.find(handle);
        if (entry == nullptr) [[unlikely]] {
            reject_context(handle);
        }
        return *entry;
    }
    [[noreturn]] static void reject_context(Handle handle);
    std::unique_ptr<Team> make_team(PeRange members, std::uint64_t name);
    PeRange all_pes() const { return PeRange(Progression{0, 1, job_.layout->n_pes()}); }

    Job job_;
    const Segments& segments_;
    HandleTable<ContextEntry, max_contexts + 2> contexts_;
    Context& default_context_;
    StallDetector stalls_;
    SyncSlotTable sync_slots_;
    StagingArea staging_;
    Engine engine_;
    HandleTable<Team, max_teams + 3> teams_;
    Team& world_;
    std::unique_ptr<Team>
        last_barrier_; ///< finalize must not be mistaken for a collective that a PE is still in
    ActiveSets active_sets_;
    SymmetricHeap heap_;
    LocalAllocatorScope local_area_;
    Buffers buffers_;
    Windows windows_;
    DeviceHeap device_heap_;
    std::optional<Diagnostics> diagnostics_;
};

} // namespace isoshmem
