#include "fabric/sockets/dialer.hpp"

#include "base/error.hpp"

#include <sys/epoll.h>

#include <cstring>

namespace isoshmem::sockets {

using namespace std::chrono_literals;

Dialer::Dialer(Host& host, EventSet& events, const Greeting& greeting, fabric::Bytes address,
               Connected connected)
    : host_(host), events_(events), greeting_(greeting), connected_(std::move(connected)),
      first_(host.last_good_try) {
    std::uint64_t key = 0;
    if (address.size() < sizeof key || (address.size() - sizeof key) % sizeof(Address) != 0) {
        fail("PE {} uses another network or version of Isoshmem. Give every PE the same.", greeting.to);
    }
    std::vector<Address> theirs((address.size() - sizeof key) / sizeof(Address));
    std::memcpy(&key, address.data(), sizeof key);
    std::ranges::copy(address.subspan(sizeof key), std::as_writable_bytes(std::span(theirs)).begin());
    for (const std::size_t index : order_of_trying(theirs, host.all_addresses, key == host.key)) {
        addresses_.push_back(theirs[index]);
    }
    if (addresses_.empty()) {
        fail("cannot connect to PE {}: its host has no address that this one lacks. Check its interfaces and "
             "UCX_NET_DEVICES.",
             greeting.to);
    }
    dial();
}

// Each round of the addresses waits longer than the last. A lone address is left to TCP and the heartbeats.
void Dialer::dial() {
    const auto round = static_cast<int>(tries_ / addresses_.size());
    deadline_ = addresses_.size() > 1 ? Clock::now() + 1s * (1 + round) : Clock::time_point::max();
    handshake_.reset();
    socket_ = Socket::connecting_to(addresses_[(first_ + tries_) % addresses_.size()]);
    socket_ ? socket_.watch(events_, *this, true) : give_up_address(errno);
}

// A listener that is flooded resets connections, so that is no refusal. Nor is EAGAIN, which comes of an
// event that was meant for an earlier socket of the same number.
void Dialer::give_up_address(int error) {
    const Address& address = addresses_[(first_ + tries_++) % addresses_.size()];
    refusals_ =
        error == ECONNRESET || error == EPIPE || error == EAGAIN || error == ETIMEDOUT ? 0 : refusals_ + 1;
    if (refusals_ == addresses_.size()) {
        give_way_to_the_cause();
        abort_job(fmt::format("cannot connect to PE {} at {}: {}. Check whether it died, and the network, "
                              "UCX_NET_DEVICES and any firewall.",
                              greeting_.to, address.text(), std::strerror(error)));
    }
    if (tries_ % addresses_.size() != 0) {
        return dial();
    }
    socket_ = {};
    deadline_ = Clock::now() + 10ms * std::min(tries_, std::size_t{100});
}

void Dialer::check_time(Clock::time_point now) {
    if (now >= deadline_) {
        socket_ ? give_up_address(ETIMEDOUT) : dial();
    }
}

bool Dialer::on_event(std::uint32_t events) {
    if (!handshake_) {
        int error = 0;
        socklen_t size = sizeof error;
        getsockopt(socket_.number(), SOL_SOCKET, SO_ERROR, &error, &size);
        if (error != 0 || (events & EPOLLOUT) == 0) {
            return error != 0 && (give_up_address(error), true);
        }
        handshake_ = Handshake::of_dialer(*host_.options.secret, greeting_);
        socket_.watch(events_, *this);
    }
    const std::optional<Handshake::Status> status = socket_.go_on(*handshake_);
    if (!status || status == Handshake::Status::refused) {
        give_up_address(status ? EACCES : errno);
    } else if (handshake_->has_heard_the_job()) {
        deadline_ = Clock::time_point::max(); // the peer may count on this connection from now on
        host_.last_good_try = (first_ + tries_) % addresses_.size();
        if (status == Handshake::Status::crossed) {
            socket_ = {};
        } else if (status == Handshake::Status::accepted) {
            Connected(std::move(connected_))(std::move(socket_));
        }
    }
    return true;
}

} // namespace isoshmem::sockets
