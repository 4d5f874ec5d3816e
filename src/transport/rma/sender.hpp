// The rma route of one channel: UCX's put, get and atomics, and the flushes that complete them.
#pragma once

#include "transport/network/channel.hpp"

#include <deque>

namespace isoshmem::rma {

class Sender {
public:
    Sender(Transport& transport, Channel& channel);

    template <Locking locking = Locking::only_biased>
    [[gnu::always_inline]] bool try_put(const Transfer& put) {
        const auto post = [&](Link& link, std::uint64_t address,
                              ucp_rkey_h key) __attribute__((always_inline)) {
            link.rma.last_put = link.rma.issued;
            ++fast_puts_;
            return ucp_put_(link.endpoint(), put.local, put.size, address, key, &spare_->for_transfer);
        };
        return protocols_.goes_inline(put) &&
               try_post<locking>(put.pe, put.remote, channel_.source_completion_of(put), post);
    }

    template <Locking locking = Locking::only_biased>
    [[gnu::always_inline]] bool try_get(const Transfer& get) {
        const auto post = [&](Link& link, std::uint64_t address,
                              ucp_rkey_h key) __attribute__((always_inline)) {
            link.rma.last_get_or_atomic = link.rma.issued;
            ++operations_;
            return ucp_get_(link.endpoint(), get.local, get.size, address, key, &spare_->for_transfer);
        };
        return protocols_.goes_inline(get) && try_post<locking>(get.pe, get.remote, get.done, post);
    }

    template <Locking locking = Locking::only_biased>
    [[gnu::always_inline]] bool try_atomic(const Atomic& atomic) {
        const auto post = [&](Link& link, std::uint64_t address, ucp_rkey_h key)
                              __attribute__((always_inline)) {
                                  link.rma.last_get_or_atomic = link.rma.issued;
                                  ++operations_;
                                  return call_atomic(*spare_, link, atomic, address, key);
                              };
        return !needs_compare_swap_loop(atomic.op.kind) &&
               try_post<locking>(atomic.pe, atomic.remote, atomic.done, post, true);
    }

    void put(const Transfer& put) { try_put<Locking::any>(put) ? void() : put_by_protocol(put, nullptr); }
    void get(const Transfer& get) { try_get<Locking::any>(get) ? void() : issue_get(get); }
    void atomic(const Atomic& atomic) { try_atomic<Locking::any>(atomic) ? void() : issue_atomic(atomic); }
    void put_strided(const StridedTransfer& put) { put_each_block(*this, put); }
    void get_strided(const StridedTransfer& get) { get_each_block(*this, get); }
    void put_signal(const Transfer& put, const Atomic& signal) { put_by_protocol(put, &signal); }

    void fence() {
        if (!incomplete_.is_empty()) {
            order_links();
        }
    }

    void flush(Completion& done, std::optional<int> pe) {
        if (!incomplete_.is_empty()) {
            pe ? flush_link(done, *pe) : flush_links(done);
        }
    }

    // These need the worker's lock.
    void flush(Link& link, Completion* done);

    void fence_at_nic(const Link& link);
    bool has_deferred_signals() const;

    /// For the agent's tick. Returns whether anything is still under way.
    bool hasten();

    void add_to(TrafficCounts& counts) const;

private:
    /// What a call of UCX needs until it completes. One that completes at once gives this back at once.
    struct Request {
        explicit Request(Sender& owner);

        ucp_request_param_t for_transfer;
        ucp_request_param_t for_atomic;
        ucp_request_param_t for_flush;
        Sender& sender;
        Link* link = nullptr;
        Completion* done = nullptr;
        std::uint64_t operand = 0;
        std::uint64_t unwanted_result = 0;

        // For a flush.
        std::uint64_t flushed = 0; ///< the operations that it covers
        bool then_read_back = false;
        std::optional<Atomic> then_signal;

        void finished(ucs_status_t status);
        void flush_finished(ucs_status_t status);
    };

    struct Target {
        std::uint64_t address;
        ucp_rkey_h key;
    };

    /// The fast path, which nearly all operations of a stream take: an earlier one has done the bookkeeping.
    template <Locking locking>
    [[gnu::always_inline]] bool try_post(int pe, Location remote, Completion* done, const auto& post,
                                         bool is_atomic = false) {
        const std::size_t segment = index_of(remote.segment);
        Link* const link = links_.find(pe);
        Worker& worker = channel_.worker();
        if (link == nullptr || segment >= SendQueue::common_segments ||
            !worker.try_lock_for_operation<locking>()) [[unlikely]] {
            return false;
        }
        SendQueue& queue = link->rma;
        ucp_rkey_h key = queue.keys[segment].get();
        const bool is_ready = queue.issued < queue.fast_until && link->order.has_passed(channel_.fences()) &&
                              (remote.segment == Segment::heap || key != nullptr) &&
                              (is_atomic ? queue.atomics != AtomicLane::unknown : queue.is_data_route);
        if (is_ready) [[likely]] {
            ++queue.issued;
            if (ucs_status_ptr_t status = post(*link, queue.bases[segment] + remote.offset, key))
                [[unlikely]] {
                track_spare(status, *link, done);
            }
        }
        worker.unlock();
        return is_ready;
    }

