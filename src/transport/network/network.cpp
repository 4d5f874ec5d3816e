#include "transport/network/network.hpp"

#include "transport/transport.hpp"

namespace isoshmem {

Network::Network(Transport& transport, Launcher& launcher, std::uint64_t job, bool loopback_only)
    : transport_(transport), launcher_(launcher), job_(job),
      registers_memory_(transport.settings.transport != TransportChoice::am),
      context_(transport.settings, launcher.n_pes(), loopback_only), addresses_(launcher),
      channels_(transport, context_.handle()) {}

Network& Network::start(Transport& transport, Launcher& launcher, std::uint64_t job, bool loopback_only) {
    transport.network.reset(new Network(transport, launcher, job, loopback_only));
    transport.network->channels_.take(); // the service channel
    return *transport.network;
}

NicReport Network::examine() {
    return registers_memory_ ? context_.examine(channels_.service().worker().handle()) : NicReport{};
}

void Network::open() {
    if (registers_memory_) {
        context_.registry().add_for_good(transport_.packets.bytes());
    }
    server_ = std::make_unique<am::Server>(transport_, channels_.service());
    addresses_.publish(channels_.service().worker().address(), transport_.segments, registry());
}

// A peer may need our progress at each of these steps, so none of them blocks. At an exit without finalize,
// threads of the program may be polling meanwhile.
void Network::close() {
    const auto channels = channels_.all();
    Backoff backoff(true);
    const auto progress = [&] {
        for (const auto& channel : channels) {
            if (channel->worker().poll() == Worker::Poll::progressed) {
                backoff.restart();
            }
        }
        backoff.pause();
    };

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
