// The race detector of one PE: turns its calls, loads and stores into accesses and order. Thread-safe; the
// PE's threads are one timeline.
//
// What a PE gives to others is recorded before it can be seen, and what it learns after it has seen it.
#pragma once

#include "base/handles.hpp"
#include "diagnostics/operation.hpp"
#include "diagnostics/races/accesses.hpp"
#include "diagnostics/races/hooks.hpp"

#include <map>
#include <set>

namespace isoshmem::races {

/// The status of a PE that would have ended with 0, in a job that has a race.
constexpr int race_status = 66;

/// Whether any PE has reported a race, since this process's first init.
bool has_found_race();

class Detector {
public:
    /// Collective.
    Detector(Group& world, const AllocationLog& blocks, const MemoryNames& names,
             std::optional<std::size_t> shadow_size);
    Detector(const Detector&) = delete;
    Detector& operator=(const Detector&) = delete;
    ~Detector();

    /// For a forked child, which is no PE.
    static void forget();

    /// Prints the number of races, and what may have hidden others. With `all_pes`, every PE calls it.
    void conclude(bool all_pes);

    /// A context's operations.
    struct Source {
        Stream stream;
        bool in_shared_domain;
    };

    Source& add_context(const Group& team);
    void remove_context(const Source& source);

    /// `team` has been split from `parent`, or without one is SHMEM_TEAM_SHARED.
    void add_team(const Group& team, const Group* parent);
    void remove_team(const Group& team);

    void before_operation(Source& source, const Operation& operation);
    void before_fence(Source& source);
    void before_completion(const Source& source, std::optional<int> only_pe);
    void before_completion_of_all();
    void before_local_completion(Source& source);
    void before_collective(const Group& group, const CollectiveCall& call, bool is_blocking);

    /// What the thread's call has started ends with this request instead.
    void after_start(Handle request);
    void after_end(Handle request);

    /// What the thread's call has started is over.
    void leave_call();

    /// A wait or test has read these variables of this PE's.
    void after_reading(const void* variables, std::size_t size);

    void after_locking(Location lock);
    void before_unlocking(Location lock);

    void note_pointer(const std::byte* pointer, Place place);
    void note_window(std::span<const std::byte> bytes);
    void note_closed_window();
    void note_freed(Location block, std::size_t size);
    void intend(Location at, std::size_t size);

private:
    friend bool has_found_race();
    class Turn;

    struct Collective {
        std::uint64_t id;
        std::vector<int> awaited;
        CollectiveCall call;
        int members;
        std::uint16_t site;
    };

    struct Reading {
        Place place;
        std::size_t size;
    };

    /// What happens when a call returns, or a request ends.
    struct Unfinished {
        std::vector<EventId> completed;
        std::optional<Collective> collective;
        std::optional<Reading> reading;
        EventId atomic = 0;
    };

    /// A hook runs before its load, so the flag is read at the thread's next step, and at other threads'.
    struct Poll {
        pid_t thread;
        Reading reading;
    };

    static void notify(const volatile void* address, std::size_t size, ProgramAccess access, const void* site,
                       std::uint64_t callers) noexcept;
    void before_access(std::span<const std::byte> bytes, ProgramAccess access, const void* site,
                       std::uint64_t callers);
    void poll(Reading reading);
    void catch_up();
    void settle();
    void finish(const Unfinished& unfinished);
    Record record(unsigned kind, std::uint16_t site, EventId event = 0) const;
    void add_source(const Group& group, const CollectiveCall& call, Record access);
    void add_dest(const Collective& collective, std::optional<std::size_t> shares, Record access);

    int me_;
    SharedState shared_;
    Order order_;
    AddressMap addresses_;
    Reports reports_;
    Accesses accesses_;
    std::map<std::uint64_t, Source> sources_; ///< by their streams' ids
    std::uint64_t last_stream_ = 0;
    std::set<std::uint64_t> shared_domain_;              ///< the keys of its teams
    std::map<std::uint64_t, std::uint64_t> collectives_; ///< how many each group has had, by its key
    std::map<pid_t, Unfinished> calls_;
    std::map<Handle, Unfinished> requests_;
    std::vector<Poll> polls_;
};

} // namespace isoshmem::races
