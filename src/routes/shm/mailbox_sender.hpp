// The mailbox route: one context's requests to the other PEs of its node. The source of a put is free on
// return, and results have arrived by then.
#pragma once

#include "routes/shm/mailbox.hpp"
#include "routes/transport.hpp"

namespace isoshmem {

class MailboxSender final : public Sender {
public:
    MailboxSender(Transport& transport, MailboxServer& server) : transport_(transport), server_(server) {}

    void put_strided(const StridedTransfer& put) override;
    void get_strided(const StridedTransfer& get) override;
    void atomic(const Atomic& atomic) override;

    // A mailbox is served in order.
    bool put_signal(const Transfer& data, const Atomic& signal) override {
        return put(data), atomic(signal), true;
    }

    Ticket mark(int pe) override;
    bool reached(Ticket ticket) override;

private:
    /// Posts the records that `write` gives an am::Encoder. Unless `read` is nullptr, waits for their results
    /// and calls it with them.
    void request(int pe, const auto& write, const auto& read);
    void forget_served();

    Transport& transport_;
    MailboxServer& server_;
    SpinLock lock_;
    std::vector<std::pair<int, Mailbox::Ticket>> last_requests_; ///< to each PE, unless known to be served
    Tickets tickets_;
};

} // namespace isoshmem
