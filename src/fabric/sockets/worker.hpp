// A set of connections that one thread at a time serves.
//
// Two listening workers share one connection, so that each message acknowledges the last one from the other
// end. TCP would otherwise send a packet of its own for that.
#pragma once

#include "fabric/sockets/connection.hpp"
#include "fabric/sockets/dialer.hpp"
#include "fabric/sockets/listener.hpp"

#include <map>

namespace isoshmem::sockets {

class Worker final : public fabric::Worker {
public:
    Worker(Host& shared, fabric::Receiver& handler, bool listens);

    std::vector<std::byte> address() const override { return listener_->address(); }
    fabric::Endpoint& connect(int pe, fabric::Bytes address) override;
    void send(fabric::Peer to, const fabric::Message& message) override;
    void receive(fabric::Payload* payload, std::span<std::byte> dest, int, Completion& done) override {
        FrameReader::deliver(*payload, dest.data(), done);
    }
    bool poll() override;
    int arm() override;

    // For its connections.
    void stop_dialing(int pe) { dialers_.erase(pe); }

    Host& host;
    fabric::Receiver& receiver;
    EventSet events;
    FrameReader::Scratch scratch{};

private:
    void admit(Socket socket, Handshake& handshake);

    std::unordered_map<int, Connection> by_pe_;
    std::list<Connection> others_; ///< from peers' workers that do not listen
    std::map<int, Dialer> dialers_;
    std::unique_ptr<Listener> listener_;

    // An answer is expected on the connection that last sent, and reading that directly saves a system call.
    Connection* last_sender_ = nullptr;
    int direct_polls_left_ = 0;
    unsigned polls_ = 0;
};

} // namespace isoshmem::sockets
