// The profiler's pure parts, at sizes that no test could run.
#include "base/error.hpp"
#include "diagnostics/profile/log.hpp"
#include "diagnostics/profile/summary.hpp"
#include "harness/catch.hpp"

using namespace isoshmem;
using namespace isoshmem::profile;

namespace {

// Addresses that stand for calls.
const std::array<char, 4 * most_sites> code{};

FinishedCall call_from(std::uintptr_t site, Nanoseconds start = 0, Nanoseconds time = 100, int target = 1) {
    return {"shmem_long_p", CallSite(code.data() + site), start, {1, 8, time, 0, 0, time}, target};
}

PeProfile profile_of(const Log& log) {
    PeProfile profile;
    log.add_to(profile);
    return decode(encode(profile));
}

} // namespace

TEST_CASE("A size belongs to the least power of two that holds it", "[profile_bounds]") {
    for (const auto& [size, power] :
         {std::pair{1UL, 0UL}, {2, 1}, {3, 2}, {1024, 10}, {1025, 11}, {INT64_MAX, 63}}) {
        CHECK(size_class(size) == power);
    }
}

TEST_CASE("Sites beyond the limit are counted by routine", "[profile_bounds]") {
    Log log(2, nullptr);
    for (std::uintptr_t site = 1; site <= 3 * most_sites; ++site) {
        log.count_call(call_from(site));
    }
    PeProfile profile = profile_of(log);
    REQUIRE(profile.sites.size() == most_sites + 1);
    CHECK(profile.sites.back().tally.calls == 2 * most_sites);

    Summary summary({.program = "", .n_pes = 2});
    for (int line = 0, pe = 0; pe < 2; ++pe) {
        for (Site& site : profile.sites) {
            site.place = {"main", "main.c", ++line};
        }
        summary.add(profile, 0);
    }
    CHECK(summary.sites.size() == most_sites + 1);
    CHECK(summary.sites.at({"shmem_long_p", SourcePlace()}).tally.calls == 5 * most_sites);
    CHECK(summary.routines.at("shmem_long_p").tally.calls == 6 * most_sites);
}

TEST_CASE("A burst of short calls is one event, and the budget ends the timeline", "[profile_bounds]") {
    EventBudget budget = 5;
    Log log(4, &budget);
    for (const FinishedCall& call : {call_from(1, 0), call_from(1, 200, 100, 2), call_from(1, 400), // a burst
                                     call_from(1, 600, 5000),                   // too long
                                     call_from(1, 5700),                        // after a long one
                                     call_from(1, 9000),                        // after a gap
                                     call_from(2, 9200),                        // from elsewhere
                                     call_from(1, 9400), call_from(2, 9600)}) { // beyond the budget
        log.count_call(call);
    }
    const PeProfile profile = profile_of(log);
    REQUIRE(profile.events.size() == 5);
    CHECK(profile.events[0].calls == 3);
    CHECK(profile.events[0].duration == 500);
    CHECK(profile.events[0].bytes == 24);
    CHECK(profile.events[0].target == no_target);
    CHECK(profile.events[1].target == 1);
    CHECK(profile.events[4].calls == 1);
    CHECK(profile.totals.untraced_calls == 2);
}

TEST_CASE("The map of a large job has few cells and all of the traffic", "[profile_bounds]") {
    const int n_pes = GENERATE(256, 257, 10'000);
    Summary summary({.program = "", .n_pes = n_pes});
    for (int pe = 0; pe < n_pes; ++pe) {
        Log log(n_pes, nullptr);
        log.count_operation(Movement::put, 8, n_pes - 1, Route::am);
        log.count_call(call_from(1, 0, pe == 200 ? 900 : 100));
        summary.add(profile_of(log), 0);
    }
    CHECK(summary.traffic.size() <= most_cells);
    Volume to_last;
    for (const std::vector<Cell>& row : summary.traffic) {
        REQUIRE(row.size() == summary.traffic.size());
        to_last += row.back()[0];
    }
    CHECK(to_last.operations == std::uint64_t(n_pes));
    const Summary::Spread& spread = summary.routines.at("shmem_long_p");
    CHECK(std::tuple(spread.pes, spread.least_time, spread.most_time, spread.most_time_pe) ==
          std::tuple(n_pes, 100U, 900U, 200));
}

TEST_CASE("The PE that the others wait for is named only if that matters", "[profile_bounds]") {
    const Nanoseconds wait = GENERATE(40U, 400U);
    Summary summary({.program = "", .n_pes = 3});
    for (int pe = 0; pe < 3; ++pe) {
        PeProfile profile;
        profile.totals.recorded = 1000;
        profile.sites.push_back({"shmem_barrier_all", {}, {.calls = 1, .peer_wait = pe == 1 ? 10 : wait}});
        summary.add(profile, 0);
    }
    CHECK(summary.routines.at("shmem_barrier_all").least_wait_pe == 1);
    const Summary::AwaitedPe awaited = summary.awaited_pe().value_or(Summary::AwaitedPe{-1, 0});
    CHECK(std::pair(awaited.pe, awaited.extra_wait) ==
          (wait == 40 ? std::pair(-1, 0UL) : std::pair(1, 390UL)));
}

TEST_CASE("Measurements that are cut short are refused", "[profile_bounds]") {
    Log log(2, nullptr);
    log.count_call(call_from(1));
    const std::vector<std::byte> bytes = encode(profile_of(log));
    for (const std::size_t size : {std::size_t{0}, bytes.size() / 2, bytes.size() - 1}) {
        CHECK_THROWS_AS(decode(std::span(bytes).first(size)), Error);
    }
}
