#include "fabric/sockets/worker.hpp"

namespace isoshmem::sockets {

Worker::Worker(Host& shared, fabric::Receiver& handler, bool listens) : host(shared), receiver(handler) {
    if (listens) {
        listener_ = std::make_unique<Listener>(host, events, [this](Socket socket, Handshake& handshake) {
            admit(std::move(socket), handshake);
        });
    }
}

fabric::Endpoint& Worker::connect(int pe, fabric::Bytes address) {
    Connection& connection = by_pe_.try_emplace(pe, *this, pe).first->second;
    connection.rely_on();
    if (connection.is_connecting()) {
        const int me = host.options.my_pe;
        const Greeting greeting{.from = me, .to = pe, .dialer_listens = listener_ && pe != me ? 1U : 0U};
        dialers_.try_emplace(pe, host, events, greeting, address, [this, pe, &connection](Socket socket) {
            dialers_.erase(pe);
            connection.open(std::move(socket));
        });
    }
    return connection;
}

// When two PEs dial each other at once, the connection of the lower one is kept.
void Worker::admit(Socket socket, Handshake& handshake) {
    const int pe = handshake.greeting().from;
    const bool is_shared = handshake.greeting().dialer_listens != 0;
    const auto earlier = by_pe_.find(pe);
    const bool accepts =
        !is_shared || earlier == by_pe_.end() || (earlier->second.is_connecting() && pe < host.options.my_pe);
    handshake.give_verdict(accepts);
    if (!socket.send_output_of(handshake) || !accepts) {
        return;
    }
    if (is_shared) {
        dialers_.erase(pe);
    }
    (is_shared ? by_pe_.try_emplace(pe, *this, pe).first->second : others_.emplace_back(*this, pe))
        .open(std::move(socket));
}

void Worker::send(fabric::Peer to, const fabric::Message& message) {
    constexpr int direct_polls = 128;
    last_sender_ = static_cast<Connection*>(to.handle);
    direct_polls_left_ = direct_polls;
    last_sender_->send(message);
}

bool Worker::poll() {
    constexpr int direct_reads = 4;
    constexpr unsigned most_polls_for_one_connection = 16;
    if (direct_polls_left_ > 0 && ++polls_ % most_polls_for_one_connection != 0) {
        const int polls_left =
            std::exchange(direct_polls_left_, 0); // one answer ends it, until the next send
        for (int read = 0; read < direct_reads; ++read) {
            if (last_sender_->read()) {
                return true;
            }
        }
        direct_polls_left_ = polls_left - 1;
    }
    const bool has_progressed = events.poll();
    if (!dialers_.empty() || (listener_ && listener_->has_visitors())) [[unlikely]] {
        const Clock::time_point now = Clock::now();
        for (auto& [pe, dialer] : dialers_) {
            dialer.check_time(now);
        }
        listener_ ? listener_->check_time(now) : void();
    }
    return has_progressed;
}

int Worker::arm() {
    return events.descriptor();
}

} // namespace isoshmem::sockets
