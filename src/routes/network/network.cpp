#include "routes/network/network.hpp"

#include "job/machine.hpp"
#include "routes/network/tree_allgather.hpp"

namespace isoshmem {

Network::Network(Transport& transport, Launcher& launcher, std::unique_ptr<fabric::Fabric> fabric,
                 Heartbeat heartbeat)
    : transport_(transport), launcher_(launcher), fabric_(std::move(fabric)),
      registry_(transport.settings.transport != TransportChoice::am ? fabric_->registry() : nullptr),
      heartbeat_(std::move(heartbeat)), addresses_(launcher),
      server_{make_channel().worker, service().am.messages()}, tagged_(service().worker) {}

Channel& Network::make_channel() {
    const std::uint16_t number = n_channels_;
    Channel& channel = *(channels_.at(number) =
                             std::make_unique<Channel>(transport_, *fabric_, addresses_, registry_, number));
    // Even with nothing to check, since a fabric's timers run only within a poll.
    channel.worker.set_heartbeat([this, &channel] { heartbeat_ ? heartbeat_(channel) : void(); });
    ++n_channels_;
    return channel;
}

Channel& Network::add_channel() {
    if (n_channels_ >= fabric_->most_workers() || descriptors_run_short()) {
        return *channels_.at(++shared_ % n_channels_);
    }
    Channel& channel = make_channel();
    channel.worker.start();
    return channel;
}

void Network::put_address() {
    addresses_.put(PeerAddress::pack(service().worker.fabric().address(), transport_.segments, nullptr));
}

// There is no agent yet, so this thread runs the heartbeats. The awaited PE may itself be waiting for
// another, and its answers to pings show that.
void Network::allgather(std::span<std::byte> values, std::size_t value_size) {
    Worker& worker = service().worker;
    Backoff backoff(true);
    tree_allgather(tagged_, launcher_.my_pe(), values, value_size, [&](int awaited_pe) {
        worker.link_to(awaited_pe).needs_ping = true;
        worker.serve(Clock::now(), false);
        poll_all(backoff);
    });
}

void Network::open() {
    server_.serve_node();
    if (registry_ != nullptr) {
        registry_->add_for_good(transport_.packets.bytes(), true);
    }
    const std::vector<std::byte> mine =
        PeerAddress::pack(service().worker.fabric().address(), transport_.segments, registry_);
    if (launcher_.has_barrier_after_init()) {
        addresses_.put(mine);
        Backoff backoff(true);
        launcher_.fence([&] { poll_all(backoff); });
    } else {
        // An MPI library may close the connection to such a launcher, so nothing can be looked up later.
        const auto n_pes = static_cast<std::size_t>(launcher_.n_pes());
        std::vector<std::size_t> sizes(n_pes, mine.size());
        allgather(std::as_writable_bytes(std::span(sizes)), sizeof(std::size_t));
        const std::size_t size = std::ranges::max(sizes);
        std::vector<std::byte> all(n_pes * size);
        std::ranges::copy(mine, &all[static_cast<std::size_t>(launcher_.my_pe()) * size]);
        allgather(all, size);
        addresses_.set_all(std::move(all));
    }
    transport_.progress.poll_cost = Backoff::PollCost::slow;
    service().worker.start();
}

void Network::poll_all(Backoff& backoff) const {
    for (const auto& channel : channels()) {
        if (channel->worker.poll()) {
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
        tree_barrier(tagged_, launcher_.my_pe(), launcher_.n_pes(), progress);
    }
    ++closing_step_;
}

// A peer may need our progress at each of these steps, so none of them blocks.
void Network::close() {
    Backoff backoff(true);
    const auto progress = [&] { poll_all(backoff); };

    // The last heartbeats come back, and at exit what other threads have issued since the PEs agreed to
    // leave. After this barrier nobody sends a request.
    ++closing_step_;
    for (const auto& channel : channels()) {
        for (bool is_settled = false; !is_settled; progress()) {
            const std::scoped_lock lock(channel->worker);
            channel->worker.set_heartbeat(nullptr);
            is_settled = channel->am.messages().in_use() == 0;
            for (Link& link : channel->worker.links()) {
                link.needs_ping = false;
                channel->confirm(link, false);
                is_settled = is_settled && !link.awaits_answer();
            }
            channel->worker.fabric().expects_hang_ups = is_settled;
        }
    }
    barrier_for_closing(progress);

    std::vector<Link*> carry_the_barrier;
    for (const auto& channel : channels()) {
        channel->for_each_link([&](Link& link) {
            if (!launcher_.has_barrier_after_init() && channel->worker.is_service() &&
                are_tree_neighbours(launcher_.my_pe(), link.pe())) {
                carry_the_barrier.push_back(&link);
            } else {
                link.endpoint.close(closed_);
            }
        });
    }
    while (!closed_.done()) {
        progress();
    }
    barrier_for_closing(progress);

    // Closing these delivers the barrier's last message. A peer that has it may leave without an answer.
    for (Link* const link : carry_the_barrier) {
        const std::scoped_lock lock(service().worker);
        link->endpoint.close(closed_);
    }
    for (const auto deadline = Clock::now() + std::chrono::seconds(2);
         !closed_.done() && Clock::now() < deadline;) {
        progress();
    }
    closing_step_ = 0;
}

void Network::abandon() {
    fabric_->silence();
    for (const auto& channel : channels()) {
        // A thread that has lost its peer may keep the lock while it waits for the launcher to end the job.
        for (const auto deadline = Clock::now() + std::chrono::milliseconds(100);
             !channel->worker.try_lock() && Clock::now() < deadline;) {
            sched_yield();
        }
    }
}

void Network::retire() {
    fabric_->silence();
    for (const auto& channel : channels()) {
        channel->worker.retire();
    }
}

} // namespace isoshmem
