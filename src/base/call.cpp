#include "base/call.hpp"

#include "base/backoff.hpp"

#include <unistd.h>

#include <mutex>
#include <utility>

namespace isoshmem {

constinit thread_local Call current_call;

namespace {

// A list through the threads' own storage, with nothing to destroy at exit.
struct Enlistment {
    Enlistment() {
        const std::scoped_lock guard(lock);
        next = std::exchange(first, this);
    }
    Enlistment(const Enlistment&) = delete;
    Enlistment& operator=(const Enlistment&) = delete;
    ~Enlistment() {
        if (process != getpid()) {
            return; // a forked child, where the lock's holder may not exist
        }
        const std::scoped_lock guard(lock);
        Enlistment** link = &first;
        while (*link != this) {
            link = &(*link)->next;
        }
        *link = next;
    }

    static inline constinit SpinLock lock;
    static inline constinit Enlistment* first = nullptr;

    Call* call = &current_call;
    pid_t process = getpid();
    Enlistment* next;
};

} // namespace

void enlist_thread() {
    thread_local Enlistment enlistment;
}

// The owners write these with plain stores, to keep calls cheap. A stale or mixed pair is harmless: both
// point to things that never go away.
[[gnu::no_sanitize("thread")]] std::vector<Call> calls_in_progress() {
    std::vector<Call> calls;
    const std::scoped_lock guard(Enlistment::lock);
    for (const Enlistment* thread = Enlistment::first; thread != nullptr; thread = thread->next) {
        const volatile Call& shared = *thread->call;
        if (const Call call{shared.routine, shared.site}; call.routine != nullptr && call.site != nullptr) {
            calls.insert(calls.begin(), call);
        }
    }
    return calls;
}

} // namespace isoshmem
