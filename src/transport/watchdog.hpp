// The thread that ends the job when another is stuck with a channel's lock.
//
// Heartbeats need that lock, and some calls under it can wait for minutes: TCP's connect to a host that is
// cut off, or a look-up in a launcher that hangs. UCX_TCP_CONN_NB is no way out, since with it a connection
// that a busy listener resets is not tried again.
#pragma once

#include "transport/channel.hpp"

#include <condition_variable>
#include <thread>

namespace isoshmem {

class Watchdog {
public:
    Watchdog() = default;
    Watchdog(const Watchdog&) = delete;
    Watchdog& operator=(const Watchdog&) = delete;
    ~Watchdog() { stop(); }

    /// The channel must live until stop.
    void watch(Channel& channel);

    /// With a timeout of 0 there is no thread.
    void start(int peer_timeout);
    void stop();

private:
    using Lock = std::unique_lock<std::mutex>;

    void run();
    void await_answer(const Channel& channel, Lock& lock);

    /// False if it is time to stop.
    bool rest(Clock::duration duration, Lock& lock);

    std::chrono::seconds longest_stall_{};
    std::mutex mutex_; ///< not the pool's, which a stuck agent holds
    std::condition_variable told_to_stop_;
    bool stopping_ = false;
    std::vector<Channel*> channels_;
    std::thread thread_;
};

} // namespace isoshmem
