// Counted init and finalize, and where the process stands between them.
#pragma once

#include "runtime/runtime.hpp"

namespace isoshmem {

enum class Phase { before_init, running, finalized, exiting, global_exit, forked };

struct Identity {
    int my_pe;
    int n_pes;
};

/// What outlives a Runtime. It has no destructor, so it can be used until the process is gone.
struct Process {
    std::atomic<Runtime*> runtime = nullptr;         ///< while calls are accepted
    std::atomic<Context*> default_context = nullptr; ///< that runtime's, which saves each operation a load
    std::atomic<Phase> phase = Phase::before_init;
    std::atomic<int> thread_level = 0;
    Identity identity{};

    std::mutex mutex; ///< for init and finalize
    int depth = 0;
    bool began_with_start_pes = false;

    /// An exit without finalize leaves the runtime in place. This keeps leak checkers from taking it for
    /// lost.
    const Runtime* volatile latest_runtime = nullptr;
};

inline constinit Process process;

/// Throws an Error that says why there is no runtime.
[[noreturn]] void reject_call();

// The acquire pairs with the release in initialize.
inline bool is_initialized() {
    return process.runtime.load(std::memory_order_acquire) != nullptr;
}

/// Throws an Error outside init and finalize.
inline Runtime& runtime() {
    Runtime* const current = process.runtime.load(std::memory_order_acquire); // as above
    if (current == nullptr) [[unlikely]] {
        reject_call();
    }
    return *current;
}

inline Context& default_context() {
    Context* const context = process.default_context.load(std::memory_order_acquire); // as above
    if (context == nullptr) [[unlikely]] {
        reject_call();
    }
    return *context;
}

/// Returns the thread level in force. A `bootstrap` takes the launcher's place until finalize.
int initialize(int requested_level, std::unique_ptr<Bootstrap> bootstrap = nullptr);
void start_pes_once();
void finalize();
void stop_accepting_calls(Phase next);

/// The number of GPUs. If there are any, device pointers are recognised from now on, for good.
int start_using_gpus();

inline int thread_level() {
    runtime();
    return process.thread_level;
}

/// Whether the process is past the point at which exit released everything.
inline bool is_exiting() {
    return process.phase == Phase::exiting || process.phase == Phase::global_exit;
}

/// The same, or after finalize, or in a forked child: whatever the program had is gone, and freeing it is
/// harmless.
inline bool has_ended() {
    return is_exiting() || process.phase == Phase::forked || process.phase == Phase::finalized;
}

/// Known from the first init on: programs ask after finalize too.
inline Identity identity() {
    if (process.phase == Phase::before_init) {
        reject_call();
    }
    return process.identity;
}

} // namespace isoshmem
