// A worker's lock and its deferred jobs, and how the agent treats a source.
#include "harness/catch.hpp"
#include "unit/lone_pe.hpp"

#include <sys/eventfd.h>

#include <future>

using namespace isoshmem;
using isoshmem::test::ManualPe;

namespace {

auto on_other_thread(const auto& action) {
    return std::async(std::launch::async, action).get();
}

struct CountingSource final : Source {
    bool poll() override { return false; }
    bool serve(Clock::time_point now, bool is_readable) override {
        eventfd_t count = 0;
        events += is_readable && eventfd_read(event.number(), &count) == 0 ? 1 : 0;
        Clock::time_point when = due;
        deadlines += when <= now && due.compare_exchange_strong(when, never) ? 1 : 0;
        return false;
    }
    int descriptor() override { return event.number(); }
    Clock::time_point deadline() const override { return due; }

    isoshmem::Descriptor event{eventfd(0, 0)};
    std::atomic<Clock::time_point> due = never;
    std::atomic<int> events = 0;
    std::atomic<int> deadlines = 0;
};

} // namespace

TEST_CASE("The agent misses no deadline and no event", "[threads]") {
    std::array<CountingSource, 2> sources;
    Agent agent;
    const auto exercise = [&](CountingSource& source) {
        agent.add(source);
        for (int round = 1; round <= 500; ++round) {
            source.due = Clock::now() + std::chrono::microseconds(round % 50);
            agent.wake_by(source.due);
            agent.postpone(Clock::now());
            while (source.deadlines != round) {
                std::this_thread::yield();
            }
            eventfd_write(source.event.number(), 1);
            while (source.events != round) {
                std::this_thread::yield();
            }
        }
    };
    std::thread other(exercise, std::ref(sources[0]));
    exercise(sources[1]);
    other.join();
    CHECK(sources[0].deadlines + sources[1].events == 1000);
}

TEST_CASE_METHOD(ManualPe, "A tick for which the agent finds the lock held is left to the holder",
                 "[threads]") {
    std::uint64_t value = 1;
    channel.am.put(transfer_of(value, 0));
    const Clock::time_point deadline = worker.deadline();
    std::unique_lock lock(worker);
    on_other_thread([&] { return worker.serve(deadline, false); });
    CHECK(worker.deadline() > deadline);
    lock.unlock();
    CHECK(wire.sent.empty());
    channel.am.put(transfer_of(value, 1));
    CHECK(wire.sent.size() == 1);
}

TEST_CASE_METHOD(ManualPe, "The watchdog can tell one long hold of the lock from many short ones",
                 "[threads]") {
    CHECK_FALSE(worker.current_hold());
    std::unique_lock lock(worker);
    const auto first = worker.current_hold();
    CHECK(first);
    CHECK(worker.current_hold() == first);
    lock.unlock();
    lock.lock();
    CHECK(worker.current_hold() != first);
}

TEST_CASE_METHOD(ManualPe, "Deferred jobs run in order, one at a time and without the lock", "[threads]") {
    std::string order;
    std::unique_lock lock(worker);
    worker.defer([&] {
        CHECK_FALSE(worker.current_hold());
        CHECK_FALSE(on_other_thread([&] { return worker.poll(); }));
        order += 'a';
    });
    worker.defer([&] { order += 'b'; });
    lock.unlock();
    CHECK(worker.deadline() < Clock::now() + tick);
    while (worker.poll()) {
    }
    CHECK(order == "ab");
}
