// The network side of one context: a worker, its links, and the senders of the am and rma routes, which take
// turns on them. Channels have no lock in common.
#pragma once

#include "transport/network/link_table.hpp"
#include "transport/network/put_protocol.hpp"
#include "transport/progress/progress.hpp"

namespace isoshmem {

namespace am {
class Sender;
}
namespace rma {
class Sender;
}

class alignas(cache_line) Channel {
public:
    /// The service channel is the one that peers connect to. The default context sends on it too.
    static constexpr std::uint16_t service_number = 0;

    /// The number of the channel on which the calling thread last started an operation. It is only a hint.
    [[gnu::tls_model("initial-exec")]] static inline constinit thread_local std::uint16_t last_used =
        service_number;

    Channel(Transport& transport, ucp_context_h context, std::uint16_t number);
    ~Channel();

    std::uint16_t number() const { return number_; }
    Worker& worker() { return worker_; }
    LinkTable& links() { return links_; }
    am::Sender& am() { return *am_; }
    rma::Sender& rma() { return *rma_; }

    /// Calls `post(link)` under the lock, as soon as the fences allow, and again until it returns true. False
    /// means that there is no room yet. `is_short` says that it posts one operation, which the NIC's fence
    /// can order.
    template <class Post>
    [[gnu::always_inline]] void issue(int pe, Route route, bool is_short, const Post& post) {
        Link& link = links_.link_to(pe);
        const auto attempt = [&] {
            const std::scoped_lock lock(worker_);
            if ((!link.order.has_passed(fences_) && !admits(link, route, is_short)) || !post(link))
                [[unlikely]] {
                return false;
            }
            last_used = number_;
            worker_.note_operation();
            if (!needs_agent_.load(std::memory_order_relaxed)) {
                call_agent();
            }
            worker_.run_tasks();
            return true;
        };
        if (number_ == service_number) {
            progress_.agent().program_sends();
        }
        progress_.wait_until(attempt, Awaited::transfer, this);
    }

    /// Orders later operations to each PE after earlier ones. Links pay for it when they are next used.
    /// Both need the lock.
    void count_fence();
    std::uint64_t fences() const { return fences_; }

    /// Next to a put of this size, a message costs little.
    static constexpr std::size_t shortest_announced_put = 2 * kib;

    /// With the lock, for a put that has no signal.
    void note_put(Link& link, std::size_t size) {
        last_long_put_ = size >= shortest_announced_put ? &link : last_long_put_;
    }

    /// Starts completing the operations of both routes.
    void flush(Completion& done);

    /// With the lock. Flushes the link, and has its tagged messages acknowledged too.
    void confirm(Link& link, Completion* done);

    /// Whether operations may be waiting in a batch or in UCX, so that the agent must keep ticking.
    bool needs_agent() const { return needs_agent_.load(); }

    /// With the lock. The agent then polls this channel closely, since the program may compute next.
    void note_deferred_signal();
    bool has_deferred_signals() const { return has_deferred_signals_.load(); }

    /// With the lock, after a message that the target may be waiting for. The program may wait for the answer
    /// by plain loads, and the agent could not serve what came during the send.
    void note_urgent_send() {
        has_sent_urgently_.store(true, std::memory_order_relaxed);
        worker_.progress();
    }

    /// For the agent: whether there has been one since it last asked.
    bool take_urgent_send() { return has_sent_urgently_.exchange(false, std::memory_order_relaxed); }

    TrafficCounts counts();

    /// Whether nothing is under way that needs progress at this end.
    bool is_settled();

    /// Calls `visit` with each link, under the lock.
    void for_each_link(const auto& visit) {
        const std::scoped_lock lock(worker_);
        std::ranges::for_each(links_, visit);
    }

    /// Counts the puts that have no Completion of their own, while UCX still needs their sources.
    Completion sources_in_use;
    Completion* source_completion_of(const Transfer& put) {
        return put.done != nullptr ? put.done : &sources_in_use;
    }

private:
    bool admits(Link& link, Route route, bool is_short);
    void call_agent();
    void run_tasks(unsigned tasks);

    // The senders' buffers outlive the worker, which may still complete sends as it goes. The links' keys
    // must not.
    std::unique_ptr<am::Sender> am_;
    std::unique_ptr<rma::Sender> rma_;
    Progress& progress_;
    std::uint64_t fences_ = 0;
    Link* last_long_put_ = nullptr; ///< since the last fence
    std::uint16_t number_;
    std::atomic<bool> needs_agent_ = false;
    std::atomic<bool> has_deferred_signals_ = false;
    std::atomic<bool> has_sent_urgently_ = false;
    Worker worker_;
    LinkTable links_;
    Transport& transport_;
};

} // namespace isoshmem
