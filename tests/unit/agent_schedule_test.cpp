// When the agent serves and sleeps, on a clock that the tests turn.
#include "harness/catch.hpp"
#include "transport/progress/tick_timer.hpp"

#include <poll.h>

using namespace std::chrono_literals;
using namespace isoshmem;

namespace {

using AgentPlan = AgentSchedule::Plan;

constexpr Clock::time_point agent_start{1h};

} // namespace

TEST_CASE("An idle agent listens to the network, and sleeps until the next heartbeat", "[policy]") {
    AgentSchedule schedule(agent_start);
    CHECK(schedule.plan(agent_start + 100ms, {}) == AgentPlan{true, 900ms, true});
    CHECK_FALSE(schedule.take_heartbeat(agent_start + 999ms));
    CHECK(schedule.take_heartbeat(agent_start + 5s));
    CHECK_FALSE(schedule.take_heartbeat(agent_start + 5s + 999ms)); // missed ones are not made up for
}

TEST_CASE("The agent ticks while a channel has work, and for a while afterwards", "[policy]") {
    AgentSchedule schedule(agent_start);
    const Clock::time_point now = agent_start + 100ms;
    CHECK(schedule.take_tick(now));
    CHECK_FALSE(schedule.take_tick(now + 100us));
    CHECK(schedule.plan(now + 100us, {.has_work = true}) ==
          AgentPlan{true, AgentSchedule::tick - 100us, false});
    CHECK_FALSE(schedule.plan(now + 2ms, {}).is_long);
    CHECK(schedule.plan(now + 3ms, {}).is_long);

    schedule.woke_from_long_sleep(now + 50ms);
    CHECK_FALSE(schedule.take_tick(now + 50ms));
    CHECK(schedule.take_tick(now + 50ms + AgentSchedule::tick));
}

TEST_CASE("The agent keeps off the network while the program serves it or connects", "[policy]") {
    AgentSchedule schedule(agent_start);
    const Clock::time_point now = agent_start + 100ms;
    CHECK(schedule.plan(now, {.connecting = true}) == AgentPlan{false, 900ms, true});
    CHECK(schedule.plan(now, {.program_polls = true}) == AgentPlan{false, 900ms, true});

    // A program that goes in and out of waits would otherwise ring the doorbell each time.
    CHECK(schedule.plan(now, {.program_polled = true}) == AgentPlan{false, AgentSchedule::tick, false});
    CHECK(schedule.plan(now + AgentSchedule::tick, {}).serves);
}

TEST_CASE("A deferred signal does not wait for a tick, whatever the program does", "[policy]") {
    AgentSchedule schedule(agent_start);
    schedule.take_tick(agent_start);
    for (const bool polled : {false, true}) {
        const AgentPlan plan = schedule.plan(
            agent_start, {.has_work = true, .program_polled = polled, .has_deferred_signals = true});
        CHECK(plan.sleep == AgentSchedule::short_sleep);
    }
}

TEST_CASE("Without wake-up events the agent polls: closely after traffic, and otherwise each tick",
          "[policy]") {
    AgentSchedule schedule(agent_start);
    const Clock::time_point now = agent_start + 100ms;
    CHECK(schedule.plan(now, {.has_events = false}).sleep == AgentSchedule::tick);
    CHECK(schedule.plan(now, {.has_events = false, .has_served = true}).sleep == AgentSchedule::short_sleep);
    CHECK(schedule.plan(now + 1ms, {.has_events = false}).sleep == AgentSchedule::short_sleep);
    CHECK(schedule.plan(now + 3ms, {.has_events = false}).sleep == AgentSchedule::tick);
    CHECK(schedule.plan(now + 3ms, {.program_polls = true, .has_events = false}).sleep > AgentSchedule::tick);
}

TEST_CASE("The agent backs off from a program that streams, but not from one that may be waiting",
          "[policy]") {
    AgentSchedule schedule(agent_start);
    Clock::time_point now = agent_start;
    for (const Clock::duration expected : {100us, 200us, 400us, 800us, 800us}) {
        CHECK(schedule.after_finding_worker_held(now, false) == expected);
        now += expected;
    }
    CHECK(schedule.after_finding_worker_held(now, true) == 100us);
    CHECK(schedule.after_finding_worker_held(now + 100us, false) == 200us);
    CHECK(schedule.after_finding_worker_held(now + 10ms, false) == 100us);
}

TEST_CASE("A tick can be put off once half of it has run, and only while the agent waits for it",
          "[policy]") {
    TickTimer timer;
    CHECK_FALSE(timer.try_postpone());
    timer.start(Clock::now() + 1h);
    CHECK_FALSE(timer.try_postpone());

    const Clock::time_point before = Clock::now();
    timer.start(before - AgentSchedule::tick / 2);
    CHECK(timer.try_postpone());
    pollfd due{timer.descriptor(), POLLIN, 0};
    REQUIRE(poll(&due, 1, 60'000) == 1);
    CHECK(Clock::now() - before >= AgentSchedule::tick);

    timer.stop();
    CHECK_FALSE(timer.try_postpone());
}
