#include "transport/agent.hpp"

#include "base/thread.hpp"

#include <poll.h>

#include <utility>

namespace isoshmem {

using namespace std::chrono_literals;

namespace {

// The longest that a batch stays open, and that a request waits once the program has stopped serving.
// Each tick interrupts the program if the two share a core, so it is no shorter than that calls for.
constexpr Clock::duration tick = 800us;

// Ticking goes on for this long after the last activity, so that steady traffic never rings the doorbell.
constexpr Clock::duration linger = 2ms;

constexpr Clock::duration heartbeat_interval = 1s;

// With a core to itself, the agent looks for the next request for this long before it sleeps.
constexpr Clock::duration spin_time = 100us;

// A connection waits for the launcher. On a crowded node, agents that kept looking would take its core.
bool can_be_tended(const Channel& channel) {
    return channel.needs_attention() && !channel.is_connecting();
}

} // namespace

Agent::Agent(ChannelPool& channels, Channel& service, Doorbell& doorbell, bool heartbeats,
             const Topology& topology, const CpuSet& spare)
    : channels_(channels), service_(service), doorbell_(doorbell), heartbeats_(heartbeats),
      next_heartbeat_(Clock::now() + heartbeat_interval) {

    check(ucx().worker_get_efd(service.worker(), &events_), "get an event descriptor");
    thread_ = start_thread("agent", [this] { run(); });
    has_own_core_ = topology.bind_nearby(thread_, spare);
}

void Agent::stop() {
    if (thread_.joinable()) {
        stopping_ = true;
        doorbell_.ring();
        thread_.join();
    }
}

void Agent::run() {
    Clock::time_point last_busy = Clock::now();
    for (std::uint64_t turns_before = 0; !stopping_;) {
        const Clock::time_point now = Clock::now();
        const std::uint64_t turns = turns_;
        const bool in_and_out = turns / one_more_turn != std::exchange(turns_before, turns) / one_more_turn;
        if (tend_channels(now) || in_and_out) {
            last_busy = now;
        }
        const bool lingers = now - last_busy < linger;
        const bool connecting = service_.is_connecting();
        const bool stands_aside = in_and_out || program_serves(turns) || connecting;
        if (stands_aside && (in_and_out || lingers)) {
            sleep(tick, false);
        } else if (!stands_aside && !serve()) {
            sleep(tick / 8, false); // the program holds the service channel, and will not for long
        } else if (!stands_aside && !service_.try_arm()) {
            sched_yield();
        } else if (lingers) {
            sleep(next_tick_ - now, true);
        } else {
            sleep_until_needed(turns, connecting, now);
        }
    }
}

// The long sleep, from which the program wakes the agent when it has work for it, starts or stops serving, or
// has made a connection.
void Agent::sleep_until_needed(std::uint64_t turns, bool connecting, Clock::time_point now) {
    doorbell_.set_asleep(true);
    bool needed = turns_ != turns || service_.is_connecting() != connecting;
    channels_.for_each([&](const Channel& channel) { needed = needed || can_be_tended(channel); });
    if (!needed) {
        sleep(next_heartbeat_ - now, !program_serves(turns) && !connecting);
    }
    doorbell_.set_asleep(false);
    // Whatever batch rang the bell gets a whole tick to fill.
    next_tick_ = Clock::now() + tick;
}

// Returns whether any channel has work under way.
bool Agent::tend_channels(Clock::time_point now) {
    const bool tick_is_due = now >= next_tick_;
    const bool heartbeat_is_due = now >= next_heartbeat_;
    next_tick_ = tick_is_due ? now + tick : next_tick_;
    next_heartbeat_ = heartbeat_is_due ? now + heartbeat_interval : next_heartbeat_;
    bool busy = false;
    channels_.for_each([&](Channel& channel) {
        const bool wanted = can_be_tended(channel);
        if (heartbeat_is_due && heartbeats_) {
            channel.request(Channel::heartbeat);
        } else if (tick_is_due && wanted) {
            channel.request(Channel::send_stale_batches);
        }
        busy = busy || wanted;
    });
    return busy;
}

// Serves until there is nothing to do or a tick has passed. False if the channel is in other hands.
bool Agent::serve() {
    const Clock::time_point start = Clock::now();
    Clock::time_point spin_until = start;
    for (Clock::time_point now = start; now - start < tick && !program_serves(turns_); now = Clock::now()) {
        const Channel::Poll found = service_.poll();
        if (found == Channel::Poll::in_other_hands) {
            service_.request(Channel::send_stale_batches); // which makes the holder serve
            return false;
        }
        if (found == Channel::Poll::progressed) {
            activity_.fetch_add(1, std::memory_order_relaxed);
            spin_until = has_own_core_ ? now + spin_time : start;
        } else if (now >= spin_until) {
            break;
        }
    }
    return true;
}

void Agent::sleep(Clock::duration longest, bool until_traffic) {
    const auto nanoseconds = std::max(std::chrono::nanoseconds(longest), 0ns).count();
    const timespec timeout{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
    std::array<pollfd, 2> sources{{{doorbell_.descriptor(), POLLIN, 0}, {events_, POLLIN, 0}}};
    ppoll(sources.data(), until_traffic ? 2 : 1, &timeout, nullptr);
    if (sources[0].revents != 0) {
        doorbell_.silence();
    }
}

} // namespace isoshmem
