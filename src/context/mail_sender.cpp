#include "context/mail_sender.hpp"

namespace isoshmem {

Mailbox::Ticket MailSender::take_slot(Mailbox& mailbox) {
    const Mailbox::Ticket ticket = mailbox.take_ticket();
    waiting_.until([&] { return mailbox.has_room_for(ticket); }, Awaited::transfer);
    return ticket;
}

void MailSender::await(Mailbox& mailbox, Mailbox::Ticket ticket) {
    waiting_.until([&] { return mailbox.has_served(ticket); }, Awaited::transfer);
}

void MailSender::note(int pe, Mailbox::Ticket ticket) {
    const std::scoped_lock lock(lock_);
    if (last_tickets_.empty()) {
        incomplete_.store(true, std::memory_order_relaxed);
        observer_(true);
    }
    Mailbox::Ticket& last = last_tickets_[pe];
    last = std::max(last, ticket);
}

void MailSender::await_requests(std::optional<int> only_pe) {
    std::unique_lock lock(lock_);
    const std::vector<std::pair<int, Mailbox::Ticket>> so_far(last_tickets_.begin(), last_tickets_.end());
    lock.unlock();
    for (const auto& [pe, ticket] : so_far) {
        if (only_pe.value_or(pe) == pe) {
            await(Mailbox::of(segments_, pe), ticket);
        }
    }
    lock.lock();
    const auto is_served = [this](const auto& last) {
        return Mailbox::of(segments_, last.first).has_served(last.second);
    };
    if (std::erase_if(last_tickets_, is_served) != 0 && last_tickets_.empty()) {
        incomplete_.store(false, std::memory_order_release);
        observer_(false);
    }
}

} // namespace isoshmem
