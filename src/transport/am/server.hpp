// The target's end of the am route: puts each initiator's requests in order, executes them and replies.
#pragma once

#include "transport/cuda/request_staging.hpp"
#include "transport/network/channel.hpp"

#include <list>
#include <unordered_map>

namespace isoshmem::am {

class Server {
public:
    Server(Transport& transport, Channel& service);

    /// Before the segments have a device heap, which is what publishes it.
    void set_staging(RequestStaging* staging) { staging_ = staging; }

private:
    struct Request {
        Header header;
        Bytes records;
        std::optional<std::size_t> bulk_size;
        void* bulk_data;
        bool rendezvous;
        ucp_ep_h reply_to;

        bool wants_reply() const { return (header.flags & Header::wants_reply) != 0; }
    };

    struct ReceiveQueue;

    /// A request that outlives its handler.
    struct KeptRequest {
        explicit KeptRequest(const Request& original);

        void received(ucs_status_t status);

        std::vector<std::byte> storage;
        Request request;
        Plan plan{};
        RequestStaging::Buffer buffer{}; ///< receives a payload that is meant for the device heap
        Server* server = nullptr;
        ReceiveQueue* queue = nullptr;
        bool has_payload = false;
        bool waits_for_gpu = false;
    };

    /// The requests of one channel of one PE. UCX promises no order, and a rendezvous takes its time.
    struct ReceiveQueue {
        std::uint64_t next = 1;
        std::map<std::uint64_t, KeptRequest> early{};
        std::list<KeptRequest>
            started{}; ///< they wait for their payloads, or for the GPU, and finish in order

        bool can_start(const Request& request) const;
    };

    bool receive(const Arrival& arrival);
    void start(ReceiveQueue& queue, const Request& request);
    void finish(const Request& request, const Plan& plan);
    void finish_with_gpu(ReceiveQueue& queue);
    Message& start_reply(const Request& request);
    void go_on(ReceiveQueue& queue);

    Worker& worker_;
    MessagePool& messages_;
    const Doorbell& doorbell_;
    const Segments& segments_;
    const std::uint64_t& job_;
    int my_pe_;
    int n_pes_;
    RequestStaging* staging_ = nullptr;
    std::unordered_map<std::uint64_t, ReceiveQueue> queues_;
};

} // namespace isoshmem::am
