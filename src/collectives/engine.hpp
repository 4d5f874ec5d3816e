// Runs the non-blocking collectives. Any thread that waits in the library advances them, and so does the
// agent. Those of one group run one after the other, in the order in which they were started.
#pragma once

#include "base/handles.hpp"
#include "collectives/group.hpp"

namespace isoshmem {

struct Request {
    Task task;
    Group* group = nullptr; ///< null for one that needs no other PE's program
    Call call;
    Request* next = nullptr; ///< of the same group
    std::atomic<bool> is_finished = false;
};

/// Thread-safe. A function that takes a handle throws an Error if that is not an outstanding request's.
class Engine final : public Source {
public:
    static constexpr std::size_t max_requests = 65535;

    explicit Engine(Progress& progress) : progress_(progress) {}

    /// A short task takes its first steps here. A long one is left to the agent, so that the caller returns
    /// at once.
    Handle start(Group* group, Task task, bool is_long);

    // Each ends the request if it has finished. test returns whether it has.
    bool test(Handle handle);
    void wait(Handle handle);

    /// Throws an Error if some request has not been ended.
    void require_none_outstanding();

    bool poll() override;
    bool serve(Clock::time_point now, bool is_readable) override;
    Clock::time_point deadline() const override { return deadline_; }

private:
    using Requests = HandleTable<Request, max_requests + 1>;

    Request& find(Handle handle) const;
    void take_arrivals();
    Request* finish(Request& request);
    bool is_pending() const { return finished_.load() != started_.load(); }

    Progress& progress_;
    std::once_flag first_use_;
    std::unique_ptr<Requests> table_;
    std::atomic<Requests*> requests_ = nullptr; ///< the same, for any thread

    SpinLock arrivals_lock_;
    std::vector<Request*> arrivals_;
    std::atomic<bool> has_arrivals_ = false;

    std::atomic<std::uint64_t> started_ = 0;
    std::atomic<std::uint64_t> finished_ = 0;
    std::atomic<bool> is_taking_step_ = false;
    std::atomic<Clock::time_point> deadline_ = never;
    std::uint64_t started_at_last_serve_ = 0;
    Clock::time_point last_activity_;

    SpinLock advancing_;           ///< only ever tried
    std::vector<Request*> active_; ///< the first of each group
};

} // namespace isoshmem
