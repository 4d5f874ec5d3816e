// One context's senders, and the route of a short operation to each PE.
//
// The table remembers what select_route has said, for host memory that has been symmetric since init. Such an
// operation is then one look-up and one attempt. If that declines, it goes to its route's Sender.
#pragma once

#include "routes/cuda/sender.hpp"
#include "routes/network/channel.hpp"
#include "routes/shm/cma_sender.hpp"
#include "routes/shm/direct_sender.hpp"

namespace isoshmem {

/// Thread-safe.
class RouteTable {
public:
    /// The last is never filled. It is for a context whose every operation the diagnostics have to see.
    enum class Column : std::uint8_t { put, get, atomic, put_in_session, observed, count };

    struct Entry {
        Entry() { std::ranges::fill(routes, Route::unknown); }

        /// The acquire pairs with the release in remember, so that route's queue is there.
        Route route(Column column) const {
            return routes[static_cast<std::size_t>(column)].load(std::memory_order_acquire);
        }

        batched::Queue* am = nullptr; ///< its node's
        nic::Queue* rma = nullptr;
        isoshmem::am::Rank rank;
        std::array<std::atomic<Route>, static_cast<std::size_t>(Column::count)> routes;
    };

    /// `channel` is null in a job with no network.
    RouteTable(Transport& shared, MailboxServer& mailboxes, Channel* network_side);

    /// By the world's numbers.
    const Entry* entries() const { return entries_.data(); }

    /// After an operation on the heap or its like, which has made the link and the mapping.
    void remember(Column column, int pe);

    /// What select_route says. It connects to the PE if the answer depends on whether the link does RDMA.
    Path path(OperationKind operation, int pe, Segment segment, MemoryKind local, std::size_t block_size,
              bool is_batching, bool minds_mailbox = true) const;

    Sender& sender(Route route) const { return *senders_[index_of(route)]; }

    /// Those whose operations can outlast their calls.
    std::span<Sender* const> asynchronous_senders() const { return asynchronous_; }

    Transport& transport;
    Channel* const channel;
    DirectSender direct;
    MailboxSender mailbox;
    CmaSender cma;
    CudaSender cuda;

private:
    std::array<Sender*, route_count> senders_{};
    std::vector<Sender*> asynchronous_;
    std::vector<Entry> entries_;
};

/// Operations of several senders that are being completed.
class Flush {
public:
    void add(const RouteTable& table, int pe = every_pe) {
        for (Sender* const sender : table.asynchronous_senders()) {
            if (const Ticket ticket = sender->is_incomplete() ? sender->mark(pe) : 0; ticket != 0) {
                tickets_.emplace_back(sender, ticket);
            }
        }
    }

    /// It polls what no wait polls by itself.
    bool is_done();
    void await(Progress& progress) const;

private:
    std::vector<std::pair<Sender*, Ticket>> tickets_;
};

} // namespace isoshmem
