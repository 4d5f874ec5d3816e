#include "transport/network/link.hpp"

namespace isoshmem {

Link::Link(ucp_worker_h worker, int pe, const PeerAddress& address) : pe_(pe), address_(address) {
    ucp_ep_params_t parameters{};
    parameters.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    parameters.address = reinterpret_cast<const ucp_address_t*>(address.worker.data());
    // UCX's mode for surviving a peer stays off, since it rules out some transports. A broken connection is
    // reported all the same, sooner than a heartbeat would and before UCX trips over the operations on it.
    parameters.err_handler.arg = this;
    parameters.err_handler.cb = [](void* self, ucp_ep_h, ucs_status_t status) noexcept {
        if (const Link& link = *static_cast<Link*>(self); !link.expects_hang_up_) {
            check_traffic(status, link.pe_);
        }
    };
    check_connection(ucx().ep_create(worker, &parameters, &endpoint_), pe);
}

std::string Link::describe() const {
    return printed_by([this](FILE* stream) { ucx().ep_print_info(endpoint_, stream); });
}

Resources Link::lanes() const {
#if UCP_API_VERSION >= UCP_VERSION(1, 14)
    std::array<ucp_transport_entry_t, 64> lanes{};
    ucp_ep_attr_t attributes{};
    attributes.field_mask = UCP_EP_ATTR_FIELD_TRANSPORTS;
    attributes.transports = {lanes.data(), lanes.size(), sizeof lanes[0]};
    check(ucx().ep_query(endpoint_, &attributes), "describe an endpoint");
    Resources names;
    for (const ucp_transport_entry_t& lane : std::span(lanes).first(attributes.transports.num_entries)) {
        if (lane.transport_name != nullptr) {
            names.push_back(fmt::format("{}/{}", lane.transport_name, lane.device_name));
        }
    }
    return names;
#else
    return resources_in(describe(), " lane[");
#endif
}

rma::AtomicLane Link::find_atomic_lane() const {
    const Resources lanes = resources_in(describe(), " amo#");
    if (!lanes.empty() && with_rdma(lanes) == lanes) {
        return rma::AtomicLane::nic;
    }
    return !lanes.empty() && lanes.front().starts_with("self/") ? rma::AtomicLane::own_cpu
                                                                : rma::AtomicLane::emulation;
}

void Link::close(Completion& closed) {
    rma.keys = {};
    rma.other_keys.reset();
    closed.expect();
    closing_ = &closed;
    const ucp_request_param_t parameters = calling<&Link::closed>(this);
    follow_up<&Link::closed>(ucx().ep_close(endpoint_, &parameters), this);
}

// All traffic is complete, so it does not matter if the peer has hung up first.
void Link::closed(ucs_status_t) {
    closing_->finish();
}

} // namespace isoshmem
