#include "routes/table/route_table.hpp"

namespace isoshmem {

RouteTable::RouteTable(Transport& shared, MailboxServer& mailboxes, Channel* network_side)
    : transport(shared), channel(network_side), direct(shared.segments), mailbox(shared, mailboxes),
      cma(shared, mailbox), cuda(shared), entries_(shared.peers.size()) {
    // In the order of Route. This is the only list of the senders.
    senders_ = {&direct,
                channel != nullptr ? &channel->rma : nullptr,
                channel != nullptr ? &channel->am : nullptr,
                &cma,
                &mailbox,
                &cuda};
    std::ranges::copy_if(senders_, std::back_inserter(asynchronous_),
                         [](const Sender* sender) { return sender != nullptr && sender->is_asynchronous(); });
}

Path RouteTable::path(OperationKind operation, int pe, Segment segment, MemoryKind local,
                      std::size_t block_size, bool is_batching, bool minds_mailbox) const {
    const Segments& segments = transport.segments;
    const bool mapped = segments.is_mapped(segment, pe);
    RouteQuery query{operation,
                     mapped ? PeerKind::local : transport.peer(pe).load(std::memory_order_relaxed),
                     mapped,
                     segments.has_keys(segment),
                     segment == Segment::device,
                     local,
                     block_size,
                     is_batching};
    if (query.peer == PeerKind::unconnected) [[unlikely]] {
        const auto if_peer_is = [&](PeerKind kind) {
            return query.peer = kind, select_route(transport.policy, query);
        };
        if (channel->worker.has_rdma() &&
            if_peer_is(PeerKind::remote_with_rdma) != if_peer_is(PeerKind::remote)) {
            channel->worker.link_to(pe);
        }
        query.peer = std::max(transport.peer(pe).load(), PeerKind::remote);
    }
    query.mailbox_is_polled =
        minds_mailbox && !mapped && query.peer == PeerKind::local && Mailbox::of(segments, pe).is_polled();
    return select_route(transport.policy, query);
}

void RouteTable::remember(Column column, int pe) {
    constexpr std::array kinds{OperationKind::put, OperationKind::get, OperationKind::atomic,
                               OperationKind::put};
    const auto index = static_cast<std::size_t>(column);
    const Route route =
        path(kinds.at(index), pe, Segment::heap, MemoryKind::host, 0, column == Column::put_in_session).route;
    Entry& entry = entries_[static_cast<std::size_t>(pe)];
    if (route == Route::direct) {
        transport.segments.mapped({Segment::heap, 0}, pe);
    } else if (route == Route::am) {
        const std::scoped_lock lock(channel->worker);
        SendQueue* const queue = channel->worker.node(transport.layout.node_of(pe)).queue.get();
        const std::optional<am::Rank> rank = channel->am.rank_of(pe);
        if (queue == nullptr || !rank) {
            return;
        }
        if (entry.am == nullptr) {
            entry.am = static_cast<batched::Queue*>(queue);
            entry.rank = *rank;
        }
    } else {
        const std::scoped_lock lock(channel->worker);
        const Link* const link = channel->worker.find(pe);
        if (link == nullptr || !link->rma) {
            return;
        }
        if (entry.rma == nullptr) {
            entry.rma = static_cast<nic::Queue*>(link->rma.get());
        }
    }
    entry.routes.at(index).store(route, std::memory_order_release);
}

bool Flush::is_done() {
    std::erase_if(tickets_, [](const auto& entry) {
        const auto& [sender, ticket] = entry;
        return sender->reached(ticket) ||
               (sender->own_source != nullptr && sender->own_source->poll() && sender->reached(ticket));
    });
    return tickets_.empty();
}

void Flush::await(Progress& progress) const {
    for (const auto& [sender, ticket] : tickets_) {
        isoshmem::await(progress, *sender, ticket);
    }
}

} // namespace isoshmem
