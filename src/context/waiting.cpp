#include "context/waiting.hpp"

#include "base/thread.hpp"
#include "transport/mailbox.hpp"
#include "transport/network.hpp"

#include <cerrno>
#include <csignal>
#include <cstring>

namespace isoshmem {
namespace {

// Sleeps soon last a millisecond each.
constexpr std::uint64_t sleeps_per_status = 64;
constexpr std::uint64_t sleeps_per_neighbour_check = 1024;

// More than heartbeats and looks at the status explain: the PE is not blocked but moving data.
constexpr std::uint64_t heavy_traffic = 64;

} // namespace

void Waiting::after_failed_test() {
    enlist_thread();
    if (network_ != nullptr) {
        for (Channel* const channel : {&network_->service(), other_channel_in_use()}) {
            if (channel != nullptr) {
                channel->send_open_batches();
                channel->poll();
            }
        }
    }
    if (MailServer* const mail = mail_.load(std::memory_order_acquire)) {
        mail->serve();
    }
    if (terms_.crowded) {
        sched_yield();
    }
}

Channel* Waiting::other_channel_in_use() const {
    Channel* const channel = Channel::last_used(network_->terms().job);
    return channel != nullptr && channel != &network_->service() && channel->needs_attention() ? channel
                                                                                               : nullptr;
}

void Waiting::announce_leaving() {
    publish(status_.has_left, 1);
}

Waiting::Wait::Wait(Waiting& waiting, Awaited awaited, Channel* channel)
    : waiting_(waiting), awaited_(awaited), channel_(channel),
      mail_(waiting.mail_.load(std::memory_order_acquire)),
      looks_(waiting.terms_.crowded ? looks_before_mail : 0),
      backoff_(waiting.terms_.crowded,
               waiting.network_ == nullptr ? Backoff::Looks::quick : Backoff::Looks::slow) {
    if (waiting.observer_ != nullptr) [[unlikely]] {
        waiting.observer_->wait_began(awaited);
    }
    if (channel_ == nullptr && waiting.network_ != nullptr) {
        channel_ = &waiting.network_->service();
    }
    if (waiting.network_ != nullptr && awaited != Awaited::transfer) {
        // What this thread waits for may be the answer to what it has just issued.
        channel_->send_open_batches();
        other_channel_ = waiting.other_channel_in_use();
        if (other_channel_ != nullptr) {
            other_channel_->send_open_batches();
        }
    }
}

void Waiting::Wait::set_attending(bool attending) {
    if (attending != std::exchange(attending_, attending)) {
        attending ? mail_->attend() : mail_->leave();
    }
}

// A thread that keeps giving up its core cannot promise to look again soon.
bool Waiting::Wait::serve_mail() {
    set_attending(!waiting_.terms_.crowded && !backoff_.asleep());
    if (!mail_->serve()) {
        return false;
    }
    ++traffic_;
    backoff_.restart();
    if (channel_ != nullptr) {
        serve();
    }
    return true;
}

void Waiting::Wait::set_serving(bool serving) {
    if (serving != std::exchange(serving_, serving)) {
        Agent& agent = waiting_.network_->agent();
        serving ? agent.stand_aside() : agent.step_in();
    }
}

// True if the condition should be looked at again at once.
bool Waiting::Wait::serve() {
    set_serving(channel_ == &waiting_.network_->service() && !backoff_.asleep());
    if (other_channel_ != nullptr && other_channel_->needs_attention()) {
        other_channel_->poll();
    }
    const Channel::Poll found = channel_->poll();
    if (found == Channel::Poll::progressed) {
        ++traffic_;
        backoff_.restart();
    } else if (found == Channel::Poll::in_other_hands) {
        sched_yield(); // the holder may have been preempted by this very thread
    }
    return found == Channel::Poll::progressed;
}

void Waiting::Wait::after_sleep() {
    if (channel_ != nullptr) {
        // The agent has been serving meanwhile. More may come, and serving it from here is quicker.
        const std::uint64_t activity = waiting_.network_->agent().activity();
        if (const std::uint64_t before = std::exchange(agent_activity_, activity);
            sleeps_ != 0 && activity != before) {
            traffic_ += activity - before;
            backoff_.restart();
        }
    }
    enlist_thread();
    if (sleeps_++ == 0 && awaited_ != Awaited::transfer) {
        const std::scoped_lock lock(waiting_.status_mutex_);
        ++waiting_.blocked_threads_;
    }
    if (sleeps_ % sleeps_per_status == 0 && awaited_ != Awaited::transfer) {
        publish_blocked();
        if (waiting_.observer_ != nullptr) {
            waiting_.observer_->still_waiting();
        }
    }
    if (sleeps_ % sleeps_per_neighbour_check == 0) {
        check_neighbour();
    }
}

void Waiting::Wait::publish_blocked() {
    const std::scoped_lock lock(waiting_.status_mutex_);
    const WaitTerms& terms = waiting_.terms_;
    PeStatus& status = waiting_.status_;
    const bool needs_every_pe = awaited_ == Awaited::every_pe;
    const bool others_can_act =
        terms.multithreaded &&
        thread_count() - terms.foreign_threads - own_thread_count() > waiting_.blocked_threads_;
    if (!needs_every_pe && (others_can_act || status.needs_every_pe != 0)) {
        return;
    }
    if (status.wait == 0 || std::exchange(traffic_, 0) >= heavy_traffic) {
        std::strncpy(status.routine.data(), current_call.routine != nullptr ? current_call.routine : "",
                     status.routine.size() - 1);
        publish(status.wait, ++waiting_.waits_);
    }
    publish(status.needs_every_pe, needs_every_pe ? 1 : 0);
    publish(status.looks, status.looks + 1);
}

// A second look rules out a neighbour that has just ended this very wait and exited.
void Waiting::Wait::check_neighbour() {
    const auto& neighbour = waiting_.terms_.neighbour;
    if (neighbour && kill(neighbour->process, 0) != 0 && errno == ESRCH &&
        std::exchange(neighbour_missed_, true)) {
        abort_job(fmt::format("PE {} has ended without shmem_finalize. Look for its error.", neighbour->pe));
    }
}

void Waiting::Wait::wake() {
    if (awaited_ != Awaited::transfer) {
        const std::scoped_lock lock(waiting_.status_mutex_);
        --waiting_.blocked_threads_;
        publish(waiting_.status_.wait, 0);
        publish(waiting_.status_.needs_every_pe, 0);
    }
}

} // namespace isoshmem
