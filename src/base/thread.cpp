#include "base/thread.hpp"

#include "base/error.hpp"
#include "base/exiting.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace isoshmem {

void ask_for_short_time_slices() {
    struct { // the kernel's sched_attr, which glibc declares only from 2.41 on
        std::uint32_t size;
        std::uint32_t policy;
        std::uint64_t flags;
        std::int32_t nice;
        std::uint32_t priority;
        std::uint64_t runtime_ns;
        std::array<std::uint64_t, 2> for_deadlines;
    } attributes{};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 &&
        attributes.policy == SCHED_OTHER) {
        attributes.runtime_ns = 100'000;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}

BlockedSignals::BlockedSignals() {
    // Faults stay unblocked, or they would bypass the program's handlers.
    sigset_t blocked{};
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS}) {
        sigdelset(&blocked, fault);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &before_);
}

BlockedSignals::~BlockedSignals() {
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
}

std::thread start_thread(const char* name, std::function<void()> body) {
    const BlockedSignals blocked;
    std::thread thread([body = std::move(body)] {
        exiting::is_exempt = true;
        try {
            body();
        } catch (const std::exception& error) {
            abort_job(error);
        }
    });
    pthread_setname_np(thread.native_handle(), fmt::format("{}{}", thread_name_prefix, name).c_str());
    return thread;
}

PeriodicThread::PeriodicThread(const char* name, std::chrono::milliseconds interval,
                               const std::function<void()>& body)
    : thread_(start_thread(name, [=, stopped = stop_.get_future().share()] {
          while (stopped.wait_for(interval) == std::future_status::timeout) {
              body();
          }
      })) {}

PeriodicThread::~PeriodicThread() { // NOLINT(bugprone-exception-escape): the promise is kept only here
    stop_.set_value();
    thread_.join();
}

} // namespace isoshmem
