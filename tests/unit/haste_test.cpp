// When a channel stops batching, on a clock that the tests turn.
#include "harness/catch.hpp"
#include "transport/haste.hpp"

namespace {

using namespace std::chrono_literals;
using isoshmem::Clock;
using isoshmem::Haste;

struct Program {
    /// Makes one operation and then computes for `pause`. Returns whether it left at once.
    bool put(Clock::duration pause) {
        const bool at_once = haste.opened(now, ++operations);
        if (at_once) {
            haste.sent(now += 5us);
        }
        now += pause;
        return at_once;
    }

    int hasty_of(int puts, Clock::duration pause) {
        int hasty = 0;
        for (int i = 0; i < puts; ++i) {
            hasty += put(pause) ? 1 : 0;
        }
        return hasty;
    }

    /// Leaves a batch of this many operations to the agent.
    void leave(std::uint64_t count, Clock::duration until_tick) {
        REQUIRE_FALSE(put(until_tick));
        haste.left_to_tick(now, operations += count - 1);
    }

    Haste haste;
    Clock::time_point now;
    std::uint64_t operations = 0;
};

} // namespace

TEST_CASE("Each stall buys a ration of operations that leave at once", "[policy]") {
    Program program;
    CHECK(program.hasty_of(10, 50us) == 0);
    for (int round = 0; round < 2; ++round) {
        program.leave(2, 800us);
        CHECK(program.hasty_of(1000, 50us) == Haste::ration);
    }
}

TEST_CASE("A well filled batch, a young one, or one in a session is no stall", "[policy]") {
    Program program;
    SECTION("well filled") {
        program.leave(20, 800us);
    }
    SECTION("young") {
        program.leave(1, 10us);
    }
    SECTION("in a session") {
        program.haste.allow(false);
        program.leave(1, 800us);
        program.haste.allow(true);
    }
    CHECK(program.hasty_of(10, 50us) == 0);
}

TEST_CASE("A session suspends the haste, and the flag after it still leaves at once", "[policy]") {
    Program program;
    program.leave(1, 800us);
    for (int round = 0; round < Haste::ration; ++round) {
        program.haste.allow(false);
        REQUIRE(program.hasty_of(10, 50us) == 0);
        program.haste.allow(true);
        REQUIRE(program.put(50us));
    }
}

TEST_CASE("A stream or a quiet after each put ends the haste, and data with a flag does not", "[policy]") {
    Program program;
    program.leave(1, 800us);
    CHECK(program.hasty_of(1000, 20ns) == Haste::most_needless);

    program.leave(1, 800us);
    int hasty = 0;
    for (int round = 0; round < 100; ++round) {
        hasty += program.hasty_of(1, 20ns);
        program.haste.judge_last_send(program.now);
        program.now += 10us;
    }
    CHECK(hasty == Haste::most_needless);

    program.leave(2, 800us);
    for (int round = 0; round < Haste::ration / 2; ++round) {
        REQUIRE(program.put(20ns));
        REQUIRE(program.put(50us));
    }
}
