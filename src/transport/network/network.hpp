// Everything that a PE has on the network, in the order in which it is set up and taken down. A job whose PEs
// all map each other has none of it.
#pragma once

#include "job/layout.hpp"
#include "transport/am/server.hpp"
#include "transport/network/channel_pool.hpp"
#include "transport/ucx/context.hpp"

namespace isoshmem {

class Network {
public:
    /// Starts UCX, makes the result the transport's network, and puts its address. After the launcher's next
    /// fence it can carry tagged messages and pings.
    static Network& start(Transport& transport, Launcher& launcher, bool loopback_only);

    NicReport examine();

    /// Collective, for start-up. `values` has a place for each PE, and this PE's is filled.
    void allgather(std::span<std::byte> values, std::size_t value_size);

    /// Collective. Registers the segments and the packets, and exchanges keys.
    void open();

    /// Collective. The agent must have stopped, and no other thread may issue operations.
    void close();

    /// For the watchdog: the step that close is in, if any. There are no heartbeats then.
    std::optional<std::uint64_t> closing_step() const {
        const std::uint64_t step = closing_step_;
        return step != 0 ? std::optional(step) : std::nullopt;
    }

    /// After close, in place of destruction at exit. UCX's own thread serves a worker's sockets, and UCX's
    /// destructor frees that thread's tables without stopping it.
    void retire();

    /// In place of close, at an exit that completes nothing. Waits until no other thread is in UCX.
    void abandon();

    UcxContext& ucx_context() { return context_; }
    PeerAddresses& addresses() { return addresses_; }
    ChannelPool& channels() { return channels_; }
    am::Server& server() { return *server_; }

    /// Null if no transfer can use a registration.
    Registry* registry() { return registers_memory_ ? &context_.registry() : nullptr; }

    /// If set before the first allgather, it is called once a second for each channel, under the worker's
    /// lock.
    std::function<void(Channel&)> heartbeat;

private:
    void poll_all(Backoff& backoff);
    void barrier_for_closing(const std::function<void()>& progress);

    Network(Transport& transport, Launcher& launcher, bool loopback_only);

    Transport& transport_;
    Launcher& launcher_;
    bool registers_memory_;
    std::atomic<std::uint64_t> closing_step_ = 0;
    Completion closed_; ///< of the links, which may report it as late as their worker's destruction
    UcxContext context_;
    PeerAddresses addresses_;
    std::unique_ptr<am::Server> server_; ///< outlives the worker that calls it
    ChannelPool channels_;
};

} // namespace isoshmem
