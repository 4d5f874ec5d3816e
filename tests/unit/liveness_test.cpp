// What samples of the PEs' statuses prove, and how the watchdog counts.
#include "harness/catch.hpp"
#include "liveness/wait_status.hpp"
#include "liveness/watchdog.hpp"

using namespace isoshmem;

namespace {

WaitStatus status_with(std::uint64_t WaitStatus::* field) {
    WaitStatus status{};
    status.*field = 1;
    return status;
}

const WaitStatus running_pe{};
const WaitStatus blocked_pe = status_with(&WaitStatus::blocked);
const WaitStatus pe_in_collective = status_with(&WaitStatus::collective);
const WaitStatus polling_pe = status_with(&WaitStatus::polling);
const WaitStatus leaving_pe = status_with(&WaitStatus::has_left);

/// Takes up to ten samples, between which every PE polls and then `change` happens.
std::optional<Stall> stall_among(std::vector<WaitStatus> pes,
                                 const std::function<void(WaitStatus&)>& change = {}) {
    StallEvidence evidence;
    for (int sample = 0; sample < 10; ++sample) {
        if (const std::optional<Stall> stall = evidence.add(pes)) {
            CHECK(sample != 0);
            return stall;
        }
        for (WaitStatus& status : pes) {
            ++status.polls;
        }
        if (change) {
            change(pes.back());
        }
    }
    return std::nullopt;
}

bool is_stall(const std::optional<Stall>& stall, Stall::Kind kind, std::size_t pe) {
    return stall && stall->kind == kind && stall->pe == pe;
}

} // namespace

TEST_CASE("PEs that all stay in the same waits are stalled", "[policy]") {
    CHECK(is_stall(stall_among({blocked_pe, blocked_pe}), Stall::Kind::deadlock, 0));
    CHECK(is_stall(stall_among({leaving_pe, blocked_pe}), Stall::Kind::all_others_blocked, 1));
    CHECK(
        is_stall(stall_among({running_pe, leaving_pe, pe_in_collective}), Stall::Kind::leaver_is_needed, 2));
}

TEST_CASE("A PE that runs, moves on or is stopped proves nothing", "[policy]") {
    CHECK_FALSE(stall_among({blocked_pe, running_pe}));
    CHECK_FALSE(stall_among({leaving_pe, blocked_pe, running_pe}));
    CHECK_FALSE(stall_among({pe_in_collective, running_pe}));
    CHECK_FALSE(stall_among({leaving_pe, leaving_pe}));
    CHECK_FALSE(stall_among({blocked_pe, blocked_pe}, [](WaitStatus& last) { ++last.blocked; }));
    CHECK_FALSE(stall_among({leaving_pe, pe_in_collective}, [](WaitStatus& last) { ++last.collective; }));
    CHECK_FALSE(stall_among({blocked_pe, blocked_pe}, [](WaitStatus& last) { --last.polls; }));
}

TEST_CASE("PEs that only poll are suspect until one changes something", "[policy]") {
    CHECK(is_stall(stall_among({blocked_pe, polling_pe}), Stall::Kind::only_polling, 0));
    CHECK(is_stall(stall_among({polling_pe, polling_pe}), Stall::Kind::only_polling, 0));
    const WaitStatus serving_pe = status_with(&WaitStatus::waiting);
    CHECK(is_stall(stall_among({polling_pe, serving_pe}), Stall::Kind::only_polling, 0));
    CHECK_FALSE(stall_among({serving_pe, serving_pe}));
    CHECK_FALSE(stall_among({polling_pe, serving_pe}, [](WaitStatus& last) { ++last.waiting; }));
    CHECK_FALSE(stall_among({polling_pe, running_pe}));
    CHECK_FALSE(stall_among({blocked_pe, polling_pe}, [](WaitStatus& last) { ++last.polling; }));
    CHECK_FALSE(stall_among({blocked_pe, polling_pe}, [](WaitStatus& last) { --last.polls; }));
}

TEST_CASE("The watchdog counts only samples of one and the same step", "[policy]") {
    StuckCount count;
    CHECK(count.sample(std::nullopt) == 0);
    CHECK(count.sample(std::nullopt) == 0);
    CHECK(count.sample(7) == 0);
    CHECK(count.sample(7) == 1);
    CHECK(count.sample(7) == 2);
    CHECK(count.sample(8) == 0);
    CHECK(count.sample(std::nullopt) == 0);
    CHECK(count.sample(8) == 0);
}
