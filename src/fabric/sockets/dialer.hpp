// Tries a peer's addresses in turn, until one of them proves to be that peer.
#pragma once

#include "base/backoff.hpp"
#include "fabric/sockets/host.hpp"
#include "fabric/sockets/socket.hpp"

#include <functional>

namespace isoshmem::sockets {

class Dialer final : Watcher {
public:
    /// It is given the socket, and may destroy the dialer.
    using Connected = std::function<void(Socket)>;

    /// `address` is what the peer's Listener has published. If every address refuses, that ends the job.
    Dialer(Host& host, EventSet& events, const Greeting& greeting, fabric::Bytes address,
           Connected connected);

    /// Gives up an address that has been silent for too long.
    void check_time(Clock::time_point now);

private:
    bool on_event(std::uint32_t events) override;
    void dial();
    void give_up_address(int error);

    Host& host_;
    EventSet& events_;
    Greeting greeting_;
    Connected connected_;
    std::vector<Address> addresses_;
    std::size_t first_;
    std::size_t tries_ = 0;
    std::size_t refusals_ = 0; ///< in a row
    Socket socket_;
    std::optional<Handshake> handshake_;
    Clock::time_point deadline_;
};

} // namespace isoshmem::sockets
