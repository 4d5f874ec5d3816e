#include "transport/link.hpp"

#include <utility>

namespace isoshmem {
namespace {

std::string describe(ucp_ep_h endpoint) {
    return printed_by([endpoint](FILE* stream) { ucx().ep_print_info(endpoint, stream); });
}

} // namespace

Link::Link(Fabric& fabric, ucp_worker_h worker, am::Outbox& outbox, const NetworkTerms& terms,
           std::uint16_t channel, int pe)
    : pe_(pe), routes_(terms.routes), endpoint_(connect(worker, fabric.card_of(pe))),
      offloaded_(endpoint_does_rdma(describe(endpoint_))),
      am_(worker, outbox, {endpoint_, pe, am::request_id}, {terms.job, 0, terms.my_pe, channel, 0},
          terms.settings.am_batch_size),
      rma_(fabric, endpoint_, pe, pe == terms.my_pe ? describe(endpoint_) : "") {
    if (terms.settings.debug) {
        report(fmt::format("channel {} connected to PE {}, {} RDMA", channel, pe,
                           offloaded_ ? "with" : "without"));
    }
}

ucp_ep_h Link::connect(ucp_worker_h worker, const PeerCard& card) {
    ucp_ep_params_t parameters{};
    parameters.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    parameters.address = reinterpret_cast<const ucp_address_t*>(card.worker_address.data());
    // UCX's mode for surviving a peer stays off, since it rules out some transports. A broken connection is
    // reported all the same, sooner than a heartbeat would and before UCX trips over the operations left on
    // it.
    parameters.err_handler.arg = this;
    parameters.err_handler.cb = [](void* self, ucp_ep_h, ucs_status_t status) noexcept {
        if (const Link& link = *static_cast<Link*>(self); !link.expects_hang_up_) {
            check_traffic(status, link.pe_);
        }
    };
    ucp_ep_h endpoint = nullptr;
    check_connection(ucx().ep_create(worker, &parameters, &endpoint), pe_);
    return endpoint;
}

bool Link::passes_fence(Route route, std::uint64_t fences) {
    if (is_complete()) {
        fences_passed_ = fences;
        draining_ = false;
        return true;
    }
    // The am route keeps its own order. The fence stays unpassed, for the sake of a later rma operation.
    if (route == Route::am && rma_.is_complete() && !draining_) {
        return true;
    }
    draining_ = true;
    complete(nullptr);
    return false;
}

void Link::complete(Completion* done) {
    am_.complete(done);
    rma_.complete(done);
}

void Link::heartbeat(int timeout) {
    const std::uint64_t answers = am_.acknowledged() + rma_.progress();
    const bool waiting = am_.awaits_reply() || rma_.awaits_flush();
    silent_seconds_ = waiting && answers == answers_at_heartbeat_ ? silent_seconds_ + 1 : 0;
    answers_at_heartbeat_ = answers;
    if (silent_seconds_ >= timeout) {
        abort_job(fmt::format(
            "PE {} has not answered for {} s: it has died, is stopped or is cut off. If it is in a "
            "debugger, set SHMEM_PEER_TIMEOUT=0.",
            pe_, timeout));
    }
    if (!waiting && std::exchange(used_, false)) {
        am_.probe();
    }
}

void Link::close(Completion& closed) {
    rma_.drop_keys();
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
