// The mailbox route: one context's requests to the other PEs of its node. The source of a put is free on
// return, and results have arrived by then.
#pragma once

#include "transport/sender.hpp"
#include "transport/shm/mailbox.hpp"

#include <vector>

namespace isoshmem {

struct Transport;

class MailboxSender {
public:
    explicit MailboxSender(Transport& transport) : transport_(transport) {}

    void put(Transfer put) { put_strided(StridedTransfer::of(put)); }
    void get(Transfer get) { get_strided(StridedTransfer::of(get)); }
    void put_strided(const StridedTransfer& put);
    void get_strided(const StridedTransfer& get);
    void atomic(Atomic atomic);

    // A mailbox is served in order.
    void put_signal(const Transfer& transfer, const Atomic& signal) {
        put(transfer);
        atomic(signal);
    }

    // A later store to that PE passes through nothing that could hold it back, so a fence must complete.
    void fence() {
        complete(std::nullopt);
        std::atomic_thread_fence(std::memory_order_release); // as DirectSender's, for copies by the kernel
    }
    void flush(Completion&, std::optional<int> pe) { complete(pe); }

    /// Of the last request to each PE that may not have been served.
    using Tickets = std::vector<std::pair<int, Mailbox::Ticket>>;
    Tickets last_tickets() {
        const std::scoped_lock lock(lock_);
        return last_tickets_;
    }

    void complete(std::optional<int> only_pe) {
        // The acquire pairs with the release of another thread that has completed them.
        if (incomplete_.load(std::memory_order_acquire)) [[unlikely]] {
            await_requests(only_pe);
        }
    }

private:
    /// Posts the records that `write` gives an am::Encoder. Unless `read` is nullptr, waits for their results
    /// and calls it with them.
    void request(int pe, const auto& write, const auto& read);
    void await_requests(std::optional<int> only_pe);

    Transport& transport_;
    SpinLock lock_;
    std::atomic<bool> incomplete_ = false;
    Tickets last_tickets_;
};

} // namespace isoshmem
