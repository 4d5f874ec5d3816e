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

    void count_memory(const MemoryName& name, Movement movement, std::uint64_t bytes);

    void count_call(const FinishedCall& finished);

    /// Adds all this to `profile`, as one more thread.
    void add_to(PeProfile& profile) const;

private:
    using Key = std::pair<const char*, CallSite>;

    struct Hash {
        std::size_t operator()(const Key& key) const noexcept {
            return reinterpret_cast<std::uintptr_t>(key.first) * 31 + key.second.hash();
        }
    };

    struct Entry {
        Key key;
        Tally tally;
    };

    std::uint32_t index_of(Key key);
    void trace(const FinishedCall& finished, std::uint32_t site);

    int pes_per_cell_;
    EventBudget* budget_;
    std::unordered_map<Key, std::uint32_t, Hash> indices_;
    std::vector<Entry> entries_;
    std::unordered_map<MemoryName, Cell, MemoryName::Hash> memory_;
    Totals totals_{.threads = 1};
    std::vector<Cell> traffic_;
    std::deque<Event> events_; ///< grows without copying, which would show on the timeline
    bool in_burst_ = false;    ///< the last call was short, and is in the last event
};

} // namespace isoshmem::profile
