#include "transport/am/message_pool.hpp"

#include "transport/select_route.hpp"

#include <utility>

namespace isoshmem::am {

void Message::sent(ucs_status_t status) {
    check_traffic(status, destination_);
    bulk_records_size = 0;
    pool_.idle_.push_back(this);
    if (completion_ != nullptr) {
        std::exchange(completion_, nullptr)->finish();
    }
}

Message& MessagePool::take() {
    if (idle_.empty()) {
        return *messages_.emplace_back(std::make_unique<Message>(*this));
    }
    Message& message = *idle_.back();
    idle_.pop_back();
    return message;
}

void MessagePool::send_in_place(const Destination& to, Message& message, Bytes data, Completion* reusable) {
    if (reusable != nullptr) {
        reusable->expect();
    }
    message.completion_ = reusable;
    post(to, message, data,
         !has_rdma_ && data.size() < shortest_tcp_put_in_place ? unsigned{UCP_AM_SEND_FLAG_EAGER} : 0);
}

void MessagePool::post(const Destination& to, Message& message, Bytes data, unsigned flags) {
    message.destination_ = to.pe;
    ucp_request_param_t parameters = calling<&Message::sent>(&message);
    parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;

    parameters.flags = flags | (to.id == request_id ? unsigned{UCP_AM_SEND_FLAG_REPLY} : 0);
    follow_up<&Message::sent>(ucx().am_send(to.endpoint, to.id, &message.header,
                                            sizeof(Header) + message.bulk_records_size, data.data(),
                                            data.size(), &parameters),
                              &message);
}

} // namespace isoshmem::am
