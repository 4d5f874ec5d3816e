// The profiler of one init: what it makes of operations and collectives, and how a profile gets written.
#pragma once

#include "collectives/group.hpp"
#include "diagnostics/diagnostics.hpp"
#include "diagnostics/operation.hpp"
#include "diagnostics/profile/directory.hpp"
#include "diagnostics/profile/recorder.hpp"
#include "diagnostics/profile/summary.hpp"

namespace isoshmem {

class Profiler {
public:
    /// Null unless the job is profiled.
    static Profiler* instance() {
        return Diagnostics::instance() != nullptr ? Diagnostics::instance()->profiler() : nullptr;
    }

    /// On PE 0, ends the job if the directory is of no use.
    Profiler(const Settings& settings, const Transport& transport, const AllocationLog& blocks,
             const MemoryNames& names);

    profile::Recorder& recorder() const { return recorder_; }

    void count(Context& context, const Operation& operation);
    void count(const Group& group, const CollectiveCall& call);

    /// Collective on all PEs. Ends the thread's call and the recording, and has PE 0 write all that there is
    /// since the first init. If it cannot, it says so, and the job goes on.
    void finish(Group& everyone);

private:
    void count_memory(const profile::Recorder::Counting& counting, int pe, Location at,
                      profile::Movement movement, std::uint64_t bytes) const;

    const Segments& segments_;
    const AllocationLog& blocks_;
    const MemoryNames& names_;
    const Layout& layout_;
    profile::JobFacts facts_;
    profile::Recorder& recorder_;
    std::optional<profile::Directory> directory_; ///< on PE 0
};

} // namespace isoshmem
