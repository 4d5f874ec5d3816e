// Buffers for outgoing active messages, kept until UCX has finished with them.
#pragma once

#include "base/bytes.hpp"
#include "base/scratch.hpp"
#include "transport/am/protocol.hpp"
#include "transport/progress/completion.hpp"
#include "transport/ucx/library.hpp"

#include <vector>

namespace isoshmem::am {

enum MessageId : unsigned { request_id, reply_id };

/// An incoming active message, valid during its handler.
struct Arrival {
    Bytes header;
    void* data; ///< in a rendezvous, UCX's handle for data that the sender still has
    std::size_t size;
    bool rendezvous;
    ucp_ep_h reply_to;

    Bytes eager_data() const { return {static_cast<const std::byte*>(data), size}; }
};

/// Has UCX call `(owner->*handler)(arrival)`, which returns whether it keeps a rendezvous handle.
template <auto handler, class Owner>
void listen(ucp_worker_h worker, MessageId id, Owner* owner) {
    ucp_am_handler_param_t parameters{};
    parameters.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                            UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG;
    parameters.id = id;
    parameters.flags = UCP_AM_FLAG_WHOLE_MSG;
    parameters.arg = owner;
    parameters.cb = [](void* self, const void* header, std::size_t header_size, void* data, std::size_t size,
                       const ucp_am_recv_param_t* details) noexcept {
        const bool can_reply = (details->recv_attr & UCP_AM_RECV_ATTR_FIELD_REPLY_EP) != 0;
        const Arrival arrival{{static_cast<const std::byte*>(header), header_size},
                              data,
                              size,
                              (details->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) != 0,
                              can_reply ? details->reply_ep : nullptr};
        return within_callback([&] { return (static_cast<Owner*>(self)->*handler)(arrival); })
                   ? UCS_INPROGRESS
                   : UCS_OK;
    };
    check(ucx().worker_set_am_handler(worker, &parameters), "install a message handler");
}

class MessagePool;

class Message {
public:
    explicit Message(MessagePool& pool) : pool_(pool) {}

    /// At least `size` bytes, whose old contents are lost.
    std::span<std::byte> buffer(std::size_t size) { return {buffer_.at_least(size), size}; }

    // These two travel as UCX's header. Only a bulk put has records there, since its data is its payload.
    Header header{};
    std::array<std::byte, 2 * Encoder::overhead> bulk_records{};
    std::size_t bulk_records_size = 0;

private:
    friend MessagePool;

    void sent(ucs_status_t status);

    MessagePool& pool_;
    Scratch buffer_;
    Completion* completion_ = nullptr;
    int destination_ = 0;
};

class MessagePool {
public:
    struct Destination {
        ucp_ep_h endpoint;
        int pe;
        MessageId id;
    };

    explicit MessagePool(bool has_rdma) : has_rdma_(has_rdma) {}

    Message& take();

    /// Sends data that lies in the message's buffer, and takes the message back afterwards.
    void send(const Destination& to, Message& message, Bytes data) {
        post(to, message, data, UCP_AM_SEND_FLAG_EAGER);
    }

    /// Sends data from where it is. `reusable`, if given, tells when it may change again.
    void send_in_place(const Destination& to, Message& message, Bytes data, Completion* reusable);

    /// Messages that have been taken and not yet come back.
    std::size_t in_use() const { return messages_.size() - idle_.size(); }

private:
    friend Message;

    static void post(const Destination& to, Message& message, Bytes data, unsigned flags);

    bool has_rdma_;
    std::vector<std::unique_ptr<Message>> messages_;
    std::vector<Message*> idle_;
};

} // namespace isoshmem::am
