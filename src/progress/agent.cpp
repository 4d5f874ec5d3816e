#include "progress/agent.hpp"

#include "base/error.hpp"
#include "base/thread.hpp"

#include <poll.h>
#include <sys/timerfd.h>

#include <vector>

namespace isoshmem {
namespace {

void arm_timer(const Descriptor& timer, Clock::time_point due) {
    const std::chrono::nanoseconds time = due.time_since_epoch();
    const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
    const itimerspec setting{{}, {seconds.count(), (time - seconds).count()}};
    timerfd_settime(timer.number(), TFD_TIMER_ABSTIME, &setting, nullptr);
}

} // namespace

std::size_t Agent::add(Source& source) {
    std::unique_lock lock(mutex_);
    if (!timer_) {
        timer_ = Descriptor(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)).above_standard_streams();
        if (!timer_) {
            fail_with_errno("cannot create a timer");
        }
        thread_ = start_thread("agent", [this] { run(); });
        has_own_core_ = cpus.spare.any() && Topology().bind_nearby(thread_, cpus.spare);
    }
    const std::size_t index = size_;
    sources_.at(index) = &source;
    ++size_;
    lock.unlock();
    wake();
    return index;
}

void Agent::stop() {
    if (thread_.joinable()) {
        stopping_ = true;
        wake();
        thread_.join();
    }
}

void Agent::wake() {
    has_news_ = true;
    wake_by(awake + Clock::duration(1));
}

// With the mutex. A thread that moves a deadline meanwhile either is seen here, or sees `never` and calls
// set_timer.
Clock::time_point Agent::earliest_deadline() {
    due_ = never;
    Clock::time_point earliest = has_news_ ? Clock::now() : never;
    for (const Source* const source : sources()) {
        earliest = std::min(earliest, source->deadline());
    }
    return earliest;
}

void Agent::set_timer() {
    const std::scoped_lock lock(mutex_);
    if (due_.load() != awake) {
        const Clock::time_point due = earliest_deadline();
        due_ = due;
        if (std::exchange(timer_setting_, due) != due) {
            arm_timer(timer_, due);
        }
    }
}

void Agent::run() {
    ask_for_short_time_slices();
    std::vector<pollfd> events;
    std::vector<const Source*> owners; // of all events but the first, which is the timer's
    std::vector<const Source*> readable;
    for (has_news_ = false; !stopping_; has_news_ = false) {
        events.assign({{timer_.number(), POLLIN, 0}});
        owners.clear();
        for (Source* const source : sources()) {
            if (source->serve(Clock::now(), std::ranges::count(readable, source) != 0)) {
                activity_.fetch_add(1, std::memory_order_relaxed);
            }
            if (const int descriptor = source->descriptor(); descriptor >= 0) {
                events.push_back({descriptor, POLLIN, 0});
                owners.push_back(source);
            }
        }
        std::unique_lock lock(mutex_);
        const Clock::time_point due = earliest_deadline();
        const bool sleeps = due > Clock::now();
        due_ = sleeps ? due : awake;
        if (sleeps && std::exchange(timer_setting_, due) != due) {
            arm_timer(timer_, due); // which also clears an earlier expiry
        }
        lock.unlock();
        poll(events.data(), events.size(), sleeps ? -1 : 0);
        lock.lock();
        due_ = awake;
        readable.clear();
        for (std::size_t index = 0; index < owners.size(); ++index) {
            readable.push_back(events[index + 1].revents != 0 ? owners[index] : nullptr);
        }
    }
}

} // namespace isoshmem
