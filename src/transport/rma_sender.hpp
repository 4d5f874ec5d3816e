// The rma route to one PE: UCX's put, get and atomics, and the flushes that complete them.
#pragma once

#include "transport/am_sender.hpp"
#include "transport/fabric.hpp"

#include <list>

namespace isoshmem::rma {

/// The operations are those of am::Sender, with the same meaning.
class Sender {
public:
    static constexpr Route route = Route::rma;

    /// `description` is what ucp_ep_print_info says of the endpoint.
    Sender(Fabric& fabric, ucp_ep_h endpoint, int pe, std::string_view description);

    /// None while a quiet waits for deferred signals, or another thread could keep adding to those.
    bool has_room() const {
        return issued_ - flushed_ + deferred_signals_ < window && waiting_for_signals_.empty();
    }

    void put(Location at, const Payload& payload);
    void put_signal(Location at, const Payload& payload, const am::Signal& signal);
    void get(void* dest, Location at, std::size_t size, Completion* arrived);
    void atomic(Location at, const AtomicOp& op, void* result, Completion* arrived);

    void complete(Completion* done);
    bool is_complete() const { return issued_ == flushed_ && deferred_signals_ == 0; }

    bool awaits_flush() const { return !flushes_.empty(); }

    /// Grows while the peer takes part.
    std::uint64_t progress() const { return flushed_ + finished_later_; }
    std::uint64_t issued() const { return issued_; }
    const ProtocolCounts& puts() const { return puts_; }

    /// Keys must go before their endpoint does, and a window's before its number is used again.
    void drop_keys() { keys_.clear(); }
    void drop_key(Segment segment) { keys_.erase(segment); }

private:
    /// Operations that may be unflushed. Emulation would otherwise queue without bound.
    static constexpr std::uint64_t window = 512;

    /// What an operation needs to keep until it completes. Slots are reused in turn, a flush later.
    struct Slot {
        Sender* sender;
        Completion* waiter;
        std::uint64_t operand;
        std::uint64_t unwanted_result;

        void finished(ucs_status_t status);
        void finished_later(ucs_status_t status);
    };

    struct Flush {
        Sender* sender;
        std::uint64_t covers;
        std::optional<am::Signal> then_signal;
        std::vector<Completion*> waiters;

        void finished(ucs_status_t status);
    };

    void send_scout(Location at, std::size_t width);
    Slot& next_slot(Completion* waiter);
    ucp_request_param_t parameters_for(Slot& slot, const void* buffer, std::size_t size) const;
    void track(ucs_status_ptr_t request, Slot& slot);
    void start_flush(std::optional<am::Signal> then_signal, std::vector<Completion*> waiters);
    ucp_rkey_h key(Segment segment);
    std::uint64_t address(Location at, std::size_t size) const;

    Fabric& fabric_;
    const PeerCard& card_;
    ucp_ep_h endpoint_;
    int pe_;
    bool own_cpu_atomics_;
    std::map<Segment, RemoteKey> keys_;
    std::vector<Slot> slots_;
    Slot scout_{this, nullptr, 0, 0};

    std::uint64_t issued_ = 0;
    ProtocolCounts puts_{};
    std::uint64_t flush_started_ = 0;
    std::uint64_t flushed_ = 0;
    std::uint64_t finished_later_ = 0; ///< operations that did not complete at once
    std::uint64_t deferred_signals_ = 0;
    std::list<Flush> flushes_;
    std::vector<Completion*> waiting_for_signals_;
};

} // namespace isoshmem::rma
