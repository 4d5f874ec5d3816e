#include "transport/progress/agent.hpp"

#include "base/thread.hpp"
#include "transport/network/network.hpp"

#include <poll.h>

namespace isoshmem {

using namespace std::chrono_literals;

namespace {

// With a core to itself, the agent polls the network for this long before it sleeps.
constexpr Clock::duration network_polling_time = 100us;

// A local peer's next request follows within a round trip, and waking up again would cost more than this.
constexpr Clock::duration mailbox_polling_time = 10us;

// However often the program takes its ticks, the agent looks for itself after this long.
constexpr Clock::duration longest_rest = 8 * AgentSchedule::tick;

// With more PEs than cores, agents that kept trying a lock during connection set-up would slow that down.
bool needs_ticks(const std::unique_ptr<Channel>& channel) {
    return channel->needs_agent() && !channel->links().connecting_to();
}

} // namespace

void Agent::serve(Network& network, const Topology& topology) {
    network_ = &network;
    tick_timer_ = std::make_unique<TickTimer>();
    if (network.ucx_context().has_events()) {
        network_events_ = network.channels().service().worker().event_descriptor();
    }
    thread_ = start_thread("agent", [this] { run(); });
    has_own_core_ = topology.bind_nearby(thread_, cpus.spare);
}

void Agent::serve_mailbox(const Segments& segments, int my_pe) {
    std::call_once(mailbox_started_, [&] {
        mailbox_.store(&mailbox_server_.emplace(segments, my_pe, doorbell_), std::memory_order_release);
        start_without_network();
    });
}

void Agent::serve(BackgroundWork& work) {
    work_ = &work;
    start_without_network();
}

void Agent::start_without_network() {
    if (network_ == nullptr) {
        std::call_once(thread_started_, [&] {
            thread_ = start_thread("agent", [this] { run(); });
            has_own_core_ = cpus.spare.any() && Topology().bind_nearby(thread_, cpus.spare);
        });
    }
}

void Agent::stop() {
    if (thread_.joinable()) {
        stopping_ = true;
        doorbell_.ring();
        thread_.join();
    }
}

void Agent::run() {
    ask_for_short_time_slices();
    for (AgentSchedule schedule(Clock::now()); !stopping_;) {
        tend_mailbox();
        if (network_ != nullptr) {
            tend_network(schedule);
        } else {
            doorbell_.set_asleep(true);
            sleep(std::nullopt);
            doorbell_.set_asleep(false);
        }
    }
}

// Gives the longest that the agent may sleep now. A peer's store raises no event, so unfinished work takes
// polling.
std::optional<Clock::duration> Agent::tend_work() {
    BackgroundWork* const work = work_;
    if (work == nullptr) {
        return std::nullopt;
    }
    if (const std::uint64_t started = work->started();
        std::exchange(work_started_before_, started) != started) {
        last_work_start_ = Clock::now();
    }
    if (!work->is_pending() && Clock::now() - last_work_start_ >= AgentSchedule::linger) {
        return std::nullopt;
    }
    doorbell_.set_asleep(false); // it will be back within a tick
    if (work->is_pending() && work->advance()) {
        activity_.fetch_add(1, std::memory_order_relaxed);
        last_work_progress_ = Clock::now();
    }
    if (!work->is_pending()) {
        return AgentSchedule::tick;
    }
    const Clock::duration waited = Clock::now() - last_work_progress_;
    return has_own_core_ && waited < network_polling_time
               ? 0us
               : std::clamp(waited / 4, AgentSchedule::short_sleep, AgentSchedule::tick);
}

void Agent::tend_mailbox() const {
    if (MailboxServer* const server = mailbox()) {
        server->serve_if_woken(cpus.oversubscribed ? 0us : mailbox_polling_time, AgentSchedule::tick / 8);
    }
}

// Runs the tasks that are due, serves, and sleeps once.
void Agent::tend_network(AgentSchedule& schedule) {
    const Clock::time_point now = Clock::now();
    const std::uint64_t pollers = pollers_;
    const ChannelPool& channels = network_->channels();
    Channel& service = channels.service();
    AgentSchedule::Situation situation{
        .program_polled =
            pollers / one_more_start != std::exchange(pollers_before_, pollers) / one_more_start,
        .program_polls = program_polls(pollers),
        .has_events = network_events_ >= 0,
        .has_served = std::exchange(activity_before_, activity()) != activity()};

    const bool tick_is_due = schedule.take_tick(now);
    const bool heartbeat_is_due = schedule.take_heartbeat(now) && network_->heartbeat;
    for (const auto& channel : channels.all()) {
        const bool has_work = needs_ticks(channel);
        if (heartbeat_is_due || (tick_is_due && has_work)) {
            channel->worker().request(heartbeat_is_due ? Worker::heartbeat : Worker::tick);
        }
        if (has_work && channel->has_deferred_signals()) {
            situation.has_deferred_signals = true;
            channel->worker().poll();
        }
        situation.has_work = situation.has_work || has_work;
    }

    situation.connecting = service.links().connecting_to().has_value();
    const AgentSchedule::Plan plan = schedule.plan(now, situation);
    if (plan.serves && !serve_network()) {
        rests_for_stream_.store(true, std::memory_order_relaxed);
        rest(schedule.after_finding_worker_held(now, service.take_urgent_send()));
        rests_for_stream_.store(false, std::memory_order_relaxed);
    } else if (plan.serves && situation.has_events && !service.worker().try_arm()) {
        sched_yield();
    } else if (!plan.is_long) {
        plan.serves ? sleep(plan.sleep, network_events_) : rest(plan.sleep);
    } else {
        doorbell_.set_asleep(true);
        if (pollers_ == pollers && service.links().connecting_to().has_value() == situation.connecting &&
            std::ranges::none_of(channels.all(), needs_ticks)) {
            sleep(plan.sleep, plan.serves ? network_events_ : -1);
        }
        doorbell_.set_asleep(false);
        schedule.woke_from_long_sleep(Clock::now());
    }
}

// Serves until there is nothing to do or a tick has passed. False if another thread holds the worker.
bool Agent::serve_network() {
    Worker& worker = network_->channels().service().worker();
    const Clock::time_point start = Clock::now();
    Clock::time_point poll_until = start;
    for (Clock::time_point now = start; now - start < AgentSchedule::tick && !program_polls(pollers_);
         now = Clock::now()) {
        const Worker::Poll found = worker.poll();
        if (found == Worker::Poll::locked) {
            worker.request(Worker::tick); // which makes the holder serve
            return false;
        }
        if (found == Worker::Poll::progressed) {
            activity_.fetch_add(1, std::memory_order_relaxed);
            poll_until = has_own_core_ ? now + network_polling_time : start;
        } else if (now >= poll_until) {
            break;
        }
        tend_mailbox();
    }
    return true;
}

// For a thread of the program that holds no worker. Collectives are left to the agent's own ticks.
void Agent::offer_to_tick() {
    const BackgroundWork* const work = work_;
    if (!tick_timer_ || (work != nullptr && work->is_pending()) || !tick_timer_->try_postpone()) {
        return;
    }
    for (const auto& channel : network_->channels().all()) {
        if (needs_ticks(channel) || channel->number() == Channel::service_number) {
            channel->worker().request(Worker::tick);
        }
    }
}

// Sleeps, and leaves the network to the program. If that is for a whole tick, the program may take a few
// more.
void Agent::rest(Clock::duration longest) {
    if (longest != AgentSchedule::tick || has_own_core_) {
        return sleep(longest);
    }
    tick_timer_->start(Clock::now());
    sleep(longest_rest, tick_timer_->descriptor());
    tick_timer_->stop();
}

void Agent::sleep(std::optional<Clock::duration> longest, int until_readable) {
    if (const std::optional<Clock::duration> soon = tend_work()) {
        longest = std::min(longest.value_or(*soon), *soon);
    }
    const timespec timeout = to_timespec(std::max(longest.value_or(0ns), Clock::duration()));
    std::array<pollfd, 2> sources{{{doorbell_.descriptor(), POLLIN, 0}, {until_readable, POLLIN, 0}}};
    ppoll(sources.data(), sources.size(), longest ? &timeout : nullptr, nullptr); // ignores a -1
    if (sources[0].revents != 0) {
        doorbell_.silence();
    }
}

} // namespace isoshmem
