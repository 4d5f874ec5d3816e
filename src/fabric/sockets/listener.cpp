#include "fabric/sockets/listener.hpp"

#include "base/error.hpp"

#include <cstring>

namespace isoshmem::sockets {

Listener::Listener(const Host& host, EventSet& events, Proven proven)
    : host_(host), events_(events), proven_(std::move(proven)) {
    const auto [first, last] = host.options.settings.ports;
    const int count = last - first + 1;
    for (const Interface& interface : host.interfaces) {
        Address address = interface.address;
        Socket socket;
        // The PEs of a host begin at different ports.
        for (int step = 0; step < count && !socket && (step == 0 || errno == EADDRINUSE); ++step) {
            address.port = static_cast<std::uint16_t>(first + (host.options.my_pe + step) % count);
            socket = Socket::listening_at(address);
        }
        if (socket) {
            sockets_.emplace_back(std::move(socket)).watch(events, *this);
            addresses_.push_back(address);
        } else if (errno != EADDRNOTAVAIL) { // as an IPv6 address is until it is known to be unique
            fail("cannot listen on {}: {}. Each PE of a host needs a free port; see SHMEM_PORTS.",
                 interface.name, std::strerror(errno));
        }
    }
    if (addresses_.empty()) {
        fail("no network interface is up and has an address. Check the interfaces, and UCX_NET_DEVICES.");
    }
}

std::vector<std::byte> Listener::address() const {
    std::vector<std::byte> bytes;
    std::ranges::copy(std::as_bytes(std::span(&host_.key, 1)), std::back_inserter(bytes));
    std::ranges::copy(std::as_bytes(std::span(addresses_)), std::back_inserter(bytes));
    return bytes;
}

// A few at a time, so that a flood leaves time for the job's messages, and for the visitors' handshakes.
bool Listener::on_event(std::uint32_t) {
    std::size_t count = 0;
    try {
        for (const Socket& listening : sockets_) {
            const std::size_t last = count + most_visitors / 8;
            for (Socket accepted; count < last && (accepted = listening.accept()); ++count) {
                if (visitors_.size() >= most_visitors) {
                    drop_a_visitor();
                }
                visitors_.emplace_back(*this, std::exchange(accepted, {})).on_event(0);
            }
        }
    } catch (const Error&) {
        // Descriptors have run out, which a stranger must not be able to bring about. Linux says so even if
        // nobody waits, and only the first call is sure that somebody does.
        if (count == 0) {
            visitors_.empty() ? throw : drop_a_visitor();
        }
    }
    return true;
}

void Listener::drop_a_visitor() {
    const auto silent = std::ranges::find_if(
        visitors_, [](const Visitor& visitor) { return !visitor.handshake.has_heard_the_job(); });
    visitors_.erase(silent != visitors_.end() ? silent : visitors_.begin());
}

void Listener::check_time(Clock::time_point now) {
    while (!visitors_.empty() && now - visitors_.front().arrival > longest_visit) {
        visitors_.pop_front();
    }
}

Listener::Visitor::Visitor(Listener& owner, Socket accepted)
    : listener(owner), socket(std::move(accepted)),
      handshake(Handshake::of_listener(*owner.host_.options.secret, owner.host_.options.my_pe,
                                       owner.host_.options.n_pes)) {
    socket.watch(owner.events_, *this);
}

bool Listener::Visitor::on_event(std::uint32_t) {
    const std::optional<Handshake::Status> status = socket.go_on(handshake);
    if (status == Handshake::Status::proven) {
        listener.proven_(std::move(socket), handshake);
    }
    if (status != Handshake::Status::reading) {
        listener.visitors_.remove_if([this](const Visitor& visitor) { return &visitor == this; });
    }
    return true;
}

} // namespace isoshmem::sockets
