// A PE's ports. Nothing but the handshake is read from a connection until it has proved to be of this job.
#pragma once

#include "base/backoff.hpp"
#include "fabric/sockets/host.hpp"
#include "fabric/sockets/socket.hpp"

#include <functional>
#include <list>

namespace isoshmem::sockets {

class Listener final : Watcher {
public:
    /// Connections that have proved nothing yet. One more pushes out the oldest, and a PE then dials again.
    static constexpr std::size_t most_visitors = 64;
    static constexpr Clock::duration longest_visit = std::chrono::seconds(10);

    /// It is given a connection that has proved itself, and owes that a verdict.
    using Proven = std::function<void(Socket, Handshake&)>;

    Listener(const Host& host, EventSet& events, Proven proven);

    /// The host's key, and then its addresses.
    std::vector<std::byte> address() const;

    bool has_visitors() const { return !visitors_.empty(); }
    void check_time(Clock::time_point now);

private:
    struct Visitor final : Watcher {
        Visitor(Listener& owner, Socket accepted);

        bool on_event(std::uint32_t events) override;

        Listener& listener;
        Socket socket;
        Handshake handshake;
        Clock::time_point arrival = Clock::now();
    };

    bool on_event(std::uint32_t events) override;
    void drop_a_visitor();

    const Host& host_;
    EventSet& events_;
    Proven proven_;
    std::vector<Address> addresses_;
    std::vector<Socket> sockets_;
    std::list<Visitor> visitors_; ///< the oldest first
};

} // namespace isoshmem::sockets
