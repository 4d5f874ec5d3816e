#include "routes/shm/mailbox.hpp"

namespace isoshmem {

// A sender posts and then checks for pollers; a poller stops and then checks for requests. With a full fence
// on each side, at least one of them sees the other and wakes the agent.
bool Mailbox::post(Ticket ticket, std::size_t records_size, bool has_results) {
    slot_of(ticket).records_size = static_cast<std::uint32_t>(records_size);
    slot_of(ticket).has_results = has_results ? 1 : 0;
    advance(ticket, Stage::posted);
    std::atomic_thread_fence(std::memory_order_seq_cst);
    return std::atomic_ref(pollers_).load(std::memory_order_relaxed) == 0 && claim_wake_up();
}

void MailboxServer::start() {
    std::call_once(started_, [&] {
        doorbell_ = std::make_unique<Doorbell>();
        Mailbox& mailbox = Mailbox::of(segments_, my_pe_);
        mailbox.doorbell_ = doorbell_->file();
        mailbox_ = &mailbox;
        progress_.add_shared(*this);
    });
}

// If the PE has ended, whoever waits for it finds that out.
void MailboxServer::wake(int pe, const Mailbox& mailbox) {
    const std::scoped_lock lock(peers_mutex_);
    Descriptor& pipe = peers_doorbells_[pe];
    if (!pipe) {
        pipe = open_shared_file(mailbox.doorbell());
    }
    if (!pipe && errno == EACCES) {
        fail("cannot wake PE {}, since the kernel refuses access to its process. Has it changed its user, or "
             "made itself undumpable? Set SHMEM_VIRTUAL_NODES to the number of PEs.",
             pe);
    }
    Doorbell::ring(pipe);
}

void MailboxServer::set_polling(bool is_polling) {
    if (is_polling) {
        std::atomic_ref(mailbox_->pollers_).fetch_add(1);
        return;
    }
    poll();
    const bool last = std::atomic_ref(mailbox_->pollers_).fetch_sub(1) == 1;
    std::atomic_thread_fence(std::memory_order_seq_cst); // see post
    if (last && has_request() && mailbox_->claim_wake_up()) {
        doorbell_->ring();
    }
}

bool MailboxServer::has_request() const {
    return mailbox_->has_reached(next_.load(), Mailbox::Stage::posted);
}

bool MailboxServer::poll() {
    if (!has_request()) {
        return false;
    }
    const std::unique_lock lock(serving_, std::try_to_lock);
    if (!lock) {
        sched_yield(); // the holder may have been preempted by this very thread
        return false;
    }
    // One lap at most, so that a waiting thread gets back to what it waits for.
    const Mailbox::Ticket first = next_.load(std::memory_order_relaxed);
    Mailbox::Ticket ticket = first;
    for (; ticket < first + Mailbox::slot_count && mailbox_->has_reached(ticket, Mailbox::Stage::posted);
         ++ticket) {
        execute(ticket);
    }
    next_.store(ticket);
    return ticket != first;
}

void MailboxServer::execute(Mailbox::Ticket ticket) {
    Mailbox& mailbox = *mailbox_;
    Mailbox::Slot& slot = mailbox.slot_of(ticket);
    const am::Bytes records(slot.bytes.data(), std::min<std::size_t>(slot.records_size, Mailbox::capacity));
    const std::optional<am::Plan> plan = am::inspect(records, std::nullopt, segments_);
    if (!plan || plan->result_size > Mailbox::capacity - records.size()) {
        abort_job(
            "refused a request from a PE of this node that lies outside symmetric memory. No memory was "
            "touched. Was a window destroyed while another thread was using it?");
    }
    am::execute(records, segments_, slot.bytes.data() + records.size());
    if (slot.has_results != 0) {
        mailbox.advance(ticket, Mailbox::Stage::answered);
    } else {
        mailbox.release(ticket);
    }
}

// A local peer's next request follows within a round trip, and waking up again would cost more than waiting
// for it. That ends when another thread takes over, or the other sources are due.
bool MailboxServer::serve(Clock::time_point start, bool is_readable) {
    if (!is_readable) {
        return false;
    }
    const std::chrono::microseconds idle_time(progress_.is_oversubscribed() ? 0 : 10);
    doorbell_->silence();
    std::atomic_ref(mailbox_->agent_was_woken_).store(0);
    set_polling(true);
    const std::atomic_ref pollers(mailbox_->pollers_);
    for (Clock::time_point now = start, last_served = start;
         pollers.load(std::memory_order_relaxed) == 1 && now - start < tick / 8; now = Clock::now()) {
        if (poll()) {
            last_served = now;
        } else if (now - last_served >= idle_time) {
            break;
        }
    }
    set_polling(false);
    return true;
}

} // namespace isoshmem
