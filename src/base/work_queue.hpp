// Runs functions in order on a thread of its own, which starts with the first.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <thread>

namespace isoshmem {

/// Thread-safe. An exception in a function ends the job, as in any thread of the library's.
class WorkQueue {
public:
    explicit WorkQueue(const char* thread_name) : thread_name_(thread_name) {}
    WorkQueue(const WorkQueue&) = delete;
    WorkQueue& operator=(const WorkQueue&) = delete;
    ~WorkQueue();

    void add(std::function<void()> work);

    std::uint64_t added() const { return added_; }
    bool has_finished(std::uint64_t count) const { return finished_ >= count; }
    void await(std::uint64_t count);

private:
    void run();

    const char* thread_name_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<std::function<void()>> queue_;
    std::atomic<std::uint64_t> added_ = 0;
    std::atomic<std::uint64_t> finished_ = 0;
    bool is_stopping_ = false;
    std::thread thread_;
};

} // namespace isoshmem
