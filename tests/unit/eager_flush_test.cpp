// When a channel stops batching, on a clock that the tests turn.
#include "harness/catch.hpp"
#include "routes/batched/eager_flush.hpp"

namespace {

using namespace std::chrono_literals;
using isoshmem::Clock;
using isoshmem::EagerFlush;

struct Program {
    /// Makes one operation and then computes for `pause`. Returns whether it left at once.
    bool put(Clock::duration pause) {
        const bool at_once = eager_flush.opened(now, ++operations);
        if (at_once) {
            eager_flush.sent(now += 5us);
        }
        now += pause;
        return at_once;
    }

    int eager_of(int puts, Clock::duration pause) {
        int eager = 0;
        for (int i = 0; i < puts; ++i) {
            eager += put(pause) ? 1 : 0;
        }
        return eager;
    }

    /// Leaves a batch of this many operations to the agent.
    void leave(std::uint64_t count, Clock::duration until_tick) {
        REQUIRE_FALSE(put(until_tick));
        eager_flush.left_to_tick(now, operations += count - 1);
    }

    EagerFlush eager_flush;
    Clock::time_point now;
    std::uint64_t operations = 0;
};

} // namespace

TEST_CASE("While ticks keep finding lone operations, batching is tried ever more rarely", "[policy]") {
    Program program;
    CHECK(program.eager_of(10, 50us) == 0);
    for (const int expected : {36, 72, 144, 288, 576, 1152, 2048, 2048}) {
        program.leave(2, 800us);
        CHECK(program.eager_of(3000, 50us) == expected);
    }
    program.leave(20, 800us);
    program.leave(1, 800us);
    CHECK(program.eager_of(3000, 50us) == 36);
}

TEST_CASE("A well filled batch or a young one is no stall", "[policy]") {
    Program program;
    SECTION("well filled") {
        program.leave(20, 800us);
    }
    SECTION("young") {
        program.leave(1, 10us);
    }
    CHECK(program.eager_of(10, 50us) == 0);
}

TEST_CASE("A stream or a quiet after each put brings batching back, and data with a flag does not",
          "[policy]") {
    Program program;
    program.leave(1, 800us);
    CHECK(program.eager_of(1000, 20ns) == int(EagerFlush::few));

    program.leave(1, 800us);
    int eager = 0;
    for (int round = 0; round < 100; ++round) {
        eager += program.eager_of(1, 20ns);
        program.eager_flush.note_call(program.now);
        program.now += 10us;
    }
    CHECK(eager == int(EagerFlush::few));

    program.leave(2, 800us);
    for (int round = 0; round < 18; ++round) {
        REQUIRE(program.put(20ns));
        REQUIRE(program.put(50us));
    }
}
