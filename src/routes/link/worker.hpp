// A fabric's worker, its links, and the lock that lets threads share them. The worker is used like a mutex.
//
// Nothing that can block runs under the lock, except the making of an endpoint.
//
// One rule shares its work between the agent and the program: a thread that polls it often, or streams
// through it, does that work, and the agent takes over a tick after the last sign of that.
#pragma once

#include "base/biased_lock.hpp"
#include "routes/link/link.hpp"
#include "routes/link/peer_addresses.hpp"
#include "routes/link/put_protocol.hpp"
#include "routes/protocol.hpp"
#include "routes/transport.hpp"

#include <list>

namespace isoshmem {

class alignas(cache_line) Worker final : public Source, fabric::Receiver {
public:
    /// Something that sends or receives through the worker. All calls but hurry come with the lock.
    class Client {
    public:
        /// As fabric::Receiver. `arrival.header` is what follows the Header.
        virtual bool receive(const am::Header& /*header*/, const fabric::Arrival& /*arrival*/) {
            return false;
        }

        /// After each poll. Returns whether it waits for something that should not be left for a whole tick.
        virtual bool advance() { return false; }

        /// Starts whatever has been waiting to leave. Returns whether it needs another tick.
        virtual bool on_tick() { return false; }

        /// As Source::hurry.
        virtual void hurry() {}

    protected:
        ~Client() = default;
    };

    /// The service worker is the one that peers connect to. The default context sends through it too.
    static constexpr std::uint16_t service_number = 0;

    Worker(Transport& shared, fabric::Fabric& fabric, PeerAddresses& peers, std::uint16_t number);

    /// Before any traffic.
    void add_client(Client& client, std::optional<am::Header::Kind> receives = std::nullopt);

    /// Hands it to the agent.
    void start();

    std::uint16_t number() const { return number_; }
    bool is_service() const { return number_ == service_number; }
    bool has_rdma() const { return has_rdma_; }
    fabric::Worker& fabric() const { return *fabric_; }

    /// What a wait for its transfers polls in place of the shared sources.
    Source* own_source() { return is_service() ? nullptr : this; }

    bool try_lock() { return lock_.try_lock() && count_hold(); }
    [[gnu::always_inline]] void lock() {
        lock_.lock();
        count_hold();
    }
    [[gnu::always_inline]] void unlock() { lock_.unlock(); }

    /// For the hot path. A stream of operations soon earns its thread the lock's bias. A biased hold is no
    /// new one to the watchdog, since every stream also takes the slow path.
    [[gnu::always_inline]] bool try_lock_biased() { return lock_.try_lock_biased(); }
    [[gnu::always_inline]] static void unlock_biased() { BiasedLock::unlock_biased(); }

    /// For the watchdog: a number that changes each time the lock is taken, or nothing while it is free.
    std::optional<std::uint64_t> current_hold() const {
        return lock_.is_held() ? std::optional(holds_.load(std::memory_order_relaxed)) : std::nullopt;
    }

    /// The PE to which the lock's holder is connecting, which may take long.
    std::optional<int> connecting_to() const {
        const int pe = connecting_to_;
        return pe >= 0 ? std::optional(pe) : std::nullopt;
    }

    /// Null if there is none yet. Needs no lock: the acquire pairs with the release in connect.
    Link* find(int pe) const { return by_pe_[static_cast<std::size_t>(pe)].load(std::memory_order_acquire); }

    /// The lock must not be held.
    Link& link_to(int pe) {
        Link* const link = find(pe);
        return link != nullptr ? *link : connect(pe);
    }

    // These need the lock.
    std::list<Link>& links() { return links_; }

    /// Sends the header, and `more` behind it as a part of the fabric's header.
    void send(fabric::Peer to, am::Header header, fabric::Message message, fabric::Bytes more = {});

    PeerNode& node(int number) {
        nodes_.resize(static_cast<std::size_t>(transport.layout.n_nodes()));
        return nodes_[static_cast<std::size_t>(number)];
    }

