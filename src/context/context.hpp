// A context: a stream of operations with its own ordering and completion. It has a sender for each route.
#pragma once

#include "job/pe_range.hpp"
#include "transport/am/sender.hpp"
#include "transport/cuda/sender.hpp"
#include "transport/rma/sender.hpp"
#include "transport/shm/cma_sender.hpp"
#include "transport/transport.hpp"

namespace isoshmem {

/// Hears of a context's fences and quiets before they take effect.
class ContextObserver {
public:
    virtual void before_fence() = 0;
    virtual void before_completion(std::optional<int> only_pe) = 0;
    virtual void before_local_completion() = 0;

protected:
    ~ContextObserver() = default;
};

class Context {
public:
    /// `channel` is null in a job with no network.
    Context(Transport& transport, PeRange pes, Channel* channel);

    Transport& transport() const { return transport_; }
    const RoutePolicy& policy() const { return policy_; }
    const Segments& segments() const { return segments_; }
    const Layout& layout() const { return transport_.layout; }
    Progress& progress() const { return transport_.progress; }
    const PeRange& pes() const { return pes_; }
    Channel* channel() const { return channel_; }

    /// Turns the program's PE argument into the world's number, which all other functions take.
    int world_pe(int pe) const {
        if (!pes_.has_rank(pe)) [[unlikely]] {
            reject_pe(pe);
        }
        return pes_.pe(pe);
    }

    PeerKind known_peer_kind(int pe) const { return peers_[pe].load(std::memory_order_relaxed); }

    /// The first operation to a PE of another node connects to it, to find out whether the link does RDMA.
    PeerKind peer_kind(int pe) const {
        const PeerKind known = known_peer_kind(pe);
        return known != PeerKind::unconnected ? known : connect(pe);
    }

    void await(const Completion& done) {
        if (!done.done()) [[unlikely]] {
            wait_for(done);
        }
    }

    void fence();
    void quiet();
    void quiet(std::span<const int> pes);

    /// Waits until the sources of all puts may be used again.
    void complete_locally();

    /// Quiet for the start of a barrier, whose own post publishes direct stores.
    void complete_indirect_operations();

    /// In a batching session the program accepts later delivery in return for fewer messages.
    void set_batching(bool batching);
    bool is_batching() const { return batching_.load(std::memory_order_relaxed); }

    /// Null unless the job has diagnostics.
    ContextObserver* observer() const { return observer_; }
    void set_observer(ContextObserver* observer);

    /// Whether the PE argument is valid, pes().terms() translates it, and there is no observer.
    bool has_fast_path_to(int pe) const { return static_cast<unsigned>(pe) < fast_ranks_; }

    /// Whether, besides, the argument needs no translation, and this is the route of a short put, get or
    /// atomic to the best-connected PEs. The route's sender finds out whether this PE is one of them.
    bool may_take(Route route, OperationKind operation, int pe) const {
        const RanksByOperation& ranks = route == Route::rma ? rma_ranks_ : am_ranks_;
        return static_cast<unsigned>(pe) <
               ranks[static_cast<std::size_t>(operation)].load(std::memory_order_relaxed);
    }

    TrafficCounts counts() const;

    // The senders. The last two are the channel's.
    DirectSender direct;
    MailboxSender mailbox;
    CmaSender cma;
    CudaSender cuda;
    am::Sender* const am;
    rma::Sender* const rma;

private:
    [[noreturn]] void reject_pe(int pe) const;
    PeerKind connect(int pe) const;
    void update_fast_paths();
    void wait_for(const Completion& done);
    void for_each_indirect_sender(const auto& visit);
    void start_flush(Completion& done, std::optional<int> pe);

    Transport& transport_;
    const Segments& segments_;
    const std::atomic<PeerKind>* peers_;
    RoutePolicy policy_;
    unsigned fast_ranks_ = 0;
    using RanksByOperation =
        std::array<std::atomic<unsigned>, static_cast<std::size_t>(OperationKind::atomic) + 1>;
    RanksByOperation rma_ranks_{};
    RanksByOperation am_ranks_{};
    PeRange pes_;
    Channel* channel_;
    ContextObserver* observer_ = nullptr;
    std::atomic<bool> batching_ = false;
    TrafficCounts earlier_counts_; ///< of the contexts that had the channel before
};

/// A quiet that has been started, and can be tested. It tells no observer, and must live until it is done.
class PendingQuiet {
public:
    explicit PendingQuiet(Context& context);

    bool is_done() const;

private:
    const Segments& segments_;
    Channel* channel_;
    Completion network_;
    MailboxSender::Tickets tickets_;
    std::optional<device::Stream::Mark> copies_;
};

} // namespace isoshmem
