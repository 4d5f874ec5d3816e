// Threads of the library's own.
#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <string_view>
#include <thread>

namespace isoshmem {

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

/// How many of those are running.
int own_thread_count();

/// The name of each begins with this.
constexpr std::string_view thread_name_prefix = "isoshmem-";

} // namespace isoshmem
