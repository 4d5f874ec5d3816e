// Threads of the library's own.
#pragma once

#include <chrono>
#include <csignal>
#include <functional>
#include <future>
#include <string_view>
#include <thread>

namespace isoshmem {

/// Blocks signals in the calling thread while it lives. A thread that is started meanwhile, also by another
/// library, inherits that, and so takes none of the program's signals.
class BlockedSignals {
public:
    BlockedSignals();
    BlockedSignals(const BlockedSignals&) = delete;
    BlockedSignals& operator=(const BlockedSignals&) = delete;
    ~BlockedSignals();

private:
    sigset_t before_{};
};

/// The thread takes none of the program's signals, and an exception in it ends the job.
std::thread start_thread(const char* name, std::function<void()> body);

/// Such a thread, which calls `body` once an interval until this is destroyed.
class PeriodicThread {
public:
    PeriodicThread(const char* name, std::chrono::milliseconds interval, const std::function<void()>& body);
    ~PeriodicThread();

private:
    std::promise<void> stop_;
    std::thread thread_;
};

/// From Linux 6.12 on, a thread with short slices preempts one with longer ones as soon as it wakes. It gets
/// no more time for that.
void ask_for_short_time_slices();

/// The name of each thread of ours begins with this.
constexpr std::string_view thread_name_prefix = "isoshmem-";

} // namespace isoshmem
