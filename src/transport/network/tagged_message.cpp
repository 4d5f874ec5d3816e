#include "transport/network/tagged_message.hpp"

namespace isoshmem {
namespace {

ucp_tag_t tag_of(std::uint64_t topic, int from) {
    return mix_hash(topic, static_cast<std::uint64_t>(from));
}

} // namespace

void TaggedMessage::send(Channel& service, std::uint64_t topic, int from, int to,
                         std::span<const std::byte> data) {
    pe_ = to;
    completion_.expect();
    const ucp_request_param_t parameters = calling<&TaggedMessage::sent>(this);
    Link& link = service.links().link_to(to);
    const std::scoped_lock lock(service.worker());
    link.needs_ping = true;
    follow_up<&TaggedMessage::sent>(
        ucx().tag_send(link.endpoint(), data.data(), data.size(), tag_of(topic, from), &parameters), this);
}

void TaggedMessage::receive(Channel& service, std::uint64_t topic, int from, std::span<std::byte> buffer) {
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
            static_cast<TaggedMessage*>(self)->received(status, info);
            ucx().request_free(request);
        });
    };
    Link& link = service.links().link_to(from);
    const std::scoped_lock lock(service.worker());
    link.needs_ping = true;
    ucs_status_ptr_t request = ucx().tag_recv(service.worker().handle(), buffer.data(), buffer.size(),
                                              tag_of(topic, from), ~ucp_tag_t{0}, &parameters);
    if (UCS_PTR_IS_ERR(request)) {
        check_traffic(UCS_PTR_STATUS(request), from);
    }
}

void TaggedMessage::sent(ucs_status_t status) {
    check_traffic(status, pe_);
    completion_.finish();
}

void TaggedMessage::received(ucs_status_t status, const ucp_tag_recv_info_t* info) {
    if (status != UCS_ERR_MESSAGE_TRUNCATED) {
        check_traffic(status, pe_);
    }
    fits_ = status == UCS_OK && info->length == size_;
    completion_.finish();
}

} // namespace isoshmem
