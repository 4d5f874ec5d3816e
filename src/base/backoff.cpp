#include "base/backoff.hpp"

#include "base/exiting.hpp"

#include <algorithm>
#include <thread>

namespace isoshmem {

using namespace std::chrono_literals;

namespace {

// Long enough for a round trip over TCP.
constexpr auto spin_time = 30us;
constexpr auto yield_time = 4ms;
constexpr Clock::duration longest_sleep = 1ms;

} // namespace

void Backoff::read_clock() {
    const Clock::time_point now = Clock::now();
    if (start_ == Clock::time_point{}) {
        start_ = now;
    }
    waited_ = now - start_;
    phase_ = waited_ < spin_time ? Phase::spin : waited_ < yield_time ? Phase::yield : Phase::sleep;
}

void Backoff::give_way() const {
    if (asleep()) {
        // Earlier, the thread could hold a lock that the exiting thread needs.
        if (exiting::stage == exiting::Stage::done) {
            exiting::stop_if_excluded();
        }
        // A peer's store wakes nobody, so naps are kept to a small part of the time already waited.
        std::this_thread::sleep_for(std::min(waited_ / 32, longest_sleep));
    } else {
        sched_yield();
    }
}

// The holder often shares this core: it is the PE's agent, or one of its threads.
void SpinLock::wait_until_free() const {
    Backoff backoff(true);
    do {
        backoff.pause();
    } while (held_.load(std::memory_order_relaxed));
}

} // namespace isoshmem
