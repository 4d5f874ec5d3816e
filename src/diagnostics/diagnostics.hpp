// Where the API reports to whichever diagnostics the job has. A job with none has no such object, and while
// there is one nothing is inlined.
#pragma once

#include "diagnostics/check/agreement.hpp"
#include "diagnostics/check/pending_sources.hpp"
#include "diagnostics/late/late_delivery.hpp"
#include "diagnostics/memory_names.hpp"
#include "liveness/stall_detector.hpp"

namespace isoshmem {

class Profiler;

namespace races {
class Detector;
}

/// What a call waits for, or tests.
struct Expectation {
    const char* name; ///< of the argument
    const void* address;
    std::size_t size;

    /// Given a name for the address, says something like "waiting for flag == 1 (it is 0)".
    std::function<std::string(const std::string&)> describe;
};

class Diagnostics final : WaitObserver {
public:
    static bool are_wanted(const Settings& settings) {
        return settings.check || settings.races || settings.late_delivery || !settings.profile.empty();
    }

    /// Null if there are none.
    static Diagnostics* instance() { return instance_; }

    /// For a forked child: it is the parent's.
    static void forget() { instance_ = nullptr; }

    /// Collective.
    Diagnostics(Group& world, StallDetector& stalls);
    Diagnostics(const Diagnostics&) = delete;
    Diagnostics& operator=(const Diagnostics&) = delete;
    ~Diagnostics();

    /// Null unless the job is profiled.
    Profiler* profiler() const { return profiler_.get(); }

    /// Null unless the job looks for races.
    races::Detector* races() const { return races_.get(); }

    MemoryNames& names() { return names_; }

    // Around each call of the API.
    void enter_call();
    void leave_call();

    /// Collective under the checker. Comes before the collective itself.
    void before_collective(Group& group, const CollectiveCall& call);

    /// The same for a non-blocking one, which must run the result first.
    Task checks_for(Group& group, const CollectiveCall& call);

    /// `expectation` lasts as long as the call waits. A test has one that cannot describe itself.
    void before_wait(const Expectation& expectation);

    /// After an allocation, a free, or both. Either block may be null.
    void after_allocation(const void* old_block, const void* new_block, std::size_t size);

    /// For a call that only looks whether something has happened.
    void note_poll();

    void after_locking(Location lock);

    void note_pointer(const std::byte* pointer, int pe, Location at);

    /// For routines that complete the operations of all contexts.
    void deliver_all();

    /// For an exit that completes nothing.
    void stop_threads();

private:
    friend class ContextDiagnostics;

    void wait_began(Awaited awaited) override;
    void wait_ended() override;
    Task prepare_collective(Group& group, const CollectiveCall& call, bool is_blocking);
    std::optional<std::string> describe_wait() const;

    static inline constinit Diagnostics* instance_ = nullptr;

    Progress& progress_;
    const Segments& segments_;
    StallDetector& stalls_;
    int my_pe_;
    bool checks_;
    AllocationLog blocks_;
    MemoryNames names_;
    PendingSources announced_sources_{PendingSources::Verdict::warning}; ///< of all contexts
    std::unique_ptr<races::Detector> races_;
    std::optional<LateDelivery> late_;
    std::unique_ptr<Profiler> profiler_;
};

/// Calls `tell` with the race detector, if there is one.
[[gnu::always_inline]] inline void if_detecting_races(const auto& tell) {
    if (const Diagnostics* const diagnostics = Diagnostics::instance();
        diagnostics != nullptr && diagnostics->races() != nullptr) [[unlikely]] {
        tell(*diagnostics->races());
    }
}

} // namespace isoshmem
