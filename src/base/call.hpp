// The call of the API that each thread is in.
#pragma once

#include <vector>

namespace isoshmem {

struct Call {
    const char* routine = nullptr; ///< stays after the call has returned
    const void* site = nullptr;    ///< the return address in the program; null outside a call
};

[[gnu::tls_model("initial-exec")]] extern constinit thread_local Call current_call;

/// Lets calls_in_progress see this thread, until it ends.
void register_thread();

/// A glance at the threads that have registered, from any other.
std::vector<Call> calls_in_progress();

} // namespace isoshmem
