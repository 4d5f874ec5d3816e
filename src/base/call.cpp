#include "base/call.hpp"

#include "base/backoff.hpp"

#include <execinfo.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <mutex>

namespace isoshmem {

constinit thread_local Call current_call;

namespace {

constinit SpinLock lock;

// One more than the number of times that stacks have been asked for.
constinit std::atomic<unsigned> last_request = 1;
constinit thread_local unsigned answered_request = 0;

struct RegisteredThread {
    const Call* call;
    unsigned request = 0;
    CallInProgress answer{};
};

// Never destroyed, since threads outlive exit handlers.
std::vector<RegisteredThread>& registered() {
    static auto& threads = *new std::vector<RegisteredThread>;
    return threads;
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
                std::erase_if(registered(),
                              [&](const RegisteredThread& thread) { return thread.call == call; });
            }
        });
        return made;
    }();
    return key;
}

[[gnu::noinline]] void answer_request() {
    const bool is_new = answered_request == 0;
    answered_request = last_request;
    if (is_new && pthread_setspecific(departures(), &current_call) != 0) {
        return;
    }
    std::array<void*, 64> stack{};
    const int depth = answered_request > 1 ? backtrace(stack.data(), stack.size()) : 0;
    const std::scoped_lock guard(lock);
    if (is_new) {
        registered().push_back({&current_call});
    }
    for (RegisteredThread& thread : registered()) {
        if (thread.call == &current_call && depth > 0) {
            thread = {&current_call,
                      answered_request,
                      {current_call, std::vector<const void*>(stack.begin(), stack.begin() + depth)}};
        }
    }
}

} // namespace

pid_t this_thread_id() {
    thread_local const auto id = static_cast<pid_t>(syscall(SYS_gettid));
    return id;
}

void register_thread() {
    if (answered_request != last_request.load(std::memory_order_relaxed)) [[unlikely]] {
        answer_request();
    }
}

void ask_for_stacks() {
    ++last_request;
}

// The owners write their calls with plain stores, to keep calls cheap. A stale or mixed pair is harmless:
// both point to things that never go away.
__attribute__((no_sanitize("thread"))) std::vector<CallInProgress> calls_in_progress() {
    std::vector<CallInProgress> calls;
    const std::scoped_lock guard(lock);
    for (const RegisteredThread& thread : registered()) {
        const volatile Call* const shared = thread.call;
        const CallInProgress seen = thread.request == last_request
                                        ? thread.answer
                                        : CallInProgress{{shared->routine, shared->site}, {}};
        if (const Call& call = seen.call;
            call.routine != nullptr && (call.site != nullptr || std::strcmp(call.routine, "exit") == 0)) {
            calls.push_back(seen);
        }
    }
    return calls;
}

} // namespace isoshmem
