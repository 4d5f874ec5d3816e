// Non-blocking TCP sockets, and the epoll set that watches a worker's.
#pragma once

#include "base/descriptor.hpp"
#include "fabric/sockets/addresses.hpp"
#include "fabric/sockets/handshake.hpp"

#include <unordered_map>

namespace isoshmem::sockets {

class Watcher {
public:
    /// The socket may be ready. Returns whether anything has happened.
    virtual bool on_event(std::uint32_t events) = 0;

protected:
    ~Watcher() = default;
};

class EventSet {
public:
    EventSet();

    int descriptor() const { return epoll_.number(); }

    /// Tells the watchers of the sockets that are ready.
    bool poll();

private:
    friend class Socket;

    Descriptor epoll_;
    std::unordered_map<int, Watcher*> watchers_;
};

/// Raises the soft limit on open files as sockets use it up, so that the program keeps its share.
class Socket {
public:
    Socket() = default;
    Socket(Socket&& other) noexcept = default;
    Socket& operator=(Socket&& other) noexcept;
    ~Socket() { stop_watching(); }

    // Each gives an empty socket if it fails, and errno says why. A lack of descriptors throws an Error.
    static Socket listening_at(Address& address);
    static Socket connecting_to(const Address& address);
    Socket accept() const;

    explicit operator bool() const { return static_cast<bool>(descriptor_); }
    int number() const { return descriptor_.number(); }

    /// In place of any earlier watcher. It always hears of input and errors.
    void watch(EventSet& events, Watcher& watcher, bool for_output = false);

    /// Sends what the handshake has to say, and reads as far as it can. A broken connection gives nothing.
    std::optional<Handshake::Status> go_on(Handshake& handshake) const;

    /// False if the connection is broken. A handshake is far shorter than any socket's buffer.
    bool send_output_of(Handshake& handshake) const;

private:
    static Socket made_by(const auto& call);
    void stop_watching();

    Descriptor descriptor_;
    EventSet* events_ = nullptr;
};

} // namespace isoshmem::sockets
