// Everything that a PE has on the network, in the order in which it is set up and taken down. A job whose PEs
// all map each other has none of it.
#pragma once

#include "routes/batched/server.hpp"
#include "routes/network/channel.hpp"
#include "routes/network/tagged_message.hpp"

namespace isoshmem {

class Network {
public:
    /// The service channel, and one for each context of the program's.
    static constexpr std::size_t most_channels = 4096 + 1;

    using Heartbeat = std::function<void(Channel&)>;

    /// If there is a `heartbeat`, it is called once a second for each channel, under the worker's lock.
    Network(Transport& transport, Launcher& launcher, std::unique_ptr<fabric::Fabric> fabric,
            Heartbeat heartbeat);

    /// After the launcher's next fence it can carry tagged messages and pings.
    void put_address();

    /// Collective, for start-up. `values` has a place for each PE, and this PE's is filled.
    void allgather(std::span<std::byte> values, std::size_t value_size);

    /// Collective. Registers the segments and the packets, exchanges keys, and hands the network to the
    /// agent.
    void open();

    /// Collective. The agent must have stopped, and no other thread may issue operations.
    void close();

    /// For the watchdog: the step that close is in, if any. There are no heartbeats then.
    std::optional<std::uint64_t> closing_step() const {
        const std::uint64_t step = closing_step_;
        return step != 0 ? std::optional(step) : std::nullopt;
    }

    /// After close, in place of destruction at exit. A fabric's own thread may serve a worker while its
    /// library is being unloaded.
    void retire();

    /// In place of close, at an exit that completes nothing. Waits until no other thread is in the fabric.
    void abandon();

    /// For a new context; one thread at a time. When files run short, contexts share channels, so that each
    /// one that is granted works. Throws an Error if it cannot be made.
    Channel& add_channel();

    /// By number. Channels are only ever added, so this needs no lock.
    std::span<const std::unique_ptr<Channel>> channels() const { return {channels_.data(), n_channels_}; }
    Channel& service() const { return *channels_[Worker::service_number]; }

    fabric::Fabric& fabric() const { return *fabric_; }
    PeerAddresses& addresses() { return addresses_; }
    batched::Server& server() { return server_; }
    TagMatcher& tagged() { return tagged_; }

    /// Null if no transfer can use a registration.
    Registry* registry() const { return registry_; }

private:
    Channel& make_channel();
    void poll_all(Backoff& backoff) const;
    void barrier_for_closing(const std::function<void()>& progress);

    Transport& transport_;
    Launcher& launcher_;
    std::atomic<std::uint64_t> closing_step_ = 0;
    Completion closed_; ///< of the links
    std::unique_ptr<fabric::Fabric> fabric_;
    Registry* registry_;
    Heartbeat heartbeat_;
    PeerAddresses addresses_;
    std::size_t shared_ = 0;
    std::atomic<std::uint16_t> n_channels_ = 0;
    std::array<std::unique_ptr<Channel>, most_channels> channels_;
    batched::Server server_;
    TagMatcher tagged_;
};

} // namespace isoshmem
