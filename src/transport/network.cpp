#include "transport/network.hpp"

namespace isoshmem {
namespace {

/// Bounds one step of closing, during which there are no heartbeats. Like them it counts the seconds that it
/// sees pass, so a job that is suspended as a whole does not run out of time.
class Patience {
public:
    explicit Patience(int seconds) : seconds_(seconds) {}

    void check() {
        if (const Clock::time_point now = Clock::now(); now - last_second_ >= std::chrono::seconds(1)) {
            last_second_ = now;
            if (++waited_ == seconds_) {
                abort_job(fmt::format(
                    "some PE has not closed its connections for {} s: it has died, is stopped or is cut off. "
                    "If it is in a debugger, set SHMEM_PEER_TIMEOUT=0.",
                    seconds_));
            }
        }
    }

    void renew() { *this = Patience(seconds_); }

private:
    int seconds_;
    int waited_ = 0;
    Clock::time_point last_second_ = Clock::now();
};

} // namespace

Network::Network(Launcher& launcher, const Settings& settings, std::uint64_t job, bool loopback_only)
    : launcher_(launcher), terms_{job, launcher.my_pe(), launcher.n_pes(), {settings.transport}, settings},
      fabric_(launcher, settings, loopback_only), channels_(fabric_, terms_, doorbell_),
      service_(channels_.take()) {}

NicReport Network::examine() const {
    return registers_memory() ? fabric_.examine(service_.worker()) : NicReport{};
}

void Network::open(const Segments& segments, std::span<std::byte> packets, const Layout& layout,
                   bool atomics_by_nic, const Topology& topology, const CpuSet& spare_cpus) {
    terms_.routes.atomics_by_nic = atomics_by_nic;
    if (registers_memory()) {
        fabric_.registry().add_for_good(packets);
    }
    server_ = std::make_unique<am::Server>(service_.worker(), service_.outbox(), segments,
                                           am::Header{terms_.job, 0, terms_.my_pe, 0, 0}, terms_.n_pes);
    fabric_.publish(service_.worker(), segments, registers_memory());

    // Each PE watches the next, even on its own node, so that any PE is missed although nobody talks to it.
    service_.watch((layout.my_pe() + 1) % layout.n_pes());
    channels_.start_watchdog();
    agent_ = std::make_unique<Agent>(channels_, service_, doorbell_, terms_.settings.peer_timeout != 0,
                                     topology, spare_cpus);
}

void Network::close() {
    agent_->stop();
    // A peer may need our progress at each of these steps, so none of them blocks.
    Backoff backoff(true);
    Patience patience(terms_.settings.peer_timeout);
    const auto progress = [&] {
        patience.check();
        channels_.for_each([&](Channel& channel) {
            if (channel.poll() == Channel::Poll::progressed) {
                backoff.restart();
            }
        });
        backoff.pause();
    };
    const auto settled = [&] {
        bool all = true;
        channels_.for_each([&](Channel& channel) { all = all && channel.is_settled(); });
        return all;
    };

    // The last heartbeats come back. After this barrier nobody sends a request.
    do {
        progress();
    } while (!settled());
    channels_.for_each([](Channel& channel) { channel.expect_hang_ups(); });
    patience.renew();
    launcher_.barrier(progress);

    patience.renew();
    Completion closed;
    channels_.for_each([&](Channel& channel) { channel.close(closed); });
    while (!closed.done()) {
        progress();
    }
    patience.renew();
    launcher_.barrier(progress);
}

void Network::retire() {
    channels_.retire();
}

} // namespace isoshmem
