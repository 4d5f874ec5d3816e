// A UCP worker and the lock that lets threads share it. The worker is used like a mutex.
//
// Nothing that can block runs under the lock, except the creation of an endpoint, which needs the worker.
#pragma once

#include "base/biased_lock.hpp"
#include "transport/ucx/library.hpp"

#include <list>
#include <mutex>
#include <optional>

namespace isoshmem {

/// Taking the lock without its bias is a call, for which the caller has to save its registers.
enum class Locking { only_biased, any };

class Worker {
public:
    enum class Poll { idle, progressed, locked };

    /// Periodic tasks, which need the lock. They are bits of a set.
    enum Task : unsigned { tick = 1, heartbeat = 2 };

    Worker(ucp_context_h context, std::function<void(unsigned tasks)> run_tasks);

    ucp_worker_h handle() const { return worker_.get(); }
    std::vector<std::byte> address() const;

    bool try_lock() { return lock_.try_lock() && count_hold(); }
    [[gnu::always_inline]] void lock() {
        lock_.lock();
        count_hold();
    }
    [[gnu::always_inline]] void unlock() { lock_.unlock(); }

    /// For the fast path. A stream of operations soon earns its thread the lock's bias. A biased hold is no
    /// new one to the watchdog, since every stream also takes the slow path.
    template <Locking locking>
    [[gnu::always_inline]] bool try_lock_for_operation() {
        return lock_.try_lock_biased() || (locking == Locking::any && try_lock() && (note_operation(), true));
    }
    void note_operation() { lock_.note_use(); }

    /// For the watchdog: a number that changes each time the lock is taken, or nothing while it is free.
    std::optional<std::uint64_t> current_hold() const {
        return lock_.is_held() ? std::optional(holds_.load(std::memory_order_relaxed)) : std::nullopt;
    }

    // These need the lock.
    bool progress() { return ucx().worker_progress(worker_.get()) != 0; }
    bool has_tasks() const { return tasks_.load(std::memory_order_relaxed) != 0; }
    void run_tasks() {
        if (has_tasks()) [[unlikely]] {
            run_tasks_(tasks_.exchange(0, std::memory_order_relaxed));
        }
    }

    /// Leaves a job that may block to a later poll, which runs such jobs in order and without the lock.
    void defer(std::function<void()> job) { deferred_.push_back(std::move(job)); }

    // These never wait for the lock.
    Poll poll();

    /// Runs the tasks now, or leaves them to the lock's holder.
    void request(unsigned tasks);

    /// Makes event_descriptor signal the next event. False if there is work first, or the lock is held.
    bool try_arm();

    /// Only if the context has wake-up events.
    int event_descriptor() const;

    /// For a worker that will never be destroyed: destroys UCX's, and keeps the lock, so that threads which
    /// are still waiting stay out of UCX.
    void retire();

private:
    [[gnu::always_inline]] bool count_hold() {
        holds_.store(holds_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
        return true;
    }

    BiasedLock lock_;
    std::atomic<unsigned> tasks_ = 0;
    std::atomic<std::uint64_t> holds_ = 0;
    std::function<void(unsigned)> run_tasks_;
    std::list<std::function<void()>> deferred_;
    bool is_running_deferred_ = false;
    std::unique_ptr<ucp_worker, UcxDeleter<&Ucx::worker_destroy>> worker_;
};

} // namespace isoshmem
