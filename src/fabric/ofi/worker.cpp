#include "fabric/ofi/worker.hpp"

namespace isoshmem::ofi {
namespace {

/// Starts each message. Its header, its sender's address and its data follow.
struct Frame {
    std::uint64_t size;
    std::uint64_t tag; ///< 0 if the data is here
    std::int32_t pe;
    std::uint16_t worker;
    std::uint16_t header_size;
    std::uint32_t address_size; ///< 0 once its sender knows that the receiver has it
    std::uint16_t in_place;
    std::uint16_t is_request;
};

// Up to this size, two copies cost less than a second message.
constexpr std::size_t longest_copied_in_place = 15 * kib;

// cxi has 48 bits. The count comes round after 64 million long messages of one PE.
std::uint64_t tag_for(int pe, std::uint32_t count) {
    constexpr int count_bits = 26;
    return static_cast<std::uint64_t>(pe + 1) << count_bits | (count & ((1U << count_bits) - 1));
}

std::uint64_t name_of(int pe, std::uint16_t worker) {
    return static_cast<std::uint64_t>(pe) << 16 | worker;
}

} // namespace

Worker::Worker(Process& process, std::shared_ptr<Queues> queues, std::uint16_t number,
               fabric::Receiver& receiver)
    : process_(process), queues_(std::move(queues)), number_(number), receiver_(receiver) {
    queues_->expects_hang_ups = &expects_hang_ups;
    // The provider keeps what finds no buffer.
    for (int count = number == 0 ? 16 : 4; count != 0; --count) {
        post_buffer();
    }
}

Correspondent& Worker::correspondent(int pe, std::uint16_t worker, fabric::Bytes address) {
    Correspondent& peer = correspondents_[name_of(pe, worker)];
    if (peer.address == FI_ADDR_UNSPEC) {
        peer.pe = pe;
        peer.address = queues_->insert(address, pe);
    }
    return peer;
}

fabric::Endpoint& Worker::connect(int pe, fabric::Bytes address) {
    return endpoints_.emplace_back(*queues_, correspondent(pe, 0, address), process_.settings,
                                   process_.does_rdma);
}

void Worker::post_buffer() {
    Request& request = queues_->take(Queues::large_buffer);
    queues_->submit(request, {.kind = Operation::Kind::receive,
                              .peer = &queues_->anybody,
                              .local = request.buffer,
                              .requester = this});
}

// The pieces share the tag, and are matched in order.
void Worker::move_long(Operation::Kind kind, Destination& peer, std::uint64_t tag, std::span<std::byte> data,
                       Completion* done) {
    const std::size_t longest = std::min(queues_->domain.info->ep_attr->max_msg_size, gib / 2);
    for (std::size_t at = 0; at < data.size(); at += longest) {
        queues_->submit(queues_->take(), {.kind = kind,
                                          .peer = &peer,
                                          .local = data.subspan(at, std::min(longest, data.size() - at)),
                                          .flags = kind == Operation::Kind::send ? FI_INJECT_COMPLETE : 0,
                                          .tag = tag,
                                          .done = done});
    }
}

void Worker::send(fabric::Peer to, const fabric::Message& message) {
    Correspondent& peer = *static_cast<Correspondent*>(to.handle);
    peer.has_been_sent_to = true;
    const fabric::Bytes address =
        message.is_request && !peer.has_our_address ? queues_->address() : fabric::Bytes();
    const std::size_t front = sizeof(Frame) + message.header.size() + address.size();
    const bool is_long =
        message.data.size() > (message.in_place ? longest_copied_in_place : Queues::large_buffer - front);
    const Frame frame{message.data.size(),
                      is_long ? tag_for(process_.my_pe, process_.long_messages++) : 0,
                      process_.my_pe,
                      number_,
                      static_cast<std::uint16_t>(message.header.size()),
                      static_cast<std::uint32_t>(address.size()),
                      message.in_place,
                      message.is_request};
    const fabric::Bytes copied = is_long ? fabric::Bytes() : message.data;
    Request& request = queues_->take(front + copied.size());
    auto end = request.buffer.begin();
    for (const fabric::Bytes part :
         {fabric::Bytes(std::as_bytes(std::span(&frame, 1))), message.header, address, copied}) {
        end = std::ranges::copy(part, end).out;
    }
    queues_->submit(request, {.kind = Operation::Kind::send,
                              .peer = &peer,
                              .local = {request.buffer.begin(), end},
                              .flags = FI_INJECT_COMPLETE});
    if (is_long) {
        move_long(Operation::Kind::send, peer, frame.tag,
                  {const_cast<std::byte*>(message.data.data()), message.data.size()}, message.sent);
    }
}

// A payload is its tag.
void Worker::receive(fabric::Payload* payload, std::span<std::byte> dest, int /*pe*/, Completion& done) {
    move_long(Operation::Kind::receive, queues_->anybody, reinterpret_cast<std::uint64_t>(payload), dest,
              &done);
}

void Worker::on_end(Request& request, std::size_t size) {
    if (size >= sizeof(Frame)) { // an endpoint closes with an empty message
        deliver(request.buffer.first(size));
    }
    post_buffer();
}

void Worker::deliver(fabric::Bytes bytes) {
    Frame frame{};
    std::memcpy(&frame, bytes.data(), sizeof frame);
    const std::size_t front = sizeof frame + frame.header_size + frame.address_size;
    if (bytes.size() < front || bytes.size() - front != (frame.tag == 0 ? frame.size : 0)) {
        return; // from another job
    }
    const fabric::Bytes header = bytes.subspan(sizeof frame, frame.header_size);
    if (frame.address_size != 0) {
        correspondent(frame.pe, frame.worker,
                      bytes.subspan(sizeof frame + header.size(), frame.address_size));
    }
    Correspondent* reply_to = nullptr;
    if (const auto known = correspondents_.find(name_of(frame.pe, frame.worker));
        known != correspondents_.end()) {
        known->second.has_our_address = true;
        reply_to = frame.is_request != 0 ? &known->second : nullptr;
    }
    if (frame.tag == 0 || frame.in_place != 0) {
        receiver_.receive({header, frame.size, frame.tag == 0 ? bytes.data() + front : nullptr,
                           reinterpret_cast<fabric::Payload*>(frame.tag), reply_to});
        return;
    }
    Assembly& assembly = assemblies_.emplace_back();
    assembly.header.assign(header.begin(), header.end());
    assembly.data.resize(frame.size);
    assembly.reply_to = reply_to;
    move_long(Operation::Kind::receive, queues_->anybody, frame.tag, assembly.data, &assembly.arrived);
}

bool Worker::poll() {
    const bool has_progressed = queues_->poll();
    assemblies_.remove_if([&](const Assembly& one) {
        return one.arrived.done() &&
               (receiver_.receive({one.header, one.data.size(), one.data.data(), nullptr, one.reply_to}),
                true);
    });
    return has_progressed;
}

} // namespace isoshmem::ofi
