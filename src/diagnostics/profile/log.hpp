// The measurements of one thread, in bounded memory. It reads no clock and takes no lock.
#pragma once

#include "base/call.hpp"
#include "diagnostics/profile/data.hpp"
#include "diagnostics/profile/memory_name.hpp"
#include "job/pe_range.hpp"
#include "routes/select_route.hpp"

#include <atomic>
#include <deque>
#include <unordered_map>

namespace isoshmem::profile {

/// The events that a PE's threads may still add to its timeline. It goes below 0 by at most their number.
using EventBudget = std::atomic<std::int64_t>;

struct FinishedCall {
    const char* routine = nullptr;
    CallSite site;
    Nanoseconds start = 0;
    Tally tally;
    std::int32_t target = no_target;
};

class Log {
public:
    /// Calls from one site are one event if each takes less than this, and so do the gaps between them.
    static constexpr Nanoseconds burst_limit = 2000;

    /// `budget` is null if there is no timeline.
    Log(int n_pes, EventBudget* budget);

    void count_operation(Movement movement, std::uint64_t bytes, int pe, Route route);

    /// `share` is what goes to each member, or 0 if the collective has no such thing.
    void count_collective(std::uint64_t bytes, const PeRange& members, std::uint64_t share);

    /// Where the operations on that memory are counted, for as long as this lives.
    Cell& volumes_of(const MemoryName& name);

    /// The calls of one routine from one site. It too lasts as long as this.
    struct Entry {
        const char* routine;
        CallSite site;
        std::uint32_t index;
        Tally tally{};
        std::vector<std::uint64_t> targets{};
        double usual_work =
            0; ///< a moving average of the time of the calls that were timed, without their waits
    };

    Entry& entry_for(const char* routine, const CallSite& site);

    void count_call(const FinishedCall& finished) {
        count_call(finished, entry_for(finished.routine, finished.site));
    }
    void count_call(const FinishedCall& finished, Entry& entry);
    void count_own_work(Nanoseconds time) { totals_.profiler += time; }

    /// Adds all this to `profile`, as one more thread.
    void add_to(PeProfile& profile) const;

private:
    using Key = std::pair<const char*, CallSite>;

    struct Hash {
        std::size_t operator()(const Key& key) const noexcept {
            return reinterpret_cast<std::uintptr_t>(key.first) * 31 + key.second.hash();
        }
    };

    std::size_t column_of(int pe) const {
        return static_cast<std::size_t>(pes_per_cell_ == 1 ? pe : pe / pes_per_cell_);
    }
    void trace(const FinishedCall& finished, std::uint32_t site);

    int pes_per_cell_;
    EventBudget* budget_;
    std::unordered_map<Key, std::uint32_t, Hash> indices_;
    std::deque<Entry> entries_;
    std::unordered_map<MemoryName, Cell, MemoryName::Hash> memory_;
    Totals totals_{.threads = 1};
    std::vector<Cell> traffic_;
    std::deque<Event> events_; ///< grows without copying, which would show on the timeline
    bool in_burst_ = false;    ///< the last call was short, and is in the last event
};

} // namespace isoshmem::profile
