// A UCX worker with its links: the network side of one context.
//
// Its functions take the channel's lock and, but for making a connection, none waits, so threads, and the
// agent, can share one. Channels have no lock in common.
#pragma once

#include "base/backoff.hpp"
#include "transport/doorbell.hpp"
#include "transport/haste.hpp"
#include "transport/link.hpp"

#include <mutex>

namespace isoshmem {

/// When an operation on the am route leaves.
enum class Urgency { batched, now };

struct TrafficCounts {
    std::uint64_t am_operations = 0;
    std::uint64_t am_messages = 0;
    std::uint64_t rma_operations = 0;
    ProtocolCounts puts{};
};

class alignas(cache_line) Channel {
public:
    /// What a look at the channel found.
    enum class Poll { idle, progressed, in_other_hands };

    /// The agent's jobs. They are left for the lock's holder if the agent cannot get it. The
    /// watchdog's roll call asks only that the holder gets round to them.
    enum Chore : unsigned { send_stale_batches = 1, heartbeat = 2, roll_call = 4 };

    static constexpr std::uint16_t service_number = 0;

    /// The channel of this job on which the calling thread last started a batch, or null.
    static Channel* last_used(std::uint64_t job);

    Channel(Fabric& fabric, const NetworkTerms& terms, Doorbell& doorbell, std::uint16_t number);

    /// Calls `operation` with the am::Sender or rma::Sender for this traffic, or returns false for "retry".
    template <class Operation>
    bool try_issue(int pe, Traffic traffic, Urgency urgency, const Operation& operation) {
        const std::scoped_lock lock(lock_);
        Link& link = link_to(pe);
        const Route route = link.route(traffic);
        if (!link.admits(route, fences_) || (outbox_.in_use() >= max_packets && !make_room())) [[unlikely]] {
            return false;
        }
        const bool may_open_batch = route == Route::am && !link.am().has_open_batch();
        if (route == Route::am) {
            operation(link.am());
            ++am_operations_;
        } else {
            operation(link.rma());
        }
        if (may_open_batch || !link.listed_open || urgency == Urgency::now ||
            chores_.load(std::memory_order_relaxed) != 0) {
            after_issue(link, urgency);
        }
        return true;
    }

    /// The short way for an operation that only adds a small record to a batch that is open already, as
    /// nearly all in a stream do. `record` is called with the batch's encoder. False if it takes try_issue.
    template <class Record>
    [[gnu::always_inline]] bool try_append(int pe, Traffic traffic, const Record& record) {
        if (!lock_.try_lock()) [[unlikely]] {
            return false;
        }
        Link* const link = links_[static_cast<std::size_t>(pe)].get();
        am::Encoder* const batch = link != nullptr && chores_.load(std::memory_order_relaxed) == 0
                                       ? link->open_batch_for(traffic, fences_)
                                       : nullptr;
        if (batch != nullptr) [[likely]] {
            record(*batch);
            ++(traffic == Traffic::data ? appended_puts_ : am_operations_);
        }
        lock_.unlock();
        return batch != nullptr;
    }

    Route route(int pe, Traffic traffic);

    /// Orders later operations to each PE after earlier ones. Links pay for it when they are next used.
    void fence();

    /// Starts completing the operations so far: to the PEs that `chosen` accepts, or to one.
    void complete(Completion& done, const std::function<bool(int pe)>& chosen = {});
    void complete(Completion& done, int pe);

    /// As complete, and the collectives' messages have arrived too.
    void drain(Completion& done);

    /// Whether any operation may be incomplete. Without the lock, so that an idle quiet is cheap.
    bool may_be_incomplete() const { return incomplete_flag_.load(std::memory_order_acquire); }

    void send_open_batches();

    /// Whether lone operations may leave at once; see Haste.
    void allow_haste(bool allowed);

    /// Forgets what the program has done so far.
    void reset_haste();

    Poll poll();

    /// Runs `action(worker, endpoint)` under the lock, for traffic that is not an operation.
    template <class Action>
    void with_endpoint(int pe, const Action& action) {
        const std::scoped_lock lock(lock_);
        Link& link = link_to(pe);
        link.note_use();
        action(worker_.get(), link.endpoint());
    }

    TrafficCounts counts();

    /// For a window on which no operation is incomplete.
    void drop_keys(Segment window);

    // For the agent.
    bool needs_attention() const { return needs_attention_.load(); }
    void request(Chore chore);

    /// Whether the lock's holder is making a connection, which may take long. Its end rings the doorbell.
    bool is_connecting() const { return connecting_.load(); }

    /// Makes the worker's descriptor signal the next event. False if there is work first, or the lock is
    /// held.
    bool try_arm();

    // For the watchdog, which never takes the lock. A busy channel may never be seen with its lock free, but
    // its holders do the chores.
    void call_roll();
    bool has_answered_roll_call() const;
    std::optional<int> connecting_to() const;

    // For set-up, when nothing else uses the channel.
    ucp_worker_h worker() const { return worker_.get(); }
    am::Outbox& outbox() { return outbox_; }

    // The steps of closing. At an exit without finalize, threads of the program may be polling meanwhile.
    bool is_settled();
    void expect_hang_ups();
    void close(Completion& closed);

    /// After close, for a channel that will never be destroyed: destroys the worker, and keeps the lock so
    /// that threads which are still waiting stay out of UCX.
    void retire();

    /// Keeps up a heartbeat with this PE even when there is no traffic.
    void watch(int pe) { watched_pe_ = pe; }

private:
    /// Bounds the buffers of a channel however many peers it has.
    static constexpr std::size_t max_packets = 1024;

    static constexpr int nobody = -1;

    Link& link_to(int pe) {
        const std::unique_ptr<Link>& link = links_[static_cast<std::size_t>(pe)];
        return link ? *link : connect(pe);
    }

    Link& connect(int pe);
    void after_issue(Link& link, Urgency urgency);
    std::uint64_t am_operations() const { return am_operations_ + appended_puts_; }
    void judge_haste();
    bool make_room();
    void flush_open_links();
    void do_chores();
    bool progress();
    bool receive_reply(const am::Arrival& arrival);

    SpinLock lock_;
    std::atomic<unsigned> chores_ = 0;
    std::atomic<bool> needs_attention_ = false;
    std::atomic<bool> incomplete_flag_ = false;
    std::atomic<bool> open_flag_ = false;
    std::uint64_t fences_ = 0;
    std::uint64_t am_operations_ = 0;
    std::uint64_t appended_puts_ = 0; ///< operations too, but counted only here
    Haste haste_;

    Fabric& fabric_;
    const NetworkTerms& terms_;
    Doorbell& doorbell_;
    std::uint16_t number_;
    std::optional<int> watched_pe_;
    std::atomic<bool> connecting_ = false;
    std::atomic<int> connecting_to_ = nobody; ///< once the launcher has given its address

    // Packets outlive the worker, which may still complete sends as it goes. Keys in links must not.
    am::Outbox outbox_;
    Worker worker_;
    std::vector<std::unique_ptr<Link>> links_; ///< by PE, made on first use
    std::vector<Link*> connected_;
    std::vector<Link*> incomplete_; ///< holds every link that is not complete
    std::vector<Link*> open_;       ///< holds every link that has an open batch, and only incomplete ones
};

} // namespace isoshmem
