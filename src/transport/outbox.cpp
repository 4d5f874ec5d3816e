#include "transport/outbox.hpp"

#include <utility>

namespace isoshmem::am {
namespace {

// Over TCP, UCX starts a rendezvous at sizes at which its round trip costs more than the copy it saves.
constexpr std::size_t shortest_tcp_rendezvous = 128 * kib;

} // namespace

void Packet::sent(ucs_status_t status) {
    check_traffic(status, destination_);
    bulk_records_size = 0;
    home_.idle_.push_back(this);
    if (completion_ != nullptr) {
        std::exchange(completion_, nullptr)->finish();
    }
}

Packet& Outbox::take() {
    if (idle_.empty()) {
        return *packets_.emplace_back(std::make_unique<Packet>(*this));
    }
    Packet& packet = *idle_.back();
    idle_.pop_back();
    return packet;
}

void Outbox::send_in_place(const Envelope& to, Packet& packet, Bytes data, Completion* reusable) {
    if (reusable != nullptr) {
        reusable->expect();
    }
    packet.completion_ = reusable;
    post(to, packet, data,
         !has_rdma_ && data.size() < shortest_tcp_rendezvous ? unsigned{UCP_AM_SEND_FLAG_EAGER} : 0);
}

void Outbox::post(const Envelope& to, Packet& packet, Bytes data, unsigned flags) {
    packet.destination_ = to.pe;
    ucp_request_param_t parameters = calling<&Packet::sent>(&packet);
    parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;

    parameters.flags = flags | (to.id == request_id ? unsigned{UCP_AM_SEND_FLAG_REPLY} : 0);
    follow_up<&Packet::sent>(ucx().am_send(to.endpoint, to.id, &packet.header,
                                           sizeof(Header) + packet.bulk_records_size, data.data(),
                                           data.size(), &parameters),
                             &packet);
}

} // namespace isoshmem::am
