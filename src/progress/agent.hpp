// A PE's progress thread. It sleeps until the earliest deadline or event of its sources, and serves them.
//
// Waking it on the program's core costs the program several times as much as setting a timer. So it sleeps on
// a timer, which other threads move: earlier when they leave it work, and later when they have done its work.
#pragma once

#include "base/descriptor.hpp"
#include "job/topology.hpp"
#include "progress/source.hpp"

#include <array>
#include <mutex>
#include <thread>

namespace isoshmem {

/// Thread-safe.
class Agent {
public:
    /// A worker for each context, and a few more.
    static constexpr std::size_t most_sources = 4096 + 8;

    Agent() = default;
    Agent(const Agent&) = delete;
    Agent& operator=(const Agent&) = delete;
    ~Agent() { stop(); }

    /// Starts the thread, if this is the first. The source must last until stop. Returns its index.
    std::size_t add(Source& source);
    std::span<Source* const> sources() const { return {sources_.data(), size_}; }

    void stop();

    /// For a source whose deadline has moved to this earlier time.
    void wake_by(Clock::time_point deadline) {
        if (deadline < due_.load()) {
            set_timer();
        }
    }

    /// For a source whose deadline has moved to a later time. It makes a system call twice a tick at most.
    void postpone(Clock::time_point now) {
        if (const Clock::time_point due = due_.load(std::memory_order_relaxed);
            due > now && due - now < tick / 2) {
            set_timer();
        }
    }

    /// For a source whose descriptor has changed.
    void wake();

    /// Grows whenever the agent has served something.
    std::uint64_t activity() const { return activity_.load(std::memory_order_relaxed); }

    bool has_own_core() const { return has_own_core_; }

    /// Set before the first source is added.
    CpuShare cpus;

private:
    static constexpr Clock::time_point awake{};

    void run();
    Clock::time_point earliest_deadline();
    void set_timer();

    std::array<Source*, most_sources> sources_{};
    std::atomic<std::size_t> size_ = 0;

    std::mutex mutex_;
    Descriptor timer_;
    Clock::time_point timer_setting_ = never;
    std::atomic<Clock::time_point> due_ = awake; ///< the end of the sleep
    std::atomic<bool> has_news_ = false;
    std::atomic<bool> stopping_ = false;
    std::atomic<bool> has_own_core_ = false;
    std::atomic<std::uint64_t> activity_ = 0;
    std::thread thread_;
};

} // namespace isoshmem
