#include "diagnostics/deadlock.hpp"

#include "base/pe_groups.hpp"
#include "base/thread.hpp"
#include "collectives/board.hpp"
#include "rma/transfer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace isoshmem {
namespace {

constexpr std::chrono::milliseconds reading_interval{400};
constexpr int like_readings_needed = 3;
constexpr Location status_location{Segment::control, offsetof(ControlSegment, blocked)};

} // namespace

DeadlockDetector::DeadlockDetector(Context& context, Network* network, int foreign_threads,
                                   std::function<bool()> holds_operations)
    : context_(context), network_(network), foreign_threads_(foreign_threads),
      holds_operations_(std::move(holds_operations)),
      status_(*reinterpret_cast<BlockedStatus*>(context.segments().local(status_location))) {}

void DeadlockDetector::note_blocked(const std::function<std::string()>& describe) {
    std::unique_lock lock(mutex_);
    if (!blocked_.contains(gettid())) {
        // While it reads debug information, this thread counts as one that can act.
        lock.unlock();
        std::string description = describe();
        lock.lock();
        blocked_.emplace(gettid(), std::move(description));
    }
    // One thread speaks for all. The others look as often as it does, and withdraw what it says if they wake.
    if (blocked_.begin()->first != gettid()) {
        return;
    }
    if (stopped_ || others_can_act() || holds_operations_()) {
        return withdraw();
    }
    if (!has_drained()) {
        return;
    }
    if (status_.wait == 0) {
        std::vector<std::string> threads;
        threads.reserve(blocked_.size());
        for (const auto& [thread, text] : blocked_) {
            threads.push_back(text);
        }
        std::ranges::sort(threads);
        status_.description = {};
        fmt::format("{}", fmt::join(threads, "; another thread "))
            .copy(status_.description.data(), status_.description.size() - 1);
        publish(status_.wait, ++waits_);
    }
    publish(status_.looks, status_.looks + 1);
    lock.unlock();
    if (context_.terms().layout.my_pe() == 0) {
        look_around();
    }
}

void DeadlockDetector::note_running() {
    const std::scoped_lock lock(mutex_);
    blocked_.erase(gettid());
    withdraw();
}

void DeadlockDetector::stop() {
    const std::scoped_lock lock(mutex_, looking_);
    stopped_ = true;
}

void DeadlockDetector::withdraw() {
    publish(status_.wait, 0);
    drain_is_current_ = false;
}

// Whatever the thread level, another thread may store to what this one waits for.
bool DeadlockDetector::others_can_act() const {
    const int others =
        thread_count() - foreign_threads_ - own_thread_count() - static_cast<int>(blocked_.size());
    std::vector<pid_t> blocked;
    blocked.reserve(blocked_.size());
    for (const auto& [thread, text] : blocked_) {
        blocked.push_back(thread);
    }
    return thread_count() == 0 || (others > 0 && others > parked_thread_count(blocked, thread_name_prefix));
}

bool DeadlockDetector::has_drained() {
    if (network_ != nullptr) {
        const bool starts = drain_.done() && !drain_is_current_;
        network_->channels().for_each([&](Channel& channel) {
            if (starts) {
                channel.drain(drain_);
            }
            channel.poll();
        });
        drain_is_current_ = drain_is_current_ || starts;
        if (!drain_is_current_ || !drain_.done()) {
            return false;
        }
    }
    Mailbox& mailbox = Mailbox::of(context_.segments(), context_.terms().layout.my_pe());
    if (!mailbox.has_served_first(mailbox.tickets_taken())) {
        publish(status_.wait, 0);
        return false;
    }
    return true;
}

void DeadlockDetector::look_around() {
    const std::unique_lock lock(looking_, std::try_to_lock);
    if (!lock || stopped_ || Clock::now() < next_reading_) {
        return;
    }
    std::vector<BlockedStatus> reading;
    bool alike = !last_reading_.empty();
    for (int pe = 0; pe < context_.pes().size(); ++pe) {
        BlockedStatus& status = reading.emplace_back();
        get(context_, &status, status_location, sizeof status, pe, Mode::blocking);
        if (status.wait == 0) {
            reading.clear();
            alike = false;
            break;
        }
        const BlockedStatus* const before = alike ? &last_reading_[static_cast<std::size_t>(pe)] : nullptr;
        alike = alike && status.wait == before->wait && status.looks != before->looks;
    }
    last_reading_ = std::move(reading);
    like_readings_ = alike ? like_readings_ + 1 : 0;
    next_reading_ = Clock::now() + reading_interval;
    if (like_readings_ == like_readings_needed) {
        std::vector<std::string> descriptions;
        descriptions.reserve(last_reading_.size());
        for (const BlockedStatus& status : last_reading_) {
            descriptions.emplace_back(status.description.data());
        }
        Launcher::abort(1, "isoshmem: deadlock: every PE is waiting, and nothing is in flight." +
                               group_alike(descriptions));
    }
}

} // namespace isoshmem
