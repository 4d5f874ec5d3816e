#include "transport/messages.hpp"

namespace isoshmem {
namespace {

ucp_tag_t tag_of(std::uint64_t topic, int from) {
    return mix_hash(topic, static_cast<std::uint64_t>(from));
}

} // namespace

void Message::send(Channel& service, std::uint64_t topic, int from, int to, std::span<const std::byte> data) {
    pe_ = to;
    completion_.expect();
    const ucp_request_param_t parameters = calling<&Message::sent>(this);
    service.with_endpoint(to, [&](ucp_worker_h, ucp_ep_h endpoint) {
        follow_up<&Message::sent>(
            ucx().tag_send(endpoint, data.data(), data.size(), tag_of(topic, from), &parameters), this);
    });
}

void Message::receive(Channel& service, std::uint64_t topic, int from, std::span<std::byte> buffer) {
    pe_ = from;
    size_ = buffer.size();
    completion_.expect();
    ucp_request_param_t parameters{};
    parameters.op_attr_mask =
        UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
    parameters.user_data = this;
    parameters.cb.recv = [](void* request, ucs_status_t status, const ucp_tag_recv_info_t* info,
                            void* self) noexcept {
        within_callback([&] {
            static_cast<Message*>(self)->received(status, info);
            ucx().request_free(request);
        });
    };
    service.with_endpoint(from, [&](ucp_worker_h worker, ucp_ep_h) {
        ucs_status_ptr_t request = ucx().tag_recv(worker, buffer.data(), buffer.size(), tag_of(topic, from),
                                                  ~ucp_tag_t{0}, &parameters);
        if (UCS_PTR_IS_ERR(request)) {
            check_traffic(UCS_PTR_STATUS(request), from);
        }
    });
}

void Message::sent(ucs_status_t status) {
    check_traffic(status, pe_);
    completion_.finish();
}

void Message::received(ucs_status_t status, const ucp_tag_recv_info_t* info) {
    if (status != UCS_ERR_MESSAGE_TRUNCATED) {
        check_traffic(status, pe_);
    }
    fits_ = status == UCS_OK && info->length == size_;
    completion_.finish();
}

} // namespace isoshmem
