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
    network.addresses_.put(network.channels_.take().worker().address()); // the service channel's
    return network;
}

NicReport Network::examine() {
    return registers_memory_ ? context_.examine(channels_.service().worker().handle()) : NicReport{};
}

void Network::allgather(std::span<std::byte> values, std::size_t value_size) {
    tree_allgather(channels_.service(), launcher_.my_pe(), values, value_size, awaited_at_start_);
}

void Network::open(std::uint64_t job) {
    job_ = job;
    if (registers_memory_) {
        context_.registry().add_for_good(transport_.packets.bytes(), true);
    }
    server_ = std::make_unique<am::Server>(transport_, channels_.service());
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

// A peer may need our progress at each of these steps, so none of them blocks. At an exit without finalize,
// threads of the program may be polling meanwhile.
void Network::close() {
    const auto channels = channels_.all();
    Backoff backoff(true);
    const auto progress = [&] { poll_all(backoff); };

    // The last heartbeats come back. After this barrier nobody sends a request.
    ++closing_step_;
    do {
        progress();
    } while (!std::ranges::all_of(channels, &Channel::is_settled));
    for (const auto& channel : channels) {
        channel->for_each_link(&Link::expect_hang_up);
    }
    ++closing_step_;
    launcher_.barrier(progress);

    ++closing_step_;
    Completion closed;
    for (const auto& channel : channels) {
        channel->for_each_link([&](Link& link) { link.close(closed); });
    }
    while (!closed.done()) {
        progress();
    }
    ++closing_step_;
    launcher_.barrier(progress);
    closing_step_ = 0;
}

void Network::retire() {
    for (const auto& channel : channels_.all()) {
        channel->worker().retire();
    }
}

} // namespace isoshmem
