#include "routes/link/worker.hpp"

namespace isoshmem {
namespace {

constexpr Clock::duration heartbeat_interval = std::chrono::seconds(1);

// All workers beat together, so that the agent wakes once for them.
Clock::time_point heartbeat_after(Clock::time_point now) {
    static const Clock::time_point first = now;
    return first + ((now - first) / heartbeat_interval + 1) * heartbeat_interval;
}

} // namespace

Worker::Worker(Transport& shared, fabric::Fabric& fabric, PeerAddresses& peers, std::uint16_t number)
    : transport(shared), addresses(peers), number_(number), has_events_(fabric.capabilities.has_events),
      has_rdma_(!fabric.capabilities.nics.empty()), fabric_(fabric.make_worker(*this)),
      by_pe_(shared.peers.size()) {}

void Worker::add_client(Client& client, std::optional<am::Header::Kind> receives) {
    clients_.push_back(&client);
    if (receives) {
        receivers_.at(static_cast<std::size_t>(*receives)) = &client;
    }
}

void Worker::start() {
    if (is_service()) {
        resume_at_ = Clock::now();
        transport.progress.add_shared(*this);
    } else {
        agents_index_ = transport.progress.agent().add(*this);
    }
}

Link& Worker::connect(int pe) {
    const PeerAddress& address = addresses.of(pe);
    std::unique_lock lock(*this);
    if (Link* const made_meanwhile = find(pe)) {
        return *made_meanwhile;
    }
    connecting_to_ = pe;
    Link& link = links_.emplace_back(fabric_->connect(pe, address.worker));
    connecting_to_ = -1;
    if (transport.peer(pe) == PeerKind::unconnected) {
        transport.peer(pe) = link.endpoint.does_rdma ? PeerKind::remote_with_rdma : PeerKind::remote;
    }
    by_pe_[static_cast<std::size_t>(pe)].store(&link, std::memory_order_release);
    // If another connection follows at once, the agent will not find the lock free.
    run_tick(Clock::now());
    const std::string description = transport.settings.debug ? link.endpoint.describe() : "";
    lock.unlock();
    transport.progress.agent().wake_by(deadline());
    if (transport.settings.debug) {
        report(fmt::format("connected to PE {} by {}", pe, description));
    }
    return link;
}

void Worker::send(fabric::Peer to, am::Header header, fabric::Message message, fabric::Bytes more) {
    header.job = transport.job_id;
    header.pe = transport.layout.my_pe();
    header.channel = number_;
    std::array<std::byte, fabric::Message::longest_header> bytes;
    std::memcpy(bytes.data(), &header, sizeof header);
    message.header = {bytes.data(), std::ranges::copy(more, bytes.data() + sizeof header).out};
    message.is_request = header.kind == am::Header::Kind::request;
    fabric_->send(to, message);
}

bool Worker::receive(const fabric::Arrival& arrival) {
    const auto header = am::read_header(arrival.header, transport.job_id, transport.layout.n_pes());
    Client* const client = header ? receivers_.at(static_cast<std::size_t>(header->kind)) : nullptr;
    if (!header || client == nullptr) {
        return false;
    }
    fabric::Arrival rest = arrival;
    rest.header = arrival.header.subspan(sizeof *header);
    return client->receive(*header, rest);
}

bool Worker::admits(const SendQueue& queue, Link* link) {
    const auto has_passed = [&](SendQueue* other) {
        if (other != nullptr && other != &queue && other->completed < other->fenced) {
            other->flush();
            return other->completed >= other->fenced;
        }
        return true;
    };
    PeerNode& peers = node(transport.layout.node_of(queue.pe));
    if (link != nullptr) {
        const std::array rivals{link->am.get(), link->rma.get(), peers.queue.get()};
        return std::ranges::count_if(rivals, has_passed) == std::ssize(rivals);
    }
    std::erase_if(peers.fenced,
                  [&](SendQueue* other) { return !(other->is_listed_by_node = !has_passed(other)); });
    return peers.fenced.empty();
}

void Worker::note_operation(SendQueue& queue, bool is_stream) {
    if (!std::exchange(queue.is_listed_for_fence, true)) {
        used_since_fence_.push_back(&queue);
    }
    Progress::last_used = agents_index_;
    lock_.note_use();
    if (!std::exchange(has_work_, true)) {
        set_tick(Clock::now() + tick);
    }
    if (is_stream) {
        stand_in_for_agent(false);
    }
    if (is_wanted_.load(std::memory_order_relaxed)) [[unlikely]] {
        run_tick(Clock::now());
    }
}

void Worker::fence() {
    for (SendQueue* const queue : used_since_fence_) {
        queue->fenced = queue->issued;
        queue->is_listed_for_fence = false;
        queue->cool();
        if (PeerNode& peers = node(transport.layout.node_of(queue->pe));
            queue != peers.queue.get() && !std::exchange(queue->is_listed_by_node, true)) {
            peers.fenced.push_back(queue);
        }
    }
    used_since_fence_.clear();
    flags_ = long_puts_ != 0 ? std::exchange(long_puts_, 0) : flags_;
}

void Worker::poll_soon() {
    needs_polling_ = true;
    last_activity_ = Clock::now();
    if (const Clock::time_point soon = next_poll(last_activity_, last_activity_); soon < resume_at_.load()) {
        resume_at_ = soon;
        transport.progress.agent().wake_by(soon);
    }
}

void Worker::defer(std::function<void()> job) {
    deferred_.push_back(std::move(job));
    poll_soon(); // this thread may not poll again
}

void Worker::set_heartbeat(std::function<void()> heartbeat) {
    heartbeat_ = std::move(heartbeat);
    next_heartbeat_ = heartbeat_ ? heartbeat_after(Clock::now()) : never;
    set_tick(next_tick_);
}

void Worker::retire() {
    lock_.lock_unbiased();
    fabric_.reset();
}

bool Worker::progress() {
    const bool has_progressed = fabric_->poll();
    needs_polling_ = std::ranges::count_if(clients_, &Client::advance) != 0 || !deferred_.empty();
    return has_progressed;
}

// One at a time, so that the caller gets back to what it waits for.
bool Worker::run_deferred(std::unique_lock<Worker>& lock) {
    if (deferred_.empty() || is_running_deferred_) [[likely]] {
        return false;
    }
    const std::function<void()>& job = deferred_.front();
    is_running_deferred_ = true;
    lock.unlock();
    try {
        job();
    } catch (const std::exception& error) {
        abort_job(error);
    }
    lock.lock();
    is_running_deferred_ = false;
    deferred_.pop_front();
    return true;
}

void Worker::set_tick(Clock::time_point due) {
    next_tick_ = std::min(due, next_heartbeat_);
    transport.progress.agent().wake_by(next_tick_);
}

void Worker::run_tick(Clock::time_point now, bool has_just_polled) {
    is_wanted_.store(false, std::memory_order_relaxed);
    constexpr int most_steps = 64;
    for (int step = 0; !has_just_polled && step < most_steps && progress(); ++step) {
    }
    if (now >= next_heartbeat_) {
        next_heartbeat_ = heartbeat_after(now);
        heartbeat_();
    }
    has_work_ = std::ranges::count_if(clients_, &Client::on_tick) != 0;
    set_tick(has_work_ ? now + tick : never);
}

// The agent stays off the fabric's events meanwhile, since being woken for each message would slow both
// threads.
void Worker::stand_in_for_agent(bool has_just_polled) {
    const Clock::time_point now = Clock::now();
    if (now - std::exchange(last_sign_, now) >= tick / 2) {
        return;
    }
    if (next_tick_.load() - now < tick / 2) {
        run_tick(now, has_just_polled);
    }
    const bool agent_listens = is_service() && !needs_polling_ && resume_at_.exchange(now + tick) == never;
    agent_listens ? transport.progress.agent().wake() : transport.progress.agent().postpone(now);
}

bool Worker::poll() {
    std::unique_lock lock(*this, std::try_to_lock);
    if (!lock) {
        sched_yield(); // the holder may have been preempted by this very thread
        return false;
    }
    const bool has_progressed = progress();
    if (constexpr unsigned polls_per_sign = 4; !has_progressed && ++polls_ % polls_per_sign == 0) {
        stand_in_for_agent(true);
    }
    if (is_wanted_.load(std::memory_order_relaxed)) [[unlikely]] {
        run_tick(Clock::now());
    }
    return run_deferred(lock) || has_progressed;
}

bool Worker::serve(Clock::time_point now, bool is_readable) {
    if (deadline() > now && !(is_readable && resume_at_.load() == never)) {
        return false;
    }
    std::unique_lock lock(*this, std::try_to_lock);
    if (!lock) {
        is_wanted_.store(true, std::memory_order_relaxed); // and a thread that had the bias has lost it
        resume_at_ = now + tick / 8;
        if (Clock::time_point due = next_tick_; due < now + tick / 8) {
            next_tick_.compare_exchange_strong(due, now + tick / 8); // unless the holder has just set it
        }
        return false;
    }
    const bool has_progressed = progress();
    bool is_idle = !has_progressed;
    while (!is_idle && Clock::now() - now < tick / 8) {
        is_idle = !progress();
    }
    if (next_tick_.load() <= now) {
        run_tick(now);
    }
    last_activity_ = run_deferred(lock) || has_progressed ? now : last_activity_;
    if (const Clock::time_point resume_at = resume_at_; resume_at > now && resume_at != never) {
        return has_progressed;
    }
    if (!is_idle || !deferred_.empty() ||
        (transport.progress.agent().has_own_core() && now - last_activity_ < tick / 8)) {
        resume_at_ = is_running_deferred_ ? next_poll(now, now) : now;
    } else if (needs_polling_ || (is_service() && !has_events_)) {
        resume_at_ = next_poll(now, last_activity_);
    } else {
        events_ = is_service() ? fabric_->arm() : -1;
        resume_at_ = is_service() && events_ < 0 ? now : never;
    }
    return has_progressed;
}

// With more PEs than cores, agents that kept trying a lock during connection set-up would slow that down.
Clock::time_point Worker::deadline() const {
    return connecting_to() ? never : std::min(next_tick_.load(), resume_at_.load());
}

} // namespace isoshmem
