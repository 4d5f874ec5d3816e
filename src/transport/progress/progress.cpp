#include "transport/progress/progress.hpp"

#include "base/wait_hook.hpp"
#include "transport/am/sender.hpp"
#include "transport/network/network.hpp"

namespace isoshmem {
namespace {

// Sleeps soon last a millisecond each.
constexpr std::uint64_t sleeps_per_report = 64;

} // namespace

void Progress::after_failed_test() {
    register_thread();
    if (Network* const network = agent_.network()) {
        agent_.program_starts_polling(); // so that the agent is not woken for what the next test will serve
        for (Channel* const channel : {&network->channels().service(), other_channel_in_use()}) {
            if (channel != nullptr) {
                channel->am().send_open_batches();
                channel->worker().poll();
            }
        }
        agent_.program_stops_polling();
    }
    if (MailboxServer* const mailbox = agent_.mailbox()) {
        mailbox->serve();
    }
    if (BackgroundWork* const work = agent_.work(); work != nullptr && work->is_pending()) {
        work->advance();
    }
    run_wait_hook();
    if (is_oversubscribed()) {
        sched_yield();
    }
}

Channel* Progress::other_channel_in_use() const {
    const auto channels = agent_.network()->channels().all();
    const std::uint16_t number = Channel::last_used;
    return number != Channel::service_number && number < channels.size() && channels[number]->needs_agent()
               ? channels[number].get()
               : nullptr;
}

Progress::Wait::Wait(Progress& progress, Awaited awaited, Channel* channel, Collectives collectives)
    : progress_(progress), awaited_(awaited), channel_(channel), mailbox_(progress.agent_.mailbox()),
      work_(collectives == Collectives::advanced ? progress.agent_.work() : nullptr),
      polls_(progress.is_oversubscribed() ? polls_before_mailbox : 0),
      backoff_(progress.is_oversubscribed(),
               progress.agent_.network() == nullptr ? Backoff::PollCost::quick : Backoff::PollCost::slow) {
    if (progress.observer != nullptr) [[unlikely]] {
        progress.observer->wait_began(awaited);
    }
    Network* const network = progress.agent_.network();
    if (network != nullptr && channel_ == nullptr) {
        channel_ = &network->channels().service();
    }
    if (network != nullptr && awaited != Awaited::transfer) {
        // What this thread waits for may be the answer to what it has just issued.
        channel_->am().send_open_batches();
        other_channel_ = progress.other_channel_in_use();
        if (other_channel_ != nullptr) {
            other_channel_->am().send_open_batches();
        }
    }
}

void Progress::Wait::end() {
    set_polls_mailbox(false);
    set_polls_service(false);
    if (sleeps_ >= sleeps_per_report && progress_.long_wait_observer != nullptr) {
        progress_.long_wait_observer->long_wait_ended(awaited_);
    }
    if (progress_.observer != nullptr) {
        progress_.observer->wait_ended();
    }
}

void Progress::Wait::set_polls_mailbox(bool polls) {
    if (polls != std::exchange(polls_mailbox_, polls)) {
        polls ? mailbox_->start_polling() : mailbox_->stop_polling();
    }
}

void Progress::Wait::set_polls_service(bool polls) {
    if (polls != std::exchange(polls_service_, polls)) {
        polls ? progress_.agent_.program_starts_polling() : progress_.agent_.program_stops_polling();
    }
}

void Progress::Wait::note_traffic() {
    ++traffic_;
    backoff_.restart();
    register_thread(); // with steady traffic, it never gets to sleep
}

bool Progress::Wait::advance_work() {
    if (!work_->advance()) {
        return false;
    }
    note_traffic();
    return true;
}

// A thread that keeps giving up its core cannot promise to poll again soon.
bool Progress::Wait::serve_mailbox() {
    set_polls_mailbox(!progress_.is_oversubscribed() && !backoff_.asleep());
    if (!mailbox_->serve()) {
        return false;
    }
    note_traffic();
    if (channel_ != nullptr) {
        serve_network();
    }
    return true;
}

// True if the condition should be tested again at once.
bool Progress::Wait::serve_network() {
    set_polls_service(channel_->number() == Channel::service_number && !backoff_.asleep());
    if (other_channel_ != nullptr && other_channel_->needs_agent()) {
        other_channel_->worker().poll();
    }
    const Worker::Poll found = channel_->worker().poll();
    if (found == Worker::Poll::progressed) {
        note_traffic();
    } else if (found == Worker::Poll::locked) {
        sched_yield(); // the holder may have been preempted by this very thread
    }
    return found == Worker::Poll::progressed;
}

void Progress::Wait::after_sleep() {
    if (awaited_ != Awaited::transfer && run_wait_hook()) {
        ++traffic_;
    }
    // While another thread takes a step of a collective, however long, this PE is not blocked.
    if (work_ != nullptr && work_->is_taking_step.load(std::memory_order_relaxed)) {
        return backoff_.restart();
    }
    // If the agent has been serving meanwhile, more may come, and serving it from here is quicker.
    const std::uint64_t activity = progress_.agent_.activity();
    if (const std::uint64_t before = std::exchange(agent_activity_, activity);
        sleeps_ != 0 && activity != before) {
        traffic_ += activity - before;
        backoff_.restart();
    }
    register_thread();
    if (++sleeps_ % sleeps_per_report == 0 && progress_.long_wait_observer != nullptr) {
        progress_.long_wait_observer->still_waiting(awaited_, sleeps_ / sleeps_per_report,
                                                    std::exchange(traffic_, 0));
    }
}

} // namespace isoshmem
