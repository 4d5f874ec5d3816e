// The rma route of one channel: UCX's put, get and atomics, and the flushes that complete them.
#pragma once

#include "transport/network/channel.hpp"

#include <deque>

namespace isoshmem::rma {

class Sender {
public:
    Sender(Transport& transport, Channel& channel);

    void put(Transfer put) { put_by_protocol(put, nullptr); }
    void get(Transfer get);
    void put_strided(const StridedTransfer& put) { put_each_block(*this, put); }
    void get_strided(const StridedTransfer& get) { get_each_block(*this, get); }
    void put_signal(const Transfer& put, const Atomic& signal) { put_by_protocol(put, &signal); }
    void atomic(Atomic atomic);

    void fence() {
        if (!incomplete_.is_empty()) {
            order_links();
        }
    }

    void flush(Completion& done, std::optional<int> pe) {
        if (!incomplete_.is_empty()) {
            flush_links(done, pe);
        }
    }

    // These need the worker's lock.
    void flush(Link& link, Completion* done);

    /// For the agent's tick. Returns whether anything is still under way.
    bool hasten();

    void add_to(TrafficCounts& counts) const;

private:
    /// What a call of UCX needs until it completes. One that completes at once gives this back at once.
    struct Request {
        Sender* sender;
        Link* link = nullptr;
        Completion* done = nullptr;
        std::uint64_t operand = 0;
        std::uint64_t unwanted_result = 0;
        std::uint64_t flushed = 0;           ///< for a flush: the operations that it covers
        std::optional<Atomic> then_signal{}; ///< likewise

        void finished(ucs_status_t status);
        void flush_finished(ucs_status_t status);
    };

    struct Target {
        std::uint64_t address;
        ucp_rkey_h key;
    };

    void issue(int pe, bool touches_device, const auto& post);
    void put_by_protocol(const Transfer& put, const Atomic* signal);
    void post_atomic(Link& link, const Atomic& atomic);
    Target target_of(Link& link, Location remote, std::size_t size);
    Request& take_request(Link& link);
    ucp_request_param_t parameters_for(Request& request, const Transfer& transfer) const;
    void track(ucs_status_ptr_t status, Request& request, Completion* done);
    void start_flush(Link& link, Completion* done, const Atomic* then_signal = nullptr);
    void flush_links(Completion& done, std::optional<int> pe);
    void order_links();

    Transport& transport_;
    Channel& channel_;
    const Registry& registry_;
    PutProtocols protocols_;
    ProtocolCounts puts_{};
    std::uint64_t operations_ = 0;
    std::optional<bool> has_own_cpu_atomics_;       ///< on the link to this PE itself
    LinkList<&Link::in_rma_incomplete> incomplete_; ///< holds every link that is not complete
    std::deque<Request> requests_;
    std::vector<Request*> free_requests_;
};

} // namespace isoshmem::rma
