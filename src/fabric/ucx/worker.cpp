#include "fabric/ucx/worker.hpp"

#include "base/thread.hpp"
#include "fabric/ucx/endpoint.hpp"

namespace isoshmem {
namespace {

constexpr unsigned message_id = 0;

// Over TCP, a shorter message is copied at its target for less than a rendezvous would cost.
constexpr std::size_t shortest_tcp_rendezvous = 128 * kib;

ucs_status_t on_message(void* receiver, const void* header, std::size_t header_size, void* data,
                        std::size_t size, const ucp_am_recv_param_t* details) noexcept {
    const bool is_rendezvous = (details->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) != 0;
    const bool can_reply = (details->recv_attr & UCP_AM_RECV_ATTR_FIELD_REPLY_EP) != 0;
    const fabric::Arrival arrival{{static_cast<const std::byte*>(header), header_size},
                                  size,
                                  is_rendezvous ? nullptr : static_cast<const std::byte*>(data),
                                  is_rendezvous ? static_cast<fabric::Payload*>(data) : nullptr,
                                  can_reply ? details->reply_ep : nullptr};
    const bool keeps =
        within_callback([&] { return static_cast<fabric::Receiver*>(receiver)->receive(arrival); });
    return keeps && is_rendezvous ? UCS_INPROGRESS : UCS_OK;
}

void on_end(void* handle, ucs_status_t status, void* request) noexcept {
    within_callback([&] {
        ucx().request_free(handle);
        static_cast<UcxWorker::Request*>(request)->finish(status);
    });
}

} // namespace

UcxWorker::UcxWorker(ucp_context_h context, const Registry& registrations, const Settings& given,
                     bool has_rdma, fabric::Receiver& receiver)
    : registry(registrations), settings(given), has_rdma_(has_rdma) {
    ucp_worker_params_t parameters{};
    parameters.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
    parameters.thread_mode = UCS_THREAD_MODE_SERIALIZED;
    ucp_worker_h worker = nullptr;
    const BlockedSignals blocked; // the first worker starts a thread
    is_making_worker = true;
    const ucs_status_t status = ucx().worker_create(context, &parameters, &worker);
    is_making_worker = false;
    check(status, "create a worker");
    worker_.reset(worker);

    ucp_am_handler_param_t handler{};
    handler.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                         UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG;
    handler.id = message_id;
    handler.flags = UCP_AM_FLAG_WHOLE_MSG;
    handler.arg = &receiver;
    handler.cb = on_message;
    check(ucx().worker_set_am_handler(worker, &handler), "install a message handler");
    spare = &take_request(0, nullptr);
}

// Keys must go before their endpoints, which UCX destroys with the worker.
UcxWorker::~UcxWorker() {
    is_being_destroyed_ = expects_hang_ups = true;
    std::ranges::for_each(endpoints_, &UcxEndpoint::release_all_keys);
}

std::vector<std::byte> UcxWorker::address() const {
    ucp_address_t* address = nullptr;
    std::size_t size = 0;
    check(ucx().worker_get_address(handle(), &address, &size), "get its address");
    std::vector copy(reinterpret_cast<std::byte*>(address), reinterpret_cast<std::byte*>(address) + size);
    ucx().worker_release_address(handle(), address);
    return copy;
}

fabric::Endpoint& UcxWorker::connect(int pe, fabric::Bytes address) {
    return *endpoints_.emplace_back(std::make_unique<UcxEndpoint>(*this, pe, address));
}

// Not with the spare request: a message to this PE itself is handled within the call, and may send another.
void UcxWorker::send(fabric::Peer to, const fabric::Message& message) {
    Request& request = take_request(to.pe, message.sent);
    std::ranges::copy(message.header, request.header.begin());
    const bool is_eager = !message.in_place || (!has_rdma_ && message.data.size() < shortest_tcp_rendezvous);
    ucp_request_param_t parameters = request.parameters;
    parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    parameters.flags = (is_eager ? unsigned{UCP_AM_SEND_FLAG_EAGER} : 0) |
                       (message.is_request ? unsigned{UCP_AM_SEND_FLAG_REPLY} : 0);
    ucs_status_ptr_t status =
        ucx().am_send(static_cast<ucp_ep_h>(to.handle), message_id, request.header.data(),
                      message.header.size(), message.data.data(), message.data.size(), &parameters);
    if (!UCS_PTR_IS_PTR(status)) {
        request.finish(UCS_PTR_STATUS(status));
    }
}

void UcxWorker::receive(fabric::Payload* payload, std::span<std::byte> dest, int pe, Completion& done) {
    Request& request = take_request(pe, &done);
    ucp_request_param_t parameters = request.parameters;
    parameters.cb.recv_am = [](void* handle, ucs_status_t status, std::size_t, void* self) noexcept {
        on_end(handle, status, self);
    };
    ucs_status_ptr_t status = ucx().am_recv_data(handle(), payload, dest.data(), dest.size(), &parameters);
    if (!UCS_PTR_IS_PTR(status)) {
        request.finish(UCS_PTR_STATUS(status));
    }
}

int UcxWorker::arm() {
    if (events_ < 0) {
        check(ucx().worker_get_efd(handle(), &events_), "get an event descriptor");
    }
    return ucx().worker_arm(handle()) == UCS_OK ? events_ : -1;
}

UcxWorker::Request::Request(UcxWorker& owner) : parameters{}, for_update{}, worker(owner) {
    parameters.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
    parameters.user_data = this;
    parameters.cb.send = on_end;
    for (std::size_t width = 4; ucp_request_param_t & update : for_update) {
        update = parameters;
        update.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
        update.datatype = ucp_dt_make_contig(std::exchange(width, 8));
    }
}

void UcxWorker::Request::finish(ucs_status_t status) {
    if (worker.is_being_destroyed_) {
        return;
    }
    if (then != &UcxEndpoint::after_close) { // which does not mind if the peer has hung up first
        check_traffic(status, pe);
    }
    if (UcxEndpoint* const owner = std::exchange(endpoint, nullptr)) {
        ++owner->completions;
        if (then != nullptr) {
            (owner->*std::exchange(then, nullptr))();
        }
    }
    if (done != nullptr) {
        done->finish();
    }
    worker.free_requests_.push_back(this);
}

UcxWorker::Request& UcxWorker::take_request(int pe, Completion* done) {
    if (free_requests_.empty()) [[unlikely]] {
        free_requests_.push_back(&requests_.emplace_back(*this));
    }
    Request& request = *free_requests_.back();
    free_requests_.pop_back();
    request.pe = pe;
    request.done = done;
    if (done != nullptr) {
        done->expect();
    }
    return request;
}

// No callback can come before the next poll, so `done` hears of it in time.
fabric::Post UcxWorker::keep_spare(ucs_status_ptr_t status, int pe, Completion* done, UcxEndpoint* endpoint,
                                   void (UcxEndpoint::*then)()) {
    if (!UCS_PTR_IS_PTR(status)) {
        if (UCS_PTR_STATUS(status) != UCS_ERR_NO_RESOURCE) {
            check_traffic(UCS_PTR_STATUS(status), pe);
        }
        return fabric::Post::retry;
    }
    Request& request = *std::exchange(spare, &take_request(0, nullptr));
    request.pe = pe;
    request.done = done;
    request.endpoint = endpoint;
    request.then = then;
    if (done != nullptr) {
        done->expect();
    }
    return fabric::Post::pending;
}

} // namespace isoshmem
