// One context's requests to the mailboxes of its node.
#pragma once

#include "context/waiting.hpp"
#include "transport/mailbox.hpp"

#include <unordered_map>

namespace isoshmem {

class MailSender {
public:
    /// Told when a sender comes to have incomplete requests, and when it ceases to.
    using Observer = void (*)(bool incomplete);

    MailSender(const Segments& segments, Waiting& waiting, Observer observer)
        : segments_(segments), waiting_(waiting), observer_(observer) {}

    /// Posts the records that `write` gives an am::Encoder, and does not wait for their execution.
    void send(int pe, const auto& write) { note(pe, post(pe, write, false).ticket); }

    /// The same for records with results, which it waits for and shows to `read`.
    void ask(int pe, const auto& write, const auto& read) {
        const auto [mailbox, ticket, results] = post(pe, write, true);
        await(mailbox, ticket);
        read(results);
        mailbox.vacate(ticket);
    }

    /// Waits for the requests so far: all of them, or those to one PE.
    void complete(std::optional<int> only_pe = std::nullopt) {
        // The acquire pairs with the release of another thread that has completed them.
        if (incomplete_.load(std::memory_order_acquire)) [[unlikely]] {
            await_requests(only_pe);
        }
    }

private:
    struct Request {
        Mailbox& mailbox;
        Mailbox::Ticket ticket;
        const std::byte* results; ///< behind the records, once it has been served
    };

    Request post(int pe, const auto& write, bool has_results) {
        Mailbox& mailbox = Mailbox::of(segments_, pe);
        const Mailbox::Ticket ticket = take_slot(mailbox);
        am::Encoder encoder(mailbox.buffer(ticket));
        write(encoder);
        const am::Bytes records = encoder.written();
        mailbox.post(ticket, records.size(), has_results);
        return {mailbox, ticket, records.data() + records.size()};
    }

    Mailbox::Ticket take_slot(Mailbox& mailbox);
    void await(Mailbox& mailbox, Mailbox::Ticket ticket);
    void note(int pe, Mailbox::Ticket ticket);
    void await_requests(std::optional<int> only_pe);

    const Segments& segments_;
    Waiting& waiting_;
    Observer observer_;
    SpinLock lock_;
    std::atomic<bool> incomplete_ = false;
    std::unordered_map<int, Mailbox::Ticket> last_tickets_; ///< by PE, for those that may be incomplete
};

} // namespace isoshmem
