// The target's end of the am route: puts each initiator's requests in order, executes them and replies.
#pragma once

#include "transport/device_dock.hpp"
#include "transport/outbox.hpp"

#include <map>
#include <unordered_map>

namespace isoshmem::am {

class Server {
public:
    /// `identity` gives this job and this PE.
    Server(ucp_worker_h worker, Outbox& outbox, const Segments& segments, const Header& identity, int n_pes);

    /// Before the segments have a device heap, which is what publishes it.
    void set_dock(DeviceDock* dock) { dock_ = dock; }

private:
    struct Request {
        Header header;
        Bytes records;
        std::optional<std::size_t> bulk_size;
        void* bulk_data;
        bool rendezvous;
        ucp_ep_h reply_to;
    };

    /// A request that outlives its handler.
    struct KeptRequest {
        explicit KeptRequest(const Request& original);

        std::vector<std::byte> storage;
        Request request;
    };

    /// The requests of one channel of one PE. UCX promises no order, and a rendezvous takes its time.
    struct Stream {
        Server* server = nullptr;
        std::uint64_t next = 1;
        std::map<std::uint64_t, KeptRequest> early{};
        std::optional<KeptRequest> landing{}; ///< the request whose payload is on its way
        Plan landing_plan{};
        DeviceDock::Berth berth{}; ///< where it lands, if it is meant for the device heap

        void landed(ucs_status_t status);
    };

    bool receive(const Arrival& arrival);
    void start(Stream& stream, const Request& request);
    void finish(Stream& stream, const Request& request, const Plan& plan);
    bool reply_in_place(const Outbox::Envelope& to, Packet& reply, const Plan& plan);
    void catch_up(Stream& stream);

    ucp_worker_h worker_;
    Outbox& outbox_;
    const Segments& segments_;
    Header identity_;
    int n_pes_;
    DeviceDock* dock_ = nullptr;
    std::unordered_map<std::uint64_t, Stream> streams_;
};

} // namespace isoshmem::am
