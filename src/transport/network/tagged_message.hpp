// Two-sided messages between nodes, for collectives. UCX matches, buffers and orders them.
#pragma once

#include "transport/network/channel.hpp"

namespace isoshmem {

/// One message being sent or received. It must stay where it is until it is done.
class TaggedMessage {
public:
    /// Messages with one topic from one PE to another are received in the order in which they were sent.
    void send(Channel& service, std::uint64_t topic, int from, int to, std::span<const std::byte> data);
    void receive(Channel& service, std::uint64_t topic, int from, std::span<std::byte> buffer);

    bool done() const { return completion_.done(); }

    /// Once done: the sender, if its message was not of the buffer's size.
    std::optional<int> wrong_size_from() const { return fits_ ? std::nullopt : std::optional(pe_); }

private:
    void sent(ucs_status_t status);
    void received(ucs_status_t status, const ucp_tag_recv_info_t* info);

    Completion completion_;
    int pe_ = 0;
    std::size_t size_ = 0;
    bool fits_ = true;
};

} // namespace isoshmem