    /// Whether the last fence lets an operation go on this queue, which is the link's or else its node's. If
    /// not, what holds it back is being flushed. The queue's own order is left to its route.
    bool admits(const SendQueue& queue, Link* link);

    /// After an operation on the slow path. With `is_stream`, the hot path has taken many before it.
    void note_operation(SendQueue& queue, bool is_stream);

    /// Queues pay for a fence when they are next used.
    void fence();

    /// Older programs write put-with-signal as put, fence, put. So after some long puts and a fence, as many
    /// operations are probably flags that their targets wait for, as in an exchange of halos.
    static constexpr std::size_t shortest_long_put = 2 * kib;
    static constexpr unsigned most_flags = 32;
    void note_put(std::size_t size) {
        long_puts_ += size >= shortest_long_put && long_puts_ < most_flags ? 1 : 0;
    }
    bool take_flag() { return std::exchange(flags_, std::max(flags_, 1U) - 1) != 0; }

    /// Has the agent poll soon, even if the program computes next.
    void poll_soon();

    /// Leaves a job that may block to a later poll, which runs such jobs in order and without the lock.
    void defer(std::function<void()> job);

    /// From now on it is called once a second. Null ends that.
    void set_heartbeat(std::function<void()> heartbeat);

    /// For a worker that will never be destroyed: destroys the fabric's, and keeps the lock, so that threads
    /// which are still waiting stay out of it.
    void retire();

    bool poll() override;
    void hurry() override { std::ranges::for_each(clients_, &Client::hurry); }
    bool serve(Clock::time_point now, bool is_readable) override;
    int descriptor() override { return resume_at_.load() == never ? events_ : -1; }
    Clock::time_point deadline() const override;

private:
    BiasedLock lock_; // first, with the counts, for the hot path

public:
    TrafficCounts counts;

    /// Counts the puts that have no Completion of their own, while the fabric still needs their sources.
    Completion sources_in_use;

    Transport& transport;
    PeerAddresses& addresses;

private:
    [[gnu::always_inline]] bool count_hold() {
        holds_.store(holds_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
        return true;
    }

    bool receive(const fabric::Arrival& arrival) override;
    Link& connect(int pe);
    bool progress();
    bool run_deferred(std::unique_lock<Worker>& lock);
    void run_tick(Clock::time_point now, bool has_just_polled = false);
    void stand_in_for_agent(bool has_just_polled);
    void set_tick(Clock::time_point due);

    std::atomic<std::uint64_t> holds_ = 0;
    std::uint16_t number_;
    bool has_events_;
    bool has_rdma_;
    std::size_t agents_index_ = SIZE_MAX;
    std::vector<Client*> clients_;
    std::array<Client*, static_cast<std::size_t>(am::Header::Kind::count)> receivers_{};
    std::unique_ptr<fabric::Worker> fabric_;
    std::vector<std::atomic<Link*>> by_pe_;
    std::list<Link> links_;
    std::vector<PeerNode> nodes_;
    std::atomic<int> connecting_to_ = -1;

    std::vector<SendQueue*> used_since_fence_;
    unsigned long_puts_ = 0; ///< since the last fence
    unsigned flags_ = 0;

    std::list<std::function<void()>> deferred_;
    bool is_running_deferred_ = false;

    std::function<void()> heartbeat_;
    Clock::time_point next_heartbeat_ = never;
    std::atomic<Clock::time_point> next_tick_ = never;
    std::atomic<Clock::time_point> resume_at_ = never; ///< until then the agent ignores the fabric's events
    std::atomic<bool> is_wanted_ = false;              ///< the agent has found the lock held
    bool has_work_ = false;                            ///< besides the heartbeat
    bool needs_polling_ = false;
    unsigned polls_ = 0;
    Clock::time_point last_sign_;     ///< of a thread that polls or streams
    Clock::time_point last_activity_; ///< that the agent has seen
    int events_ = -1;
};

} // namespace isoshmem
