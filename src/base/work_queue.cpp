#include "base/work_queue.hpp"

#include "base/thread.hpp"

namespace isoshmem {

WorkQueue::~WorkQueue() {
    if (thread_.joinable()) {
        add([this] { is_stopping_ = true; });
        thread_.join();
    }
}

void WorkQueue::add(std::function<void()> work) {
    const std::scoped_lock lock(mutex_);
    queue_.push_back(std::move(work));
    ++added_;
    changed_.notify_all();
    if (!thread_.joinable()) {
        thread_ = start_thread(thread_name_, [this] { run(); });
    }
}

void WorkQueue::await(std::uint64_t count) {
    if (!has_finished(count)) {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return has_finished(count); });
    }
}

void WorkQueue::run() {
    for (std::unique_lock lock(mutex_); !is_stopping_;) {
        changed_.wait(lock, [&] { return !queue_.empty(); });
        const std::function<void()> work = std::move(queue_.front());
        queue_.pop_front();
        lock.unlock();
        work();
        lock.lock();
        ++finished_;
        changed_.notify_all();
    }
}

} // namespace isoshmem
