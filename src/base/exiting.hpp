// One thread calls exit while the program's other threads may be anywhere in the library. Once all PEs are
// leaving, each of those is stopped where it next calls, waits, locks a worker or meets an error.
#pragma once

#include <atomic>

namespace isoshmem::exiting {

enum class Stage {
    not_begun,
    begun,     ///< other PEs may still need the other threads
    excluding, ///< only the exiting thread and the library's own go on
    done,      ///< nothing of the library's refers to the other threads' stacks any more
};

inline constinit std::atomic<Stage> stage = Stage::not_begun;

/// Set by the exiting thread, and by each of the library's own.
inline constinit thread_local bool is_exempt = false;

// Relaxed, since a thread for which it matters has just taken a lock that the exiting thread held.
inline bool excludes_this_thread() {
    return stage.load(std::memory_order_relaxed) >= Stage::excluding && !is_exempt;
}

/// Ends the thread without unwinding, as exit is about to, so that an exit handler can still join it.
[[noreturn]] void stop_this_thread();

inline void stop_if_excluded() {
    if (excludes_this_thread()) [[unlikely]] {
        stop_this_thread();
    }
}

/// For a thread that has met an error. A PE that is a step further in its exit may be the cause, so if this
/// one has begun to exit, it gets a moment to take that step too.
void stop_if_soon_excluded();

} // namespace isoshmem::exiting
