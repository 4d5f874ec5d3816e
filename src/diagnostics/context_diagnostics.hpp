// The diagnostics of one context.
#pragma once

#include "diagnostics/diagnostics.hpp"
#include "diagnostics/races/detector.hpp"

namespace isoshmem {

/// It is the context's observer, and must live as long as that is used.
class ContextDiagnostics final : ContextObserver {
public:
    ContextDiagnostics(Diagnostics& diagnostics, Context& context, const Group& team, bool is_private);

    /// For a context that is destroyed before finalize, after its last quiet.
    void retire();

    /// Null if the job has no diagnostics.
    static ContextDiagnostics* of(const Context& context) {
        return static_cast<ContextDiagnostics*>(context.observer());
    }

    /// Throws an Error if the context is private to another thread.
    void check_thread() const;

    /// Comes before each operation. Returns true if it has taken the operation over.
    bool intercept(const Operation& operation);

private:
    void before_fence() override;
    void before_completion(std::optional<int> only_pe) override;
    void before_local_completion() override;
    void check_bounds(const AllocationLog& blocks, const Operation& operation) const;
    void check(const Operation& operation);

    Diagnostics& diagnostics_;
    Context& context_;
    pid_t owner_ = 0; ///< if it is private
    CallSite creation_;
    PendingSources sources_;
    std::shared_ptr<LateQueue> late_queue_;
    races::Detector::Source* race_source_;
};

} // namespace isoshmem
