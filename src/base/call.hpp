// The call of the API that each thread is in.
#pragma once

#include <sys/types.h>

#include <vector>

namespace isoshmem {

struct Call {
    const char* routine = nullptr; ///< stays after the call has returned
    const void* site = nullptr;    ///< the return address in the program; null outside a call
};

[[gnu::tls_model("initial-exec")]] extern constinit thread_local Call current_call;

/// Unlike a pthread_t, this is not handed to the next thread that starts.
pid_t this_thread_id();

/// Lets calls_in_progress see this thread, until it ends. A thread calls it again and again while it waits or
/// polls, and answers ask_for_stacks there.
void register_thread();

void ask_for_stacks();

struct CallInProgress {
    Call call;
    std::vector<const void*> stack; ///< empty unless the thread has answered the last ask_for_stacks
};

/// A glance at the threads that have registered, from any other.
std::vector<CallInProgress> calls_in_progress();

} // namespace isoshmem
