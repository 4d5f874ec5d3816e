#include "routes/shm/mailbox_sender.hpp"

namespace isoshmem {
namespace {

constexpr std::size_t most_bytes_a_request = Mailbox::capacity - am::Encoder::overhead;

} // namespace

void MailboxSender::request(int pe, const auto& write, const auto& read) {
    constexpr bool has_results = !std::is_null_pointer_v<std::remove_cvref_t<decltype(read)>>;
    Mailbox& mailbox = Mailbox::of(transport_.segments, pe);
    server_.start();
    const Mailbox::Ticket ticket = mailbox.take_ticket();
    // No collective is advanced meanwhile, since its requests would queue behind this ticket.
    const auto wait_with_ticket = [&](const auto& done) {
        transport_.progress.wait_until(done, Awaited::transfer, &server_);
    };
    wait_with_ticket([&] { return mailbox.has_room_for(ticket); });
    am::Encoder encoder(mailbox.buffer(ticket));
    write(encoder);
    const am::Bytes records = encoder.written();
    if (mailbox.post(ticket, records.size(), has_results)) {
        server_.wake(pe, mailbox);
    }
    if constexpr (has_results) {
        wait_with_ticket([&] { return mailbox.has_served(ticket); });
        read(records.data() + records.size());
        mailbox.release(ticket);
    } else {
        const std::scoped_lock lock(lock_);
        if (last_requests_.empty()) {
            is_incomplete_.store(true, std::memory_order_relaxed);
            transport_.note_incomplete(true);
        }
        if (const auto last = std::ranges::find(last_requests_, pe, &std::pair<int, Mailbox::Ticket>::first);
            last != last_requests_.end()) {
            last->second = std::max(last->second, ticket);
        } else {
            last_requests_.emplace_back(pe, ticket);
        }
    }
}

void MailboxSender::put_strided(const StridedTransfer& put) {
    put.for_each_piece(most_bytes_a_request, [&](const StridedTransfer& piece) {
        const auto write = [&](am::Encoder& records) {
            records.put_strided(piece.remote.start, piece.remote.stride, piece.local.start,
                                piece.local.stride, piece.blocks, {}, piece.scale);
        };
        request(put.pe, write, nullptr);
    });
}

void MailboxSender::get_strided(const StridedTransfer& get) {
    get.for_each_piece(most_bytes_a_request, [&](const StridedTransfer& piece) {
        const auto write = [&](am::Encoder& records) {
            records.get_strided(piece.remote.start, piece.remote.stride, piece.blocks);
        };
        request(get.pe, write, [&](const std::byte* packed) {
            copy_blocks(piece.local.start, piece.local.stride, packed, std::ptrdiff_t(piece.blocks.size),
                        piece.blocks);
        });
    });
}

void MailboxSender::atomic(const Atomic& atomic) {
    const auto write = [&](am::Encoder& records) {
        records.atomic(atomic.remote, atomic.op, atomic.result != nullptr);
    };
    if (atomic.result == nullptr) {
        return request(atomic.pe, write, nullptr);
    }
    request(atomic.pe, write,
            [&](const std::byte* old) { std::memcpy(atomic.result, old, atomic.op.width); });
}

Ticket MailboxSender::mark(int pe) {
    const std::scoped_lock lock(lock_);
    forget_served();
    Ticket ticket = 0;
    for (const auto& [target, request] : last_requests_) {
        if (pe == every_pe || pe == target) {
            ticket = tickets_.add(Mailbox::of(transport_.segments, target).served(request));
        }
    }
    return ticket;
}

bool MailboxSender::reached(Ticket ticket) {
    if (!tickets_.reached(ticket)) {
        return false;
    }
    const std::scoped_lock lock(lock_);
    forget_served();
    return true;
}

void MailboxSender::forget_served() {
    const auto is_served = [this](const auto& last) {
        return Mailbox::of(transport_.segments, last.first).has_served(last.second);
    };
    if (std::erase_if(last_requests_, is_served) != 0 && last_requests_.empty()) {
        is_incomplete_.store(false, std::memory_order_release);
        transport_.note_incomplete(false);
    }
}

} // namespace isoshmem
