#include "diagnostics/profile/recorder.hpp"

#include <utility>

namespace isoshmem::profile {
namespace {

struct ThreadState {
    Recorder::Lane* lane = nullptr;
    int calls = 0; ///< how deeply they are nested
    int waits = 0;
    bool is_counting = false;
    bool waits_for_peer = false;
    Nanoseconds wait_start = 0;
    FinishedCall current;
};

constinit thread_local ThreadState mine;

void give_back_lane(void* lane) {
    mine.lane = nullptr;
    static_cast<Recorder::Lane*>(lane)->is_taken = false;
}

// The narrowest of a few readings, since the thread may lose its core between the two clocks.
Clock::duration measure_epoch_offset() {
    std::pair best{Clock::duration::max(), Clock::duration()};
    for (int reading = 0; reading < 5; ++reading) {
        const Clock::time_point before = Clock::now();
        const Clock::duration calendar = std::chrono::system_clock::now().time_since_epoch();
        best = std::min(best, {Clock::now() - before, calendar - before.time_since_epoch()});
    }
    return best.second;
}

} // namespace

Recorder& Recorder::instance(int n_pes, std::optional<std::int64_t> most_events) {
    static Recorder& recorder = *new Recorder(n_pes, most_events);
    return recorder;
}

// Unlike a thread_local's, a key's destructor does not run ahead of exit handlers, which may still make
// calls.
Recorder::Recorder(int n_pes, std::optional<std::int64_t> most_events)
    : n_pes_(n_pes), budget_(most_events), epoch_offset_(measure_epoch_offset()), began_(now()) {
    if (const int error = pthread_key_create(&lane_key_, give_back_lane); error != 0) {
        errno = error;
        fail_with_errno("cannot create the profiler's thread-specific key");
    }
}

Nanoseconds Recorder::now() const {
    const std::chrono::nanoseconds time = Clock::now().time_since_epoch() + epoch_offset_;
    return static_cast<Nanoseconds>(time.count());
}

void Recorder::set_recording(bool on) {
    const std::scoped_lock lock(mutex_);
    if (recording_.exchange(on)) {
        recorded_ += now() - resumed_;
    }
    resumed_ = now();
}

Recorder::Lane& Recorder::take_lane() {
    const std::scoped_lock lock(mutex_);
    const auto free = std::ranges::find_if(lanes_, [](Lane& lane) { return !lane.is_taken.exchange(true); });
    Lane& lane = free != lanes_.end() ? *free : lanes_.emplace_back(n_pes_, budget_ ? &*budget_ : nullptr);
    pthread_setspecific(lane_key_, &lane);
    return lane;
}

void Recorder::enter_call() {
    ThreadState& thread = mine;
    // The flag publishes nothing else, so it needs no order.
    if (thread.calls++ == 0 && recording_.load(std::memory_order_relaxed)) {
        if (thread.lane == nullptr) {
            thread.lane = &take_lane();
        }
        thread.is_counting = true;
        thread.current = {current_call.routine, CallSite::with_callers(), now(), {.calls = 1}};
    }
}

void Recorder::leave_call() {
    ThreadState& thread = mine;
    // The call that starts the profiler leaves without having entered.
    thread.calls = std::max(thread.calls - 1, 0);
    if (thread.calls == 0 && std::exchange(thread.is_counting, false)) {
        Tally& tally = thread.current.tally;
        tally.time = tally.longest = now() - thread.current.start;
        const std::scoped_lock lock(thread.lane->lock);
        thread.lane->log.count_call(thread.current);
    }
}

void Recorder::wait_began(Awaited awaited) {
    ThreadState& thread = mine;
    if (thread.is_counting && thread.waits++ == 0) {
        thread.waits_for_peer = awaited != Awaited::transfer;
        thread.wait_start = now();
    }
}

void Recorder::wait_ended() {
    ThreadState& thread = mine;
    if (thread.is_counting && --thread.waits == 0) {
        Tally& tally = thread.current.tally;
        (thread.waits_for_peer ? tally.peer_wait : tally.transfer_wait) += now() - thread.wait_start;
    }
}

void Recorder::ignore_call() {
    mine.is_counting = false;
}

std::optional<Recorder::Counting> Recorder::counting() {
    if (!mine.is_counting) {
        return std::nullopt;
    }
    return Counting{std::unique_lock(mine.lane->lock), mine.lane->log, mine.current};
}

PeProfile Recorder::snapshot() {
    PeProfile profile;
    const std::scoped_lock lock(mutex_);
    profile.totals.recorded = recorded_;
    for (Lane& lane : lanes_) {
        const std::scoped_lock lane_lock(lane.lock);
        lane.log.add_to(profile);
    }
    return profile;
}

} // namespace isoshmem::profile
