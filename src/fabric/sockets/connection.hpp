// A TCP connection between two workers. Messages go between the socket and their own memory with no copy.
#pragma once

#include "fabric/sockets/frames.hpp"
#include "fabric/sockets/socket.hpp"

namespace isoshmem::sockets {

class Worker;

class Connection final : public fabric::Endpoint, Watcher {
public:
    Connection(Worker& worker, int pe) : worker_(worker) { peer = {this, pe}; }

    /// What has been sent before this leaves now.
    void open(Socket socket);

    void send(const fabric::Message& message);

    /// Returns whether anything has come.
    bool read();

    /// The other end may still be using the socket, so that lasts as long as the worker.
    void close(Completion& closed) override;

    std::string describe() const override;
    bool is_connecting() const override { return !socket_ && error_ == 0; }

    /// From now on it is an error if the connection breaks, or has broken.
    void rely_on();

private:
    struct Outgoing {
        FrameHead head;
        fabric::Bytes data;
        Completion* sent;
        std::size_t written = 0;
    };

    bool on_event(std::uint32_t events) override;
    std::size_t write(std::span<iovec> pieces);
    bool write_queued();
    void break_off(int error);

    Worker& worker_;
    Socket socket_;
    std::list<Outgoing> queue_;
    Completion* closing_ = nullptr;
    FrameReader reader_;
    int error_ = 0;
    bool is_relied_on_ = false;
};

} // namespace isoshmem::sockets
