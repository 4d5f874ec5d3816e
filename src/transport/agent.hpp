// The thread that keeps a PE's network side going while the program computes: it serves requests, sends
// batches that have waited long enough, and notices peers that have gone silent.
#pragma once

#include "job/topology.hpp"
#include "transport/channel_pool.hpp"

#include <thread>

namespace isoshmem {

class Agent {
public:
    /// `spare` are the CPUs that no PE is bound to.
    Agent(ChannelPool& channels, Channel& service, Doorbell& doorbell, bool heartbeats,
          const Topology& topology, const CpuSet& spare);
    Agent(const Agent&) = delete;
    Agent& operator=(const Agent&) = delete;
    ~Agent() { stop(); }

    void stop();

    /// Between these calls a waiting thread of the program serves requests itself. The agent then stays off
    /// the worker's descriptor, since being woken for each message would slow both of them.
    void stand_aside() {
        turns_.fetch_add(one_more_turn + 1);
        doorbell_.ring_if_asleep();
    }

    void step_in() {
        turns_.fetch_sub(1);
        doorbell_.ring_if_asleep();
    }

    /// Grows whenever the agent has served something.
    std::uint64_t activity() const { return activity_.load(std::memory_order_relaxed); }

    bool has_own_core() const { return has_own_core_; }

private:
    /// The low half of turns_ counts the threads that are serving, and the high half the times that one
    /// began.
    static constexpr std::uint64_t one_more_turn = std::uint64_t{1} << 32;

    static bool program_serves(std::uint64_t turns) { return turns % one_more_turn != 0; }

    void run();
    void sleep_until_needed(std::uint64_t turns, bool connecting, Clock::time_point now);
    bool tend_channels(Clock::time_point now);
    bool serve();
    void sleep(Clock::duration longest, bool until_traffic);

    ChannelPool& channels_;
    Channel& service_;
    Doorbell& doorbell_;
    bool heartbeats_;
    int events_ = -1; ///< the service worker's descriptor, which the worker owns
    Clock::time_point next_tick_;
    Clock::time_point next_heartbeat_;

    std::atomic<std::uint64_t> turns_ = 0;
    std::atomic<bool> stopping_ = false;
    std::atomic<bool> has_own_core_ = false;
    std::atomic<std::uint64_t> activity_ = 0;
    std::thread thread_;
};

} // namespace isoshmem
