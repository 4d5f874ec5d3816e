#include "routes/network/tagged_message.hpp"

namespace isoshmem {

void TagMatcher::send(TaggedMessage& message, std::uint64_t topic, int to, fabric::Bytes data) {
    Link& link = worker_.link_to(to);
    const std::scoped_lock lock(worker_);
    link.needs_ping = true;
    worker_.counts.collective_bytes += data.size();
    worker_.send(link.endpoint.peer, {0, ++peers_[to].sent, 0, 0, am::Header::Kind::tagged, 0},
                 {{}, data, &message.completion_, true}, std::as_bytes(std::span(&topic, 1)));
}

void TagMatcher::receive(TaggedMessage& message, std::uint64_t topic, int from, std::span<std::byte> buffer) {
    message.topic_ = topic;
    message.buffer_ = buffer;
    message.completion_.expect();
    Link& link = worker_.link_to(from);
    const std::scoped_lock lock(worker_);
    link.needs_ping = true;
    Peer& peer = peers_[from];
    peer.posted.push_back(&message);
    const auto first =
        std::ranges::find(peer.early, topic, [](const auto& entry) { return entry.second.topic; });
    if (first != peer.early.end() && first->first <= peer.in_order && deliver(from, peer, first->second)) {
        peer.early.erase(first);
    }
}

bool TagMatcher::receive(const am::Header& header, const fabric::Arrival& arrival) {
    std::uint64_t topic = 0;
    std::memcpy(&topic, arrival.header.data(), std::min(sizeof topic, arrival.header.size()));
    Peer& peer = peers_[header.pe];
    if (header.sequence == peer.in_order + 1 && deliver(header.pe, peer, topic, arrival)) {
        ++peer.in_order;
    } else {
        peer.early[header.sequence] = {
            topic,
            arrival.size,
            arrival.payload,
            {arrival.data, arrival.data + (arrival.payload != nullptr ? 0 : arrival.size)}};
    }
    for (auto next = peer.early.find(peer.in_order + 1);
         next != peer.early.end() && next->first == peer.in_order + 1; ++peer.in_order) {
        next = deliver(header.pe, peer, next->second) ? peer.early.erase(next) : std::next(next);
    }
    return true;
}

bool TagMatcher::deliver(int from, Peer& peer, const Early& early) {
    return deliver(from, peer, early.topic, {{}, early.size, early.data.data(), early.payload, nullptr});
}

// False if nobody has asked for it yet.
bool TagMatcher::deliver(int from, Peer& peer, std::uint64_t topic, const fabric::Arrival& arrival) {
    const auto posted = std::ranges::find(peer.posted, topic, &TaggedMessage::topic_);
    if (posted == peer.posted.end()) {
        return false;
    }
    TaggedMessage& message = **posted;
    peer.posted.erase(posted);
    if (arrival.size != message.buffer_.size()) {
        message.wrong_size_from_ = from; // which ends the job, so any payload can stay where it is
    } else if (arrival.payload != nullptr) {
        worker_.fabric().receive(arrival.payload, message.buffer_, from, message.completion_);
    } else {
        std::copy_n(arrival.data, arrival.size, message.buffer_.data());
    }
    message.completion_.finish();
    return true;
}

} // namespace isoshmem
