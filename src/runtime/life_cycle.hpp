// Counted init and finalize, and what happens at exit and fork.
#pragma once

#include "runtime/runtime.hpp"

namespace isoshmem {

namespace detail {

extern constinit std::atomic<Runtime*> current_runtime;
extern constinit std::atomic<bool> examines_operations;

[[noreturn]] void reject_call();

} // namespace detail

// The acquire pairs with the release in initialize.
inline bool is_initialized() {
    return detail::current_runtime.load(std::memory_order_acquire) != nullptr;
}

/// Throws an Error outside init and finalize.
inline Runtime& runtime() {
    Runtime* const current = detail::current_runtime.load(std::memory_order_acquire); // as above
    if (current == nullptr) [[unlikely]] {
        detail::reject_call();
    }
    return *current;
}

/// Whether operations need a closer look: the job has diagnostics, or a buffer may be on a GPU. A thread that
/// has a device pointer has synchronised with the one that set this.
inline bool examines_operations() {
    return detail::examines_operations.load(std::memory_order_relaxed);
}

/// The number of GPUs. If there are any, device pointers are recognised from now on, for good.
int start_using_gpus();

/// Returns the thread level in force.
int initialize(int requested_level);
void start_pes_once();
void finalize();
[[noreturn]] void global_exit(int status);

int thread_level();

/// Whether the process is past the point at which exit released everything. Freeing is then harmless.
bool is_exiting();

/// The same, or after finalize, or in a forked child: whatever the program had is gone.
bool has_ended();

struct Identity {
    int my_pe;
    int n_pes;
};

/// Known from the first init on: programs ask after finalize too.
Identity identity();

} // namespace isoshmem
