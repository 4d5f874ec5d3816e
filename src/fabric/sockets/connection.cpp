#include "fabric/sockets/connection.hpp"

#include "base/error.hpp"
#include "fabric/sockets/worker.hpp"

#include <sys/epoll.h>
#include <sys/uio.h>

#include <cstring>

namespace isoshmem::sockets {
namespace {

iovec piece_of(fabric::Bytes bytes) {
    return {const_cast<std::byte*>(bytes.data()), bytes.size()};
}

} // namespace

void Connection::open(Socket socket) {
    socket_ = std::move(socket);
    socket_.watch(worker_.events, *this, !queue_.empty());
    write_queued();
}

// Gives the bytes that the socket has taken.
std::size_t Connection::write(std::span<iovec> pieces) {
    msghdr message{};
    message.msg_iov = pieces.data();
    message.msg_iovlen = pieces.size();
    const ssize_t count = pieces.size() == 1
                              ? ::send(socket_.number(), pieces[0].iov_base, pieces[0].iov_len, MSG_NOSIGNAL)
                              : sendmsg(socket_.number(), &message, MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN) {
        break_off(errno);
    }
    return static_cast<std::size_t>(std::max(count, ssize_t{0}));
}

void Connection::send(const fabric::Message& message) {
    Outgoing next{FrameHead(message), message.data, message.sent};
    // The kernel takes one piece sooner than two.
    if (FrameHead& head = next.head; next.data.size() <= head.bytes.size() - head.size) {
        std::ranges::copy(next.data, head.bytes.data() + head.size);
        head.size += std::exchange(next.data, {}).size();
    }
    if (socket_ && queue_.empty()) [[likely]] {
        std::array pieces{piece_of({next.head.bytes.data(), next.head.size}), piece_of(next.data)};
        next.written = write(std::span(pieces).first(next.data.empty() ? 1 : 2));
        if (next.written == next.head.size + next.data.size()) [[likely]] {
            return;
        }
        socket_ ? socket_.watch(worker_.events, *this, true) : void();
    }
    if (error_ == 0) {
        queue_.push_back(next);
        message.sent != nullptr ? message.sent->expect() : void();
    }
}

bool Connection::write_queued() {
    if (queue_.empty()) {
        return false;
    }
    std::array<iovec, 64> pieces{};
    std::size_t count = 0;
    for (auto next = queue_.begin(); next != queue_.end() && count < pieces.size(); ++next) {
        const std::size_t of_head = std::min(next->written, next->head.size);
        pieces.at(count++) = piece_of({next->head.bytes.data() + of_head, next->head.size - of_head});
        pieces.at(count++) = piece_of(next->data.subspan(next->written - of_head));
    }
    const std::size_t taken = write(std::span(pieces).first(count));
    for (std::size_t left = taken; !queue_.empty(); queue_.pop_front()) {
        Outgoing& first = queue_.front();
        const std::size_t unwritten = first.head.size + first.data.size() - first.written;
        if (left < unwritten && error_ == 0) {
            first.written += left;
            return taken != 0;
        }
        left -= std::min(left, unwritten);
        first.sent != nullptr ? first.sent->finish() : void();
    }
    socket_ ? socket_.watch(worker_.events, *this) : void();
    closing_ != nullptr ? std::exchange(closing_, nullptr)->finish() : void();
    return true;
}

// A few reads at most, so that the other connections get their turn.
bool Connection::read() {
    constexpr int most_reads = 8;
    int reads = 0;
    for (bool is_full = true; socket_ && is_full && reads < most_reads; ++reads) {
        const auto [rest, scratch] = reader_.room(worker_.scratch);
        std::array pieces{piece_of(rest), piece_of(scratch)};
        const ssize_t count = rest.empty() ? recv(socket_.number(), scratch.data(), scratch.size(), 0)
                                           : readv(socket_.number(), pieces.data(), pieces.size());
        if (count <= 0) {
            if (count == 0 || errno != EAGAIN) {
                break_off(count == 0 ? ECONNRESET : errno);
                write_queued();
            }
            break;
        }
        is_full = static_cast<std::size_t>(count) == rest.size() + scratch.size();
        if (!reader_.received(static_cast<std::size_t>(count), worker_.scratch, worker_.receiver, this)) {
            abort_job(fmt::format("PE {} sent a malformed message. Please report this as a bug.", peer.pe));
        }
    }
    return reads != 0;
}

bool Connection::on_event(std::uint32_t events) {
    const bool has_written = (events & EPOLLOUT) != 0 && write_queued();
    return ((events & ~unsigned{EPOLLOUT}) != 0 && read()) || has_written;
}

void Connection::break_off(int error) {
    if (error == EFAULT) {
        abort_job(
            fmt::format("cannot transfer between this PE and PE {}, since a buffer is not mapped. Check the "
                        "count, and keep a buffer until its transfer is complete.",
                        peer.pe));
    }
    error_ = error_ != 0 ? error_ : error;
    socket_ = {};
    is_relied_on_ ? rely_on() : void();
}

void Connection::rely_on() {
    is_relied_on_ = true;
    if (error_ != 0 && !worker_.expects_hang_ups) {
        give_way_to_the_cause();
        abort_job(fmt::format("lost the connection to PE {}: {}. Check whether it died, and the network.",
                              peer.pe, std::strerror(error_)));
    }
}

void Connection::close(Completion& closed) {
    if (queue_.empty()) {
        worker_.stop_dialing(peer.pe);
    } else {
        (closing_ = &closed)->expect();
    }
}

std::string Connection::describe() const {
    sockaddr_storage storage{};
    socklen_t size = sizeof storage;
    auto* const name = reinterpret_cast<sockaddr*>(&storage);
    const std::optional<Address> own =
        getsockname(socket_.number(), name, &size) == 0 ? Address::of(name) : std::nullopt;
    for (const Interface& interface : worker_.host.interfaces) {
        if (own && interface.address.bytes == own->bytes) {
            return "tcp/" + interface.name;
        }
    }
    return "tcp";
}

} // namespace isoshmem::sockets
