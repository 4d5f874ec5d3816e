// When a channel stops batching, on a clock that the tests turn.
#include "harness/catch.hpp"
#include "transport/am/eager_flush.hpp"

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

TEST_CASE("Each stall buys a budget of operations that leave at once", "[policy]") {
    Program program;
    CHECK(program.eager_of(10, 50us) == 0);
    for (int round = 0; round < 2; ++round) {
        program.leave(2, 800us);
        CHECK(program.eager_of(1000, 50us) == EagerFlush::budget);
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
        program.eager_flush.allow(false);
        program.leave(1, 800us);
        program.eager_flush.allow(true);
    }
    CHECK(program.eager_of(10, 50us) == 0);
}

TEST_CASE("A session suspends the eager_flush, and the flag after it still leaves at once", "[policy]") {
    Program program;
    program.leave(1, 800us);
    for (int round = 0; round < EagerFlush::budget; ++round) {
        program.eager_flush.allow(false);
        REQUIRE(program.eager_of(10, 50us) == 0);
        program.eager_flush.allow(true);
        REQUIRE(program.put(50us));
    }
}

TEST_CASE("A stream or a quiet after each put ends the eager_flush, and data with a flag does not",
          "[policy]") {
    Program program;
    program.leave(1, 800us);
    CHECK(program.eager_of(1000, 20ns) == EagerFlush::most_needless);

    program.leave(1, 800us);
    int eager = 0;
    for (int round = 0; round < 100; ++round) {
        eager += program.eager_of(1, 20ns);
        program.eager_flush.review_last_send(program.now);
        program.now += 10us;
    }
    CHECK(eager == EagerFlush::most_needless);

    program.leave(2, 800us);
    for (int round = 0; round < EagerFlush::budget / 2; ++round) {
        REQUIRE(program.put(20ns));
        REQUIRE(program.put(50us));
    }
}

TEST_CASE("A long put waits for its flag only while flags follow such puts", "[policy]") {
    Program program;
    program.leave(1, 800us);
    EagerFlush& eager_flush = program.eager_flush;
    CHECK(eager_flush.opened(program.now, 2, true));
    eager_flush.note_flag(true);
    CHECK(eager_flush.opened(program.now, 3, false));
    CHECK_FALSE(eager_flush.opened(program.now, 4, true));
    eager_flush.left_to_tick(program.now + 800us, 4);
    CHECK(eager_flush.opened(program.now + 900us, 5, true));
}
