#include "transport/network/network.hpp"

#include "transport/network/tree_allgather.hpp"
#include "transport/transport.hpp"

namespace isoshmem {

Network::Network(Transport& transport, Launcher& launcher, bool loopback_only)
    : transport_(transport), launcher_(launcher),
      registers_memory_(transport.settings.transport != TransportChoice::am),
      context_(transport.settings, launcher, loopback_only), addresses_(launcher),
      channels_(transport, context_.handle()) {}

Network& Network::start(Transport& transport, Launcher& launcher, bool loopback_only) {
    transport.network.reset(new Network(transport, launcher, loopback_only));
    Network& network = *transport.network;
    Channel& service = network.channels_.take();
    network.server_ = std::make_unique<am::Server>(transport, service);
    network.addresses_.put(service.worker().address());
    return network;
}

NicReport Network::examine() {
    return registers_memory_ ? context_.examine(channels_.service().worker().handle()) : NicReport{};
}

// There is no agent yet, so this thread runs the heartbeats. The awaited PE may itself be waiting for
// another, and its answers to pings show that.
void Network::allgather(std::span<std::byte> values, std::size_t value_size) {
    Channel& service = channels_.service();
    AgentSchedule schedule(Clock::now());
    Backoff backoff(true);
    tree_allgather(service, launcher_.my_pe(), values, value_size, [&](int awaited_pe) {
        if (heartbeat && schedule.take_heartbeat(Clock::now())) {
            service.links().link_to(awaited_pe).needs_ping = true;
            service.worker().request(Worker::heartbeat);
        }
        poll_all(backoff);
    });
}

void Network::open() {
    if (registers_memory_) {
        context_.registry().add_for_good(transport_.packets.bytes(), true);
    }
    Backoff backoff(true);
    addresses_.publish(channels_.service().worker().address(), transport_.segments, registry(),
                       [&] { poll_all(backoff); });
}

void Network::poll_all(Backoff& backoff) {
    for (const auto& channel : channels_.all()) {
        if (channel->worker().poll() == Worker::Poll::progressed) {
            backoff.restart();
        }
    }
    backoff.pause();
}

void Network::barrier_for_closing(const std::function<void()>& progress) {
    ++closing_step_;
    if (launcher_.has_barrier_after_init()) {
        launcher_.barrier(progress);
    } else {
        tree_barrier(channels_.service(), launcher_.my_pe(), launcher_.n_pes(), progress);
    }
    ++closing_step_;
}

// A peer may need our progress at each of these steps, so none of them blocks.
void Network::close() {
    const auto channels = channels_.all();
    Backoff backoff(true);
    const auto progress = [&] { poll_all(backoff); };

    // The last heartbeats come back, and at exit what other threads have issued since the PEs agreed to
    // leave. After this barrier nobody sends a request.
    ++closing_step_;
    Completion flushed;
    for (const auto& channel : channels) {
        channel->flush(flushed);
    }
    do {
        progress();
    } while (!flushed.done() || !std::ranges::all_of(channels, &Channel::is_settled));
    for (const auto& channel : channels) {
        channel->for_each_link(&Link::expect_hang_up);
    }
    barrier_for_closing(progress);

    std::vector<Link*> carry_the_barrier;
    for (const auto& channel : channels) {
        channel->for_each_link([&](Link& link) {
            if (!launcher_.has_barrier_after_init() && channel->number() == Channel::service_number &&
                are_tree_neighbours(launcher_.my_pe(), link.pe())) {
                carry_the_barrier.push_back(&link);
            } else {
                link.close(closed_);
            }
        });
    }
    while (!closed_.done()) {
        progress();
    }
    barrier_for_closing(progress);

    // Closing these delivers the barrier's last message. A peer that has it may leave without an answer.
    for (Link* const link : carry_the_barrier) {
        const std::scoped_lock lock(channels_.service().worker());
        link->close(closed_);
    }
    for (const auto deadline = Clock::now() + std::chrono::seconds(2);
         !closed_.done() && Clock::now() < deadline;) {
        progress();
    }
    closing_step_ = 0;
}

void Network::abandon() {
    silence_ucx_log();
    for (const auto& channel : channels_.all()) {
        // A thread that has lost its peer may keep the lock while it waits for the launcher to end the job.
        for (const auto deadline = Clock::now() + std::chrono::milliseconds(100);
             !channel->worker().try_lock() && Clock::now() < deadline;) {
            sched_yield();
        }
    }
}

void Network::retire() {
    silence_ucx_log();
    for (const auto& channel : channels_.all()) {
        channel->worker().retire();
    }
}

} // namespace isoshmem
