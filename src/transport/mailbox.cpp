#include "transport/mailbox.hpp"

#include "base/thread.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace isoshmem {
namespace {

// A sender's next request follows within a round trip, and waking up again would cost more than this.
constexpr std::chrono::microseconds polling_time{10};

// std::atomic's own wait works only within a process.
void futex(std::uint32_t& word, int operation, std::uint32_t value) {
    syscall(SYS_futex, &word, operation, value, nullptr, nullptr, 0);
}

} // namespace

// A sender posts and then looks for attendants; an attendant leaves and then looks for mail. With a full
// fence on each side, at least one of them sees the other and rings.
void Mailbox::post(Ticket ticket, std::size_t records_size, bool has_results) {
    slot_of(ticket).records_size = static_cast<std::uint32_t>(records_size);
    slot_of(ticket).has_results = has_results ? 1 : 0;
    advance(ticket, Stage::posted);
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (std::atomic_ref(attendants_).load(std::memory_order_relaxed) == 0) {
        ring();
    }
}

void Mailbox::ring() {
    if (std::atomic_ref(bell_).exchange(1) == 0) {
        futex(bell_, FUTEX_WAKE, 1);
    }
}

MailServer::MailServer(const Segments& segments, int my_pe, bool crowded, const CpuSet& spare_cpus)
    : segments_(segments), mailbox_(Mailbox::of(segments, my_pe)), crowded_(crowded),
      agent_(start_thread("mail", [this] { run(); })) {
    if (spare_cpus.any()) {
        Topology().bind_nearby(agent_, spare_cpus);
    }
}

MailServer::~MailServer() {
    stopping_ = true;
    mailbox_.ring();
    agent_.join();
}

void MailServer::attend() {
    std::atomic_ref(mailbox_.attendants_).fetch_add(1);
}

void MailServer::leave() {
    serve();
    const bool last = std::atomic_ref(mailbox_.attendants_).fetch_sub(1) == 1;
    std::atomic_thread_fence(std::memory_order_seq_cst); // see post
    if (last && has_mail()) {
        mailbox_.ring();
    }
}

bool MailServer::has_mail() const {
    return mailbox_.has_reached(next_.load(), Mailbox::Stage::posted);
}

bool MailServer::serve() {
    if (!has_mail()) {
        return false;
    }
    if (!lock_.try_lock()) {
        sched_yield(); // the holder may have been preempted by this very thread
        return false;
    }
    // One lap at most, so that a waiting thread gets back to what it waits for.
    const Mailbox::Ticket first = next_.load(std::memory_order_relaxed);
    Mailbox::Ticket ticket = first;
    for (; ticket < first + Mailbox::slot_count && mailbox_.has_reached(ticket, Mailbox::Stage::posted);
         ++ticket) {
        execute(ticket);
    }
    next_.store(ticket);
    lock_.unlock();
    return ticket != first;
}

void MailServer::execute(Mailbox::Ticket ticket) {
    Mailbox::Slot& slot = mailbox_.slot_of(ticket);
    const am::Bytes records(slot.bytes.data(), std::min<std::size_t>(slot.records_size, Mailbox::capacity));
    const std::optional<am::Plan> plan = am::inspect(records, std::nullopt, segments_);
    if (!plan || plan->result_size > Mailbox::capacity - records.size()) {
        abort_job(
            "refused a request from a PE of this node that lies outside symmetric memory. No memory was "
            "touched. Was a window destroyed while another thread was using it?");
    }
    am::execute(records, segments_, slot.bytes.data() + records.size());
    if (slot.has_results != 0) {
        mailbox_.advance(ticket, Mailbox::Stage::answered);
    } else {
        mailbox_.vacate(ticket);
    }
}

void MailServer::run() {
    while (!stopping_) {
        if (std::atomic_ref(mailbox_.bell_).exchange(0) == 0) {
            futex(mailbox_.bell_, FUTEX_WAIT, 0);
            continue;
        }
        attend();
        const std::atomic_ref attendants(mailbox_.attendants_);
        for (Clock::time_point last_served = Clock::now(); attendants.load(std::memory_order_relaxed) == 1;) {
            if (serve()) {
                last_served = Clock::now();
            } else if (crowded_ || Clock::now() - last_served > polling_time) {
                break;
            }
        }
        leave();
    }
}

} // namespace isoshmem
