// A PE's progress thread. While the program computes, it serves the requests that come by the network and by
// the mailbox, sends batches that have waited long enough, runs the heartbeats and advances collectives.
#pragma once

#include "job/topology.hpp"
#include "transport/progress/background_work.hpp"
#include "transport/progress/tick_timer.hpp"
#include "transport/shm/mailbox.hpp"

#include <thread>

namespace isoshmem {

class Network;

class Agent {
public:
    Agent() = default;
    Agent(const Agent&) = delete;
    Agent& operator=(const Agent&) = delete;
    ~Agent() { stop(); }

    // The first of these starts the thread. A network is never given second.
    void serve(Network& network, const Topology& topology);
    void serve_mailbox(const Segments& segments, int my_pe);
    void serve(BackgroundWork& work);

    void stop();

    // What it serves, or null. The acquire pairs with the release in serve_mailbox.
    Network* network() const { return network_; }
    MailboxServer* mailbox() const { return mailbox_.load(std::memory_order_acquire); }
    BackgroundWork* work() const { return work_.load(); }

    Doorbell& doorbell() { return doorbell_; }

    /// Between these calls a waiting thread of the program serves the network in the agent's place.
    void program_starts_polling() {
        pollers_.fetch_add(one_more_start + 1);
        doorbell_.ring_if_asleep();
    }

    void program_stops_polling() {
        pollers_.fetch_sub(1);
        doorbell_.ring_if_asleep();
        offer_to_tick();
    }

    /// Comes before a thread takes the service worker to start a message.
    void program_sends() {
        if (rests_for_stream_.load(std::memory_order_relaxed)) [[unlikely]] {
            offer_to_tick();
        }
    }

    /// Grows whenever the agent has served something from the network.
    std::uint64_t activity() const { return activity_.load(std::memory_order_relaxed); }

    bool has_own_core() const { return has_own_core_; }

    /// Set before it serves anything.
    CpuShare cpus;

private:
    /// The low half of pollers_ counts the threads that are polling, and the high half the times that one
    /// began.
    static constexpr std::uint64_t one_more_start = std::uint64_t{1} << 32;

    static bool program_polls(std::uint64_t pollers) { return pollers % one_more_start != 0; }

    void start_without_network();
    void run();
    std::optional<Clock::duration> tend_work();
    void tend_network(AgentSchedule& schedule);
    void tend_mailbox() const;
    bool serve_network();
    void offer_to_tick();
    void rest(Clock::duration longest);
    void sleep(std::optional<Clock::duration> longest, int until_readable = -1);

    Doorbell doorbell_;
    Network* network_ = nullptr;
    int network_events_ =
        -1; ///< the service worker's descriptor, which the worker owns, or -1 if it has none
    std::unique_ptr<TickTimer> tick_timer_; ///< null until it serves a network; a wait may come before that
    std::once_flag thread_started_;
    std::once_flag mailbox_started_;
    std::optional<MailboxServer> mailbox_server_;
    std::atomic<MailboxServer*> mailbox_ = nullptr;
    std::atomic<BackgroundWork*> work_ = nullptr;
    std::uint64_t work_started_before_ = 0;
    Clock::time_point last_work_start_;
    Clock::time_point last_work_progress_;

    std::atomic<std::uint64_t> pollers_ = 0;
    std::uint64_t pollers_before_ = 0;
    std::uint64_t activity_before_ = 0;
    std::atomic<bool> rests_for_stream_ = false;
    std::atomic<bool> stopping_ = false;
    std::atomic<bool> has_own_core_ = false;
    std::atomic<std::uint64_t> activity_ = 0;
    std::thread thread_;
};

} // namespace isoshmem
