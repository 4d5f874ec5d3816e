#include "base/exiting.hpp"

#include "base/thread.hpp"

#include <sys/syscall.h>
#include <unistd.h>

namespace isoshmem::exiting {

using namespace std::chrono_literals;

void stop_this_thread() {
    const BlockedSignals blocked;
    for (;; std::this_thread::sleep_for(1ms)) {
        // Without the first thread, the process would lose its entries in /proc.
        if (stage == Stage::done && syscall(SYS_gettid) != getpid()) {
            syscall(SYS_exit, 0);
        }
    }
}

void stop_if_soon_excluded() {
    const auto deadline = std::chrono::steady_clock::now() + 2s;
    while (stage == Stage::begun && !is_exempt && std::chrono::steady_clock::now() < deadline) {
        std::this_thread::sleep_for(1ms);
    }
    stop_if_excluded();
}

} // namespace isoshmem::exiting