    [[gnu::always_inline]] ucs_status_ptr_t call_atomic(Request& request, const Link& link,
                                                        const Atomic& atomic, std::uint64_t address,
                                                        ucp_rkey_h key) const {
        // In the order of AtomicKind. A fetch adds 0.
        constexpr std::array opcodes{UCP_ATOMIC_OP_ADD, UCP_ATOMIC_OP_SWAP, UCP_ATOMIC_OP_CSWAP,
                                     UCP_ATOMIC_OP_ADD, UCP_ATOMIC_OP_AND,  UCP_ATOMIC_OP_OR,
                                     UCP_ATOMIC_OP_XOR};
        const AtomicOp& op = atomic.op;
        const auto store_word = [&](void* to, std::uint64_t value) __attribute__((always_inline)) {
            const auto half = static_cast<std::uint32_t>(value);
            op.width == sizeof half ? std::memcpy(to, &half, sizeof half)
                                    : std::memcpy(to, &value, sizeof value);
        };
        const bool compares = op.kind == AtomicKind::compare_swap;
        void* result = atomic.result;
        if (result == nullptr && (compares || op.kind == AtomicKind::swap)) {
            result = &request.unwanted_result; // UCX has no plain atomic store
        }
        // A compare-swap takes its comparand as the operand, and its new value in the reply buffer.
        store_word(&request.operand, compares ? op.comparand : op.operand);
        if (compares) {
            store_word(result, op.operand);
        }
        ucp_request_param_t& parameters = request.for_atomic;
        parameters.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
                                  UCP_OP_ATTR_FIELD_DATATYPE |
                                  (result != nullptr ? UCP_OP_ATTR_FIELD_REPLY_BUFFER : 0);
        parameters.datatype = ucp_dt_make_contig(op.width);
        parameters.reply_buffer = result;
        return ucp_atomic_(link.endpoint(), opcodes[static_cast<std::size_t>(op.kind)], &request.operand, 1,
                           address, key, &parameters);
    }

    void issue(int pe, bool is_short, bool touches_device, const auto& post);
    void put_by_protocol(Transfer put, const Atomic* signal);
    bool post_put(Link& link, const Transfer& put, Protocol protocol);
    void post_signal(Link& link, const Atomic& signal);
    void issue_get(Transfer get);
    void issue_atomic(Atomic atomic);
    void check_atomic_lane(Link& link);
    void post_atomic(Link& link, const Atomic& atomic);
    void post_own_get(Link& link);
    Target target_of(Link& link, Location remote, std::size_t size);
    Request& take_request(Link* link);
    ucp_request_param_t parameters_for(const Request& request, const Transfer& transfer) const;
    bool track(ucs_status_ptr_t status, Request& request, Completion* done);
    void track_spare(ucs_status_ptr_t status, Link& link, Completion* done) noexcept;
    void start_flush(Link& link, Completion* done, const Atomic* then_signal = nullptr);
    void flush_links(Completion& done);
    void flush_link(Completion& done, int pe);
    void track_flush(ucs_status_ptr_t status, Link& link, Completion* done, const Atomic* then_signal,
                     bool then_read_back);
    void order_links();

    Channel& channel_;
    LinkTable::View links_;
    // Most calls complete at once, so these are replaced only when one does not.
    Request* spare_ = nullptr;
    Request* spare_flush_ = nullptr;
    decltype(&ucp_put_nbx) ucp_put_ = ucx().put;
    decltype(&ucp_get_nbx) ucp_get_ = ucx().get;
    decltype(&ucp_atomic_op_nbx) ucp_atomic_ = ucx().atomic_op;
    decltype(&ucp_ep_flush_nbx) ucp_flush_ = ucx().ep_flush;
    std::uint64_t fast_puts_ = 0; ///< counted only here
    std::uint64_t operations_ = 0;
    ProtocolCounts puts_{};
    Transport& transport_;
    const Registry& registry_;
    PutProtocols protocols_;
    LinkList<&Link::in_rma_incomplete> incomplete_; ///< holds every link that is not complete
    std::deque<Request> requests_;
    std::vector<Request*> free_requests_;
};

} // namespace isoshmem::rma
