#include "diagnostics/profile/recorder.hpp"

#include "base/bytes.hpp"

#include <unistd.h>

#include <map>
#include <utility>

namespace isoshmem::profile {
namespace {

struct ThreadState {
    Recorder::Lane* lane = nullptr;
    const Recorder* owner = nullptr; ///< of the lane
    int calls = 0;                   ///< how deeply they are nested
    int waits = 0;
    bool is_counting = false;
    bool waits_for_peer = false;
    Nanoseconds wait_start = 0;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadState mine;

constexpr double longest_short_call = 500; // in nanoseconds
constexpr std::uint64_t longest_short_transfer = 256;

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
    static auto& all = *new std::map<std::pair<pid_t, int>, Recorder*>;
    Recorder*& recorder = all[{getpid(), n_pes}];
    recorder = recorder != nullptr ? recorder : new Recorder(n_pes, most_events);
    return *recorder;
}

// Unlike a thread_local's, a key's destructor does not run ahead of exit handlers, which may still make
// calls.
Recorder::Recorder(int n_pes, std::optional<std::int64_t> most_events)
    : n_pes_(n_pes), budget_(most_events), epoch_offset_(measure_epoch_offset()), began_(now()) {
    for (int reading = 0; reading < 100; ++reading) {
        const Nanoseconds start = now();
        clock_cost_ = std::min(clock_cost_, now() - start);
    }
    if (const int error = pthread_key_create(&lane_key_, give_back_lane); error != 0) {
        errno = error;
        fail_with_errno("cannot create the profiler's thread-specific key");
    }
}

Nanoseconds Recorder::now() const {
    const std::chrono::nanoseconds time = Clock::now().time_since_epoch() + epoch_offset_;
    return static_cast<Nanoseconds>(time.count());
}

Nanoseconds Recorder::since(Nanoseconds start) const {
    return std::max(now() - start, clock_cost_) - clock_cost_;
}

void Recorder::set_recording(bool on) {
    const std::scoped_lock lock(mutex_);
    if (recording_.exchange(on)) {
        recorded_ += now() - resumed_;
    }
    resumed_ = now();
}

Recorder::Lane& Recorder::take_lane() {
    if (auto* const own = static_cast<Lane*>(pthread_getspecific(lane_key_))) {
        return *own;
    }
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
        if (thread.lane == nullptr || thread.owner != this) {
            thread.lane = &take_lane();
            thread.owner = this;
        }
        thread.is_counting = true;
        Lane& lane = *thread.lane;
        // The first calls bring the medians near their values. A prime keeps the others out of step with
        // loops.
        ++lane.calls;
        lane.is_sample = lane.calls < 512 || lane.calls % 61 == 0;
        const Nanoseconds start = lane.is_sample ? now() : 0;
        CallSiteCache::Found& found = lane.sites.find(current_call.site);
        lane.entry = static_cast<Log::Entry*>(found.note);
        if (lane.entry == nullptr || lane.entry->routine != current_call.routine) [[unlikely]] {
            const std::scoped_lock lock(lane.lock);
            found.note = lane.entry = &lane.log.entry_for(current_call.routine, found.site);
        }
        lane.call.tally = {.calls = 1};
        lane.call.target = no_target;
        lane.own_work_in_call = 0;
        if (lane.is_sample) {
            lane.entering.add_sample(since(start));
        }
        // Two readings of the clock take longer than a short call, so a busy site of such calls is sampled.
        const std::uint64_t calls = lane.entry->tally.calls;
        const bool is_timed =
            calls < 1000 || calls % 17 == 0 || lane.entry->usual_work > longest_short_call || budget_;
        lane.call.start = is_timed ? now() : 0;
    }
}

Nanoseconds Recorder::end_timing(Lane& lane) const {
    Tally& tally = lane.call.tally;
    double& usual_work = lane.entry->usual_work;
    if (lane.call.start == 0) {
        tally.time = static_cast<Nanoseconds>(usual_work);
        return lane.own_work_in_call;
    }
    const Nanoseconds waits = tally.peer_wait + tally.transfer_wait;
    const Nanoseconds work = now() - lane.call.start - waits;
    const Nanoseconds own = std::min(lane.own_work_in_call + clock_cost_, work);
    tally.time = tally.longest = waits + work - own;
    // A call that lost its core must not stand for those that are not timed.
    usual_work += (std::min(static_cast<double>(work - own), 4 * longest_short_call) - usual_work) / 16;
    return own + clock_cost_;
}

void Recorder::leave_call() {
    ThreadState& thread = mine;
    // The call that starts the profiler leaves without having entered.
    thread.calls = std::max(thread.calls - 1, 0);
    if (thread.calls == 0 && std::exchange(thread.is_counting, false)) {
        Lane& lane = *thread.lane;
        const Nanoseconds own = end_timing(lane);
        const Nanoseconds start = lane.is_sample ? now() : 0;
        Tally& tally = lane.call.tally;
        lane.bytes_under_way += tally.bytes;
        if (tally.peer_wait + tally.transfer_wait != 0 && std::exchange(lane.bytes_under_way, 0) <= kib &&
            tally.peer_wait == 0) {
            tally.round_trips = 1;
            tally.round_trip_time = tally.time;
        }
        const std::scoped_lock lock(lane.lock);
        lane.lock.note_use();
        lane.log.count_call(lane.call, *lane.entry);
        lane.log.count_own_work(own + lane.entering.time + lane.leaving.time + lane.sites.take_nanoseconds());
        if (lane.is_sample) {
            lane.leaving.add_sample(since(start));
        }
    }
}

void Recorder::wait_began(Awaited awaited) {
    ThreadState& thread = mine;
    if (thread.is_counting && thread.waits++ == 0) {
        thread.waits_for_peer = awaited != Awaited::transfer;
        thread.wait_start = now();
        Nanoseconds& start = thread.lane->call.start;
        start = start != 0 ? start : thread.wait_start;
    }
}

void Recorder::wait_ended() {
    ThreadState& thread = mine;
    if (thread.is_counting && --thread.waits == 0) {
        Tally& tally = thread.lane->call.tally;
        (thread.waits_for_peer ? tally.peer_wait : tally.transfer_wait) += now() - thread.wait_start;
    }
}

void Recorder::ignore_call() {
    mine.is_counting = false;
}

Recorder::Counting::Counting(const Recorder& recorder, std::uint64_t bytes)
    : recorder_(recorder), lane_(mine.is_counting ? mine.lane : nullptr) {
    if (lane_ != nullptr) {
        if (lane_->call.start == 0 && lane_->call.tally.bytes + bytes > longest_short_transfer) {
            lane_->call.start = recorder.now();
        }
        start_ = lane_->is_sample ? recorder.now() : 0;
        lane_->lock.lock();
    }
}

Recorder::Counting::~Counting() {
    if (lane_ != nullptr) {
        lane_->lock.unlock();
        if (lane_->is_sample) {
            lane_->counting.add_sample(recorder_.since(start_));
        }
        lane_->own_work_in_call += lane_->counting.time;
    }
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
