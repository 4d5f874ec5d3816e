#include "transport/channel.hpp"

#include <algorithm>

namespace isoshmem {

namespace {

// The job tells a channel of an earlier init from a live one.
constinit thread_local struct {
    std::uint64_t job = 0;
    Channel* channel = nullptr;
} last_use;

} // namespace

Channel* Channel::last_used(std::uint64_t job) {
    return last_use.job == job ? last_use.channel : nullptr;
}

Channel::Channel(Fabric& fabric, const NetworkTerms& terms, Doorbell& doorbell, std::uint16_t number)
    : fabric_(fabric), terms_(terms), doorbell_(doorbell), number_(number), outbox_(fabric.has_rdma_device()),
      worker_(fabric.create_worker()), links_(static_cast<std::size_t>(terms.n_pes)) {
    am::listen<&Channel::receive_reply>(worker_.get(), am::reply_id, this);
}

Link& Channel::connect(int pe) {
    std::unique_ptr<Link>& link = links_[static_cast<std::size_t>(pe)];
    connecting_.store(true);
    fabric_.card_of(pe); // first, since a wait for the launcher is not that PE's fault
    connecting_to_.store(pe, std::memory_order_relaxed);
    link = std::make_unique<Link>(fabric_, worker_.get(), outbox_, terms_, number_, pe);
    connecting_to_.store(nobody, std::memory_order_relaxed);
    connected_.push_back(link.get());
    connecting_.store(false);
    doorbell_.ring_if_asleep();
    // The agent has rested meanwhile, and if another connection follows it will not find the lock free.
    chores_.fetch_or(send_stale_batches, std::memory_order_relaxed);
    do_chores();
    return *link;
}

Route Channel::route(int pe, Traffic traffic) {
    const std::scoped_lock lock(lock_);
    return link_to(pe).route(traffic);
}

void Channel::after_issue(Link& link, Urgency urgency) {
    last_use = {terms_.job, this};
    if (!std::exchange(link.listed_incomplete, true)) {
        incomplete_.push_back(&link);
        incomplete_flag_.store(true, std::memory_order_relaxed);
    }
    if (!std::exchange(link.listed_open, true)) {
        open_.push_back(&link);
        open_flag_.store(true, std::memory_order_relaxed);
    }
    if (urgency == Urgency::now) {
        link.am().send_open_batch();
    } else if (link.am().has_open_batch() && haste_.opened(Clock::now(), am_operations())) {
        flush_open_links();
        haste_.sent(Clock::now());
    }
    if (!needs_attention_.load(std::memory_order_relaxed)) {
        needs_attention_.store(true);
        doorbell_.ring_if_asleep();
    }
    do_chores();
}

// Packets come back only once they have been sent.
bool Channel::make_room() {
    flush_open_links();
    return outbox_.in_use() < max_packets;
}

void Channel::fence() {
    const std::scoped_lock lock(lock_);
    ++fences_;
}

void Channel::complete(Completion& done, const std::function<bool(int pe)>& chosen) {
    const std::scoped_lock lock(lock_);
    judge_haste();
    if (!chosen) {
        open_flag_.store(false, std::memory_order_relaxed);
        for (Link* const link : open_) {
            link->listed_open = false;
        }
        open_.clear();
    }
    std::erase_if(incomplete_, [&](Link* link) {
        if (!chosen || chosen(link->pe())) {
            link->complete(&done);
        }
        link->listed_incomplete = link->listed_open || !link->is_complete();
        return !link->listed_incomplete;
    });
    // The release pairs with the acquire of a quiet that skips the lock: results have been stored by then.
    incomplete_flag_.store(!incomplete_.empty(), std::memory_order_release);
}

void Channel::complete(Completion& done, int pe) {
    const std::scoped_lock lock(lock_);
    judge_haste();
    if (const std::unique_ptr<Link>& link = links_[static_cast<std::size_t>(pe)]) {
        link->complete(&done);
    }
}

void Channel::drain(Completion& done) {
    const std::scoped_lock lock(lock_);
    for (Link* const link : connected_) {
        link->complete(&done);
        link->am().ping(done);
    }
}

void Channel::send_open_batches() {
    if (open_flag_.load(std::memory_order_relaxed)) {
        const std::scoped_lock lock(lock_);
        flush_open_links();
    }
}

void Channel::allow_haste(bool allowed) {
    const std::scoped_lock lock(lock_);
    haste_.allow(allowed);
}

void Channel::reset_haste() {
    const std::scoped_lock lock(lock_);
    haste_ = Haste();
}

// A quiet would have sent the batch anyway. Most quiets have nothing to judge, and are spared the clock.
void Channel::judge_haste() {
    if (haste_.awaits_judgement()) {
        haste_.judge_last_send(Clock::now());
    }
}

void Channel::flush_open_links() {
    for (Link* const link : open_) {
        link->am().send_open_batch();
        link->listed_open = false;
    }
    open_.clear();
    open_flag_.store(false, std::memory_order_relaxed);
}

Channel::Poll Channel::poll() {
    const std::unique_lock lock(lock_, std::try_to_lock);
    if (!lock) {
        return Poll::in_other_hands;
    }
    do_chores();
    return progress() ? Poll::progressed : Poll::idle;
}

bool Channel::progress() {
    return ucx().worker_progress(worker_.get()) != 0;
}

TrafficCounts Channel::counts() {
    const std::scoped_lock lock(lock_);
    TrafficCounts counts{.am_operations = am_operations(), .puts = {appended_puts_}};
    for (Link* const link : connected_) {
        counts.am_messages += link->am().messages();
        counts.rma_operations += link->rma().issued();
        for (std::size_t protocol = 0; protocol < counts.puts.size(); ++protocol) {
            counts.puts.at(protocol) += link->am().puts().at(protocol) + link->rma().puts().at(protocol);
        }
    }
    return counts;
}

void Channel::drop_keys(Segment window) {
    const std::scoped_lock lock(lock_);
    for (Link* const link : connected_) {
        link->rma().drop_key(window);
    }
}

void Channel::request(Chore chore) {
    chores_.fetch_or(chore, std::memory_order_relaxed);
    if (const std::unique_lock lock(lock_, std::try_to_lock); lock) {
        do_chores();
    }
}

void Channel::do_chores() {
    if (chores_.load(std::memory_order_relaxed) == 0) {
        return;
    }
    const unsigned chores = chores_.exchange(0, std::memory_order_relaxed);
    if (chores == roll_call) {
        return;
    }
    if (std::ranges::any_of(open_, [](Link* link) { return link->am().has_open_batch(); })) {
        haste_.left_to_tick(Clock::now(), am_operations());
    }
    flush_open_links();
    constexpr int most_steps = 64;
    for (int step = 0; step < most_steps && progress(); ++step) {
    }
    if ((chores & heartbeat) != 0) {
        if (watched_pe_) {
            link_to(*watched_pe_).note_use();
        }
        for (Link* const link : connected_) {
            link->heartbeat(terms_.settings.peer_timeout);
        }
    }
    // What UCX has accepted may still be queued inside it, and only completion shows that it has left.
    // Batches of the service channel are spared the extra reply, since its descriptor tells the agent when to
    // go on.
    bool busy = outbox_.in_use() != 0;
    for (Link* const link : incomplete_) {
        link->rma().complete(nullptr);
        if (number_ != service_number) {
            link->am().complete(nullptr);
        }
        busy = busy || !link->rma().is_complete() || (link->is_busy() && !link->is_complete());
    }
    needs_attention_.store(busy);
}

bool Channel::try_arm() {
    const std::unique_lock lock(lock_, std::try_to_lock);
    return lock && ucx().worker_arm(worker_.get()) == UCS_OK;
}

void Channel::call_roll() {
    if (lock_.is_held()) {
        chores_.fetch_or(roll_call, std::memory_order_relaxed);
    }
}

bool Channel::has_answered_roll_call() const {
    return !lock_.is_held() || (chores_.load(std::memory_order_relaxed) & roll_call) == 0;
}

std::optional<int> Channel::connecting_to() const {
    const int pe = connecting_to_.load(std::memory_order_relaxed);
    return pe == nobody ? std::nullopt : std::optional(pe);
}

bool Channel::is_settled() {
    const std::scoped_lock lock(lock_);
    return outbox_.in_use() == 0 && std::ranges::none_of(connected_, &Link::is_busy);
}

void Channel::expect_hang_ups() {
    const std::scoped_lock lock(lock_);
    std::ranges::for_each(connected_, &Link::expect_hang_up);
}

void Channel::close(Completion& closed) {
    const std::scoped_lock lock(lock_);
    for (Link* const link : connected_) {
        link->close(closed);
    }
}

void Channel::retire() {
    lock_.lock();
    worker_.reset();
}

bool Channel::receive_reply(const am::Arrival& arrival) {
    const std::optional<am::Header> header = am::read_header(arrival.header, terms_.job, terms_.n_pes);
    Link* const link = header ? links_[static_cast<std::size_t>(header->pe)].get() : nullptr;
    return header && link != nullptr && link->am().receive_reply(*header, arrival);
}

} // namespace isoshmem
