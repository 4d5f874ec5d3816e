// Two-sided messages between nodes, for collectives. They need no symmetric memory.
#pragma once

#include "routes/link/worker.hpp"

#include <map>

namespace isoshmem {

/// One message being sent or received. It must stay where it is until it is done.
class TaggedMessage {
public:
    bool done() const { return completion_.done(); }

    /// Once done: the sender, if its message was not of the buffer's size.
    std::optional<int> wrong_size_from() const { return wrong_size_from_; }

private:
    friend class TagMatcher;

    Completion completion_;
    std::uint64_t topic_ = 0;
    std::span<std::byte> buffer_;
    std::optional<int> wrong_size_from_;
};

/// Messages with one topic from one PE to another are received in the order in which they were sent. One that
/// comes before its receive is kept, and holds up no other. Thread-safe.
class TagMatcher final : Worker::Client {
public:
    explicit TagMatcher(Worker& service) : worker_(service) {
        service.add_client(*this, am::Header::Kind::tagged);
    }

    void send(TaggedMessage& message, std::uint64_t topic, int to, fabric::Bytes data);
    void receive(TaggedMessage& message, std::uint64_t topic, int from, std::span<std::byte> buffer);

private:
    struct Early {
        std::uint64_t topic;
        std::size_t size;
        fabric::Payload* payload;
        std::vector<std::byte> data; ///< unless there is a payload
    };

    struct Peer {
        std::uint64_t sent = 0;
        std::uint64_t in_order = 0; ///< all up to this one have arrived
        std::map<std::uint64_t, Early> early;
        std::vector<TaggedMessage*> posted;
    };

    bool receive(const am::Header& header, const fabric::Arrival& arrival) override;
    bool deliver(int from, Peer& peer, std::uint64_t topic, const fabric::Arrival& arrival);
    bool deliver(int from, Peer& peer, const Early& early);

    Worker& worker_;
    std::unordered_map<int, Peer> peers_;
};

} // namespace isoshmem
