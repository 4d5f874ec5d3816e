#include "fabric/sockets/socket.hpp"

#include "base/error.hpp"

#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/resource.h>

namespace isoshmem::sockets {
namespace {

// Doubles the soft limit if this descriptor is in its upper half.
bool make_room_beyond(rlim_t descriptor) {
    rlimit limit{};
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || descriptor < limit.rlim_cur / 2 ||
        limit.rlim_cur == limit.rlim_max) {
        return false;
    }
    limit.rlim_cur = std::min(2 * limit.rlim_cur + 1, limit.rlim_max);
    return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

Descriptor open_with(const auto& call) {
    Descriptor descriptor(call());
    if (!descriptor && errno == EMFILE) {
        descriptor = Descriptor(make_room_beyond(RLIM_INFINITY) ? call() : (errno = EMFILE, -1));
    }
    if (!descriptor && (errno == EMFILE || errno == ENFILE)) {
        fail("cannot open a socket: too many open files. Raise the hard limit (ulimit -Hn).");
    }
    if (descriptor) {
        make_room_beyond(static_cast<rlim_t>(descriptor.number()));
    }
    return descriptor && descriptor.number() <= STDERR_FILENO ? descriptor.above_standard_streams()
                                                              : std::move(descriptor);
}

void switch_on(const Socket& socket, int level, int option) {
    const int on = 1;
    setsockopt(socket.number(), level, option, &on, sizeof on);
}

int open_for(const Address& address) {
    return socket(address.is_ipv4() ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

} // namespace

EventSet::EventSet() : epoll_(open_with([] { return epoll_create1(EPOLL_CLOEXEC); })) {
    if (!epoll_) {
        fail_with_errno("cannot create an epoll set");
    }
}

// A watcher may close other sockets, so events name a descriptor and not its watcher.
bool EventSet::poll() {
    std::array<epoll_event, 64> ready; // NOLINT(cppcoreguidelines-pro-type-member-init): the kernel fills it
    const int count = epoll_wait(descriptor(), ready.data(), ready.size(), 0);
    bool has_progressed = false;
    for (const epoll_event& event : std::span(ready).first(static_cast<std::size_t>(std::max(count, 0)))) {
        if (const auto watcher = watchers_.find(int{event.data.fd}); watcher != watchers_.end()) {
            has_progressed = watcher->second->on_event(event.events) || has_progressed;
        }
    }
    return has_progressed;
}

// Closing would leave it in the set for as long as a forked child has a copy.
void Socket::stop_watching() {
    if (descriptor_ && events_ != nullptr) {
        epoll_ctl(events_->descriptor(), EPOLL_CTL_DEL, number(), nullptr);
        events_->watchers_.erase(number());
    }
}

Socket& Socket::operator=(Socket&& other) noexcept {
    stop_watching();
    descriptor_ = std::move(other.descriptor_);
    events_ = other.events_;
    return *this;
}

Socket Socket::made_by(const auto& call) {
    Socket made;
    made.descriptor_ = open_with(call);
    if (made) {
        switch_on(made, IPPROTO_TCP, TCP_NODELAY);
    }
    return made;
}

Socket Socket::listening_at(Address& address) {
    Socket made = made_by([&] { return open_for(address); });
    sockaddr_storage storage = address.for_socket();
    auto* const name = reinterpret_cast<sockaddr*>(&storage);
    socklen_t size = sizeof storage;
    if (made) {
        // Or an earlier job's connections would keep a port for a minute.
        switch_on(made, SOL_SOCKET, SO_REUSEADDR);
    }
    if (!made || bind(made.number(), name, size) != 0 || listen(made.number(), SOMAXCONN) != 0 ||
        getsockname(made.number(), name, &size) != 0) {
        return {};
    }
    address.port = Address::of(name).value_or(address).port;
    return made;
}

Socket Socket::connecting_to(const Address& address) {
    Socket made = made_by([&] { return open_for(address); });
    const sockaddr_storage storage = address.for_socket();
    if (!made || (connect(made.number(), reinterpret_cast<const sockaddr*>(&storage), sizeof storage) != 0 &&
                  errno != EINPROGRESS)) {
        return {};
    }
    return made;
}

Socket Socket::accept() const {
    return made_by([&] { return accept4(number(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC); });
}

void Socket::watch(EventSet& events, Watcher& watcher, bool for_output) {
    epoll_event event{EPOLLIN | (for_output ? unsigned{EPOLLOUT} : 0), {.fd = number()}};
    if (epoll_ctl(events.descriptor(), events_ != nullptr ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, number(),
                  &event) != 0) {
        fail_with_errno("cannot watch a socket");
    }
    events_ = &events;
    events.watchers_[number()] = &watcher;
}

bool Socket::send_output_of(Handshake& handshake) const {
    const fabric::Bytes output = handshake.take_output();
    return output.empty() ||
           send(number(), output.data(), output.size(), MSG_NOSIGNAL) == static_cast<ssize_t>(output.size());
}

std::optional<Handshake::Status> Socket::go_on(Handshake& handshake) const {
    while (send_output_of(handshake)) {
        const std::span<std::byte> room = handshake.room();
        const ssize_t count = recv(number(), room.data(), room.size(), 0);
        if (count <= 0) {
            errno = count == 0 ? ECONNRESET : errno;
            return errno == EAGAIN ? std::optional(Handshake::Status::reading) : std::nullopt;
        }
        if (const auto status = handshake.received(static_cast<std::size_t>(count));
            status != Handshake::Status::reading) {
            return status;
        }
    }
    return std::nullopt;
}

} // namespace isoshmem::sockets
