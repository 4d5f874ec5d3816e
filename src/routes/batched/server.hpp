// The target's end of the am route: puts each initiator's requests in order, executes them and replies.
#pragma once

#include "routes/batched/message_pool.hpp"
#include "routes/cuda/request_staging.hpp"
#include "routes/link/worker.hpp"

#include <map>
#include <unordered_map>

namespace isoshmem::batched {

class Server final : Worker::Client {
public:
    Server(Worker& service, MessagePool& messages);

    /// Before the first request. It maps the other PEs of the node, which must not happen under the lock.
    void serve_node();

    /// Before the segments have a device heap, which is what publishes it.
    void set_staging(RequestStaging* staging) { staging_ = staging; }

private:
    struct Request {
        am::Header header;
        am::Bytes records;
        std::optional<std::size_t> bulk_size;
        const std::byte* bulk_data;
        fabric::Payload* payload; ///< in place of bulk_data
        fabric::Peer sender;

        bool wants_reply() const { return (header.flags & am::Header::wants_reply) != 0; }
    };

    /// A request that outlives its arrival.
    struct KeptRequest {
        explicit KeptRequest(const Request& original);

        std::vector<std::byte> storage;
        Request request;
        am::Plan plan{};
        RequestStaging::Buffer buffer{}; ///< receives a payload that is meant for the device heap
        Completion payload;
        bool waits_for_gpu = false;
    };

    /// The fabric promises no order, and a payload takes its time.
    struct Backlog {
        std::map<std::uint64_t, KeptRequest> early;
        std::list<KeptRequest> started; ///< they wait for their payloads, or for the GPU, and finish in order
    };

    /// Tells one channel of one PE from all others, and its requests for this PE from those for the node.
    using Initiator = std::uint64_t;

    bool receive(const am::Header& header, const fabric::Arrival& arrival) override;
    bool advance() override;
    bool can_start(Initiator initiator, const Request& request);
    void start(Initiator initiator, const Request& request);
    void go_on(Initiator initiator, Backlog& backlog);
    void finish(const Request& request, const am::Plan& plan);
    void finish_with_gpu(Backlog& backlog);
    const am::NodeSegments* node_for(const Request& request) const;
    void reply(const Request& request, const fabric::Message& message);

    Worker& worker_;
    MessagePool& messages_;
    const Segments& segments_;
    am::NodeSegments node_;
    RequestStaging* staging_ = nullptr;
    std::unordered_map<Initiator, std::uint64_t> started_; ///< the number of each one's last request
    std::map<Initiator, Backlog> backlogs_;                ///< only those that are not empty
};

} // namespace isoshmem::batched
