// A UCP worker: active messages, and the requests that its endpoints have under way.
#pragma once

#include "fabric/fabric.hpp"
#include "fabric/ucx/library.hpp"

#include <deque>

namespace isoshmem {

class UcxEndpoint;

class UcxWorker final : public fabric::Worker {
public:
    UcxWorker(ucp_context_h context, const Registry& registrations, const Settings& given, bool has_rdma,
              fabric::Receiver& receiver);
    ~UcxWorker() override;

    std::vector<std::byte> address() const override;
    fabric::Endpoint& connect(int pe, fabric::Bytes address) override;
    void send(fabric::Peer to, const fabric::Message& message) override;
    void receive(fabric::Payload* payload, std::span<std::byte> dest, int pe, Completion& done) override;
    bool poll() override { return ucx().worker_progress(handle()) != 0; }
    int arm() override;

    ucp_worker_h handle() const { return worker_.get(); }

    /// What a call of UCX needs until it ends.
    struct Request {
        explicit Request(UcxWorker& owner);

        /// From UCX's callback.
        void finish(ucs_status_t status);

        ucp_request_param_t parameters;
        std::array<ucp_request_param_t, 2> for_update; ///< an atomic of 4 or 8 bytes that fetches nothing
        UcxWorker& worker;
        int pe = 0;
        Completion* done = nullptr;
        UcxEndpoint* endpoint = nullptr;
        void (UcxEndpoint::*then)() = nullptr;
        std::uint64_t operand = 0;
        std::uint64_t unwanted_result = 0;
        std::array<std::byte, fabric::Message::longest_header> header{};
    };

    /// Follows a call that was made with the spare request. If that has not ended, its end is told to
    /// `endpoint->*then` and to `done`.
    [[gnu::always_inline]] fabric::Post track(ucs_status_ptr_t status, int pe, Completion* done,
                                              UcxEndpoint* endpoint, void (UcxEndpoint::*then)() = nullptr) {
        return status == nullptr ? fabric::Post::done : keep_spare(status, pe, done, endpoint, then);
    }

    /// Most one-sided calls end at once, so this is replaced only when one does not.
    Request* spare = nullptr;

    // These save a stream a load and a test for each call.
    decltype(&ucp_put_nbx) const put = ucx().put;
    decltype(&ucp_get_nbx) const get = ucx().get;
    decltype(&ucp_atomic_op_nbx) const atomic = ucx().atomic_op;
    decltype(&ucp_ep_flush_nbx) const flush = ucx().ep_flush;

    const Registry& registry;
    const Settings& settings;

private:
    Request& take_request(int pe, Completion* done);
    fabric::Post keep_spare(ucs_status_ptr_t status, int pe, Completion* done, UcxEndpoint* endpoint,
                            void (UcxEndpoint::*then)());

    bool has_rdma_;
    bool is_being_destroyed_ = false;
    int events_ = -1;
    std::deque<Request> requests_;
    std::vector<Request*> free_requests_;
    std::vector<std::unique_ptr<UcxEndpoint>> endpoints_;
    std::unique_ptr<ucp_worker, UcxDeleter<&Ucx::worker_destroy>> worker_;
};

} // namespace isoshmem
