#include "transport/watchdog.hpp"

#include "base/thread.hpp"

#include <algorithm>

namespace isoshmem {

using namespace std::chrono_literals;

namespace {

constexpr auto roll_call_interval = 1s;
constexpr auto look_interval = 10ms;

// A longer gap between looks means that the whole process was suspended, which is no stall.
constexpr Clock::duration longest_gap = 1s;

// A stuck PE answers nobody, so it must name the cause before its peers blame it. Their heartbeats may come a
// second early, and the roll call a second late.
constexpr auto head_start = 2s;

// Leaves time for a lost SYN to be sent again, and for a PE that waits for its launcher to name a dead peer.
constexpr auto shortest_stall = 3s;

[[noreturn]] void abort_for_stall(const Channel& channel, std::chrono::seconds stall) {
    if (const std::optional<int> pe = channel.connecting_to()) {
        abort_job(fmt::format("PE {} has not answered a request to connect for {} s: its host is down or cut "
                              "off. Check UCX_NET_DEVICES and any firewall, or raise SHMEM_PEER_TIMEOUT.",
                              *pe, stall.count()));
    }
    abort_job(
        fmt::format("a thread has been stuck in a transfer for {} s. Check the network and the launcher. "
                    "If a debugger or a signal handler holds it, set SHMEM_PEER_TIMEOUT=0.",
                    stall.count()));
}

} // namespace

void Watchdog::watch(Channel& channel) {
    const Lock lock(mutex_);
    channels_.push_back(&channel);
}

void Watchdog::start(int peer_timeout) {
    if (peer_timeout != 0) {
        longest_stall_ = std::max(std::chrono::seconds(peer_timeout) - head_start, shortest_stall);
        thread_ = start_thread("watch", [this] { run(); });
    }
}

void Watchdog::stop() {
    if (thread_.joinable()) {
        {
            const Lock lock(mutex_);
            stopping_ = true;
        }
        told_to_stop_.notify_one();
        thread_.join();
    }
}

void Watchdog::run() {
    Lock lock(mutex_);
    while (rest(roll_call_interval, lock)) {
        // NOLINTNEXTLINE(modernize-loop-convert): the list may grow during a rest
        for (std::size_t index = 0; index < channels_.size(); ++index) {
            channels_[index]->call_roll();
            await_answer(*channels_[index], lock);
        }
    }
}

void Watchdog::await_answer(const Channel& channel, Lock& lock) {
    Clock::duration stall{};
    for (Clock::time_point last_look = Clock::now(); !channel.has_answered_roll_call();) {
        if (stall >= longest_stall_) {
            abort_for_stall(channel, longest_stall_);
        }
        if (!rest(look_interval, lock)) {
            return;
        }
        const Clock::time_point now = Clock::now();
        stall += std::min(now - std::exchange(last_look, now), longest_gap);
    }
}

bool Watchdog::rest(Clock::duration duration, Lock& lock) {
    return !told_to_stop_.wait_for(lock, duration, [this] { return stopping_; });
}

} // namespace isoshmem
