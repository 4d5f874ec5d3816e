#include "base/thread.hpp"

#include "base/error.hpp"

#include <pthread.h>

#include <csignal>

namespace isoshmem {

std::thread start_thread(const char* name, std::function<void()> body) {
    // Faults stay unblocked, or they would bypass the program's handlers.
    sigset_t blocked{};
    sigset_t before{};
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) {
        sigdelset(&blocked, fault);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    std::thread thread([body = std::move(body)] {
        try {
            body();
        } catch (const std::exception& error) {
            abort_job(error.what());
        }
    });
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    pthread_setname_np(thread.native_handle(), name);
    return thread;
}

} // namespace isoshmem
