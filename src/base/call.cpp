#include "base/call.hpp"

#include "base/backoff.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cstring>
#include <mutex>

namespace isoshmem {

constinit thread_local Call current_call;

namespace {

constinit SpinLock lock;
constinit thread_local bool is_registered = false;

// Never destroyed, since threads outlive exit handlers.
std::vector<Call*>& registered() {
    static std::vector<Call*>& calls = *new std::vector<Call*>;
    return calls;
}

// A key's destructor also runs for a thread that registers from another key's, which a thread_local's would
// not.
pthread_key_t departures() {
    static const pid_t process = getpid();
    static const pthread_key_t key = [] {
        pthread_key_t made{};
        pthread_key_create(&made, [](void* call) {
            if (process == getpid()) { // in a forked child, the lock's holder may not exist
                const std::scoped_lock guard(lock);
                std::erase(registered(), call);
            }
        });
        return made;
    }();
    return key;
}

} // namespace

void register_thread() {
    if (!is_registered && pthread_setspecific(departures(), &current_call) == 0) {
        is_registered = true;
        const std::scoped_lock guard(lock);
        registered().push_back(&current_call);
    }
}

// The owners write these with plain stores, to keep calls cheap. A stale or mixed pair is harmless: both
// point to things that never go away.
__attribute__((no_sanitize("thread"))) std::vector<Call> calls_in_progress() {
    std::vector<Call> calls;
    const std::scoped_lock guard(lock);
    for (const volatile Call* const shared : registered()) {
        const Call call{shared->routine, shared->site};
        if (call.routine != nullptr && (call.site != nullptr || std::strcmp(call.routine, "exit") == 0)) {
            calls.push_back(call);
        }
    }
    return calls;
}

} // namespace isoshmem
