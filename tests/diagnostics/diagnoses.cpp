// What --check, --late-delivery, --timeout and SIGUSR1 make of the programs in wrong.c.
#include "harness/catch.hpp"
#include "scenarios/job.hpp"

#include <csignal>
#include <fstream>
#include <thread>

using namespace isoshmem::test;

namespace {

// "wrong.c:12" for the line that has this mark.
std::string at(const std::string& mark) {
    std::ifstream source(WRONG_SOURCE);
    int number = 1;
    for (std::string line; std::getline(source, line) && !contains(line, "/* at: " + mark + " */");) {
        ++number;
    }
    REQUIRE(source);
    return "wrong.c:" + std::to_string(number) + ")";
}

Command wrong(const Layout& layout, Words options, const Words& arguments) {
    options.emplace_back(WRONG_PROGRAM);
    options.insert(options.end(), arguments.begin(), arguments.end());
    return job(layout, options);
}

void require_lines(const Outcome& outcome, const std::vector<Words>& expected) {
    CAPTURE(outcome);
    REQUIRE_FALSE(outcome.timed_out);
    const Words lines = lines_of(outcome.err);
    REQUIRE(lines.size() == expected.size());
    for (std::size_t i = 0; i < lines.size(); ++i) {
        for (const std::string& phrase : expected[i]) {
            CAPTURE(phrase);
            CHECK(contains(lines[i], phrase));
        }
    }
}

} // namespace

TEST_CASE("The checker names the routine, the PEs, the values and the source line", "[check]") {
    const Layout layout = GENERATE(from_range(every_route(4)));
    const std::vector<std::pair<std::string, Words>> cases{
        {"overrun",
         {"PE 1: shmem_long_put", "48 bytes on PE 3", "8 bytes past", "block of 40 bytes",
          at("overrun-malloc"), "from overrun (" + at("overrun")}},
        {"next_block", {"PE 1: shmem_long_p", "block of 64 bytes", at("next-malloc"), at("next")}},
        {"overrun_global", {"PE 1: shmem_long_get", "variable data, which has 64 bytes", at("global")}},
        {"overrun_collective",
         {"shmem_long_fcollect: dest", "32 bytes", "block of 24 bytes", at("fcollect")}},
        {"overrun_collect", {"shmem_long_collect: dest", "80 bytes", "variable result"}},
        {"use_after_free",
         {"PE 1: shmem_long_atomic_inc", at("freed-malloc"), "freed in use_after_free (" + at("freed-free"),
          at("freed")}},
        {"misaligned", {"PE 1: shmem_long_atomic_add", "not aligned to 8 bytes", at("misaligned")}},
        {"other_routine",
         {"PE 0 calls shmem_barrier_all", at("barrier"), "PE 2 calls shmem_long_max_reduce", at("max")}},
        {"other_type", {"PE 0 calls shmem_long_sum_reduce", "PE 2 calls shmem_double_sum_reduce"}},
        {"other_root", {"shmem_long_broadcast", "PE 0 passes root 1", "PE 2 passes root 3", at("root")}},
        {"other_count", {"PE 0 passes a count of 5", "PE 2 passes a count of 0"}},
        {"other_buffer", {"PE 0 passes as dest result in", "PE 2 passes as dest other_result+8"}},
        {"foreign_thread", {"PE 1: shmem_ctx_long_p", "private", at("private-create"), at("private")}},
        {"lock_not_held", {"PE 1: shmem_clear_lock", "not held", at("clear")}},
        {"source_changed",
         {"PE 1: shmem_quiet", "shmem_long_put_nbi", at("nbi"), "for PE 3, has changed", at("quiet")}},
        {"source_freed", {"PE 1: shmem_barrier_all", "shmem_putmem_nbi", "before the put was complete"}},
    };
    for (const auto& [name, phrases] : cases) {
        CAPTURE(layout, name);
        require_failure(run(wrong(layout, {"--check"}, {name})), phrases);
    }
}

TEST_CASE("An answer frees the source of a put with a signal, or before a fence", "[check]") {
    for (const Layout& layout : every_route(4)) {
        require_no_race(wrong(layout, {"--check", "--races"}, {"reuse_after_reply"}));
        require_no_race(wrong(layout, {"--check", "--races"}, {"reuse_after_reply", "right"}));
    }
}

TEST_CASE("An answer may have come by plain loads, so an early change is only a warning", "[check]") {
    for (const Layout& layout : every_route(4)) {
        for (const char* const name : {"reuse_before_reply", "reuse_after_polled_reply"}) {
            const Outcome outcome = run(wrong(layout, {"--check"}, {name}));
            require_lines(outcome, {{"warning", "has changed", "plain loads", "--races"}});
            CHECK(outcome.status == 0);
        }
    }
}

TEST_CASE("A crash shows one stack with its lines, and keeps its status", "[crash]") {
    const auto [name, signal, mark] =
        GENERATE(table<const char*, int, const char*>({{"all_crash", SIGSEGV, "crash"},
                                                       {"overflows", SIGSEGV, "recursion"},
                                                       {"thread_crashes", SIGSEGV, "in thread"},
                                                       {"frees_twice", SIGABRT, "twice"}}));
    for (const char* const layout : {"direct-4", "am-4on2", "rma-2on2"}) {
        const Outcome outcome = run(wrong(Layout::named(layout), {}, {name}));
        CAPTURE(layout, name, outcome);
        CHECK(outcome.status == 128 + signal);
        CHECK(std::ranges::count_if(lines_of(outcome.err), [](const std::string& line) {
                  return contains(line, "Its stack:");
              }) == 1);
        CHECK(contains(outcome.err, at(mark)));
    }
}

TEST_CASE("A crash is the program's own affair if it has set the signal", "[crash]") {
    const Outcome outcome = run(wrong(two_pes, {}, {"all_crash", "right"}));
    CAPTURE(outcome);
    CHECK(outcome.status == 5);
    CHECK_FALSE(contains(outcome.err, "stack"));
}

TEST_CASE("Without debug information the checker names the function", "[check]") {
    require_failure(run(job(Layout::named("direct-4"), {WRONG_PLAIN_PROGRAM, "overrun"}, {"SHMEM_CHECK=1"})),
                    {"allocated in overrun (wrong_plain+0x", "Called from overrun (wrong_plain+0x"});
}

TEST_CASE("A deadlock is explained, with PEs that are alike on one line", "[deadlock]") {
    const Layout layout = GENERATE(from_range(every_route(4)));
    const std::vector<std::pair<std::string, std::vector<Words>>> cases{
        {"skipped_barrier",
         {{"deadlock"},
          {"PEs 0, 2-3: ", "shmem_barrier_all", at("skipped")},
          {"PE 1: ", "shmem_finalize", at("finalize")}}},
        {"nobody_sends",
         {{"deadlock"},
          {"PE 0: waiting for flag >= 7 (it is 0)", at("wait")},
          {"PEs 1-3: waiting for the lock lock", at("lock")}}},
        {"joins_blocked_thread", {{"deadlock"}, {"PEs 0-3: waiting for flag == 1", at("thread")}}},
    };
    for (const auto& [name, lines] : cases) {
        CAPTURE(layout, name);
        const Outcome outcome = run(wrong(layout, {"--check"}, {name}));
        require_lines(outcome, lines);
        CHECK(outcome.status == 1);
    }
}

TEST_CASE("A slow PE, or a thread that can still act, is no deadlock", "[deadlock]") {
    const Layout layout = Layout::named(GENERATE("direct-4", "am-4on2"));
    RunningCommand slow_pe(wrong(layout, {"--check"}, {"slow_pe"}));
    RunningCommand slow_collective(wrong(layout, {"--check"}, {"slow_collective"}));
    require_success(wrong(layout, {"--check"}, {"slow_thread"}));
    for (const Outcome& outcome : {slow_pe.finish(), slow_collective.finish()}) {
        CAPTURE(layout, outcome);
        REQUIRE(outcome.status == 0);
    }
}

TEST_CASE("A wait that a signal handler or a child process ends is not stopped", "[deadlock]") {
    RunningCommand by_child(wrong(two_pes, {"--check"}, {"woken_from_outside", "right"}));
    for (const Outcome& outcome :
         {run(wrong(two_pes, {"--check"}, {"woken_from_outside"})), by_child.finish()}) {
        require_lines(outcome, {{"warning: possible deadlock", "signal handler"}, {"PE 0: "}, {"PE 1: "}});
        CHECK(outcome.status == 0);
    }
}

TEST_CASE("Late delivery exposes a missing fence or quiet, and passes the mended program", "[late]") {
    const Layout layout = GENERATE(from_range(every_route(4)));
    for (const char* const name :
         {"missing_fence", "fence_for_quiet", "sync_for_barrier", "store_overtakes", "early_read"}) {
        for (const char* const option : {"--late-delivery", "--late-delivery=77"}) {
            const Outcome outcome = run(wrong(layout, {option}, {name}));
            CAPTURE(layout, name, option, outcome);
            CHECK(outcome.status == 3);
            require_success(wrong(layout, {option}, {name, "right"}));
        }
    }
}

TEST_CASE("Early delivery and lags expose a write that overtakes a read", "[late]") {
    const Layout layout = GENERATE(from_range(every_route(4)));
    for (const char* const option : {"--late-delivery", "--late-delivery=2"}) {
        const Outcome outcome = run(wrong(layout, {option}, {"overtaking_write"}));
        CAPTURE(layout, option, outcome);
        CHECK(outcome.status == 3);
    }
    require_success(wrong(layout, {"--late-delivery=2"}, {"overtaking_write", "right"}));
}

TEST_CASE("A malformed seed is refused", "[late]") {
    require_failure(run(wrong(Layout::named("direct-4"), {"--late-delivery=soon"}, {"early_read"})),
                    {"--late-delivery", "soon"});
}

TEST_CASE("SIGUSR1 and a timeout say where each PE is", "[stuck]") {
    const Layout layout = Layout::named(GENERATE("direct-4", "am-4on2"));
    CAPTURE(layout);
    const std::vector<Words> places{{"PEs 0-1: in shmem_barrier_all, called from stuck (" + at("stuck")},
                                    {"PE 2: computing"},
                                    {"PE 3: ", "stopped"}};
    RunningCommand running(wrong(layout, {"--timeout", "4"}, {"stuck"}));
    running.await_lines(3);
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    kill(running.pid(), SIGUSR1);
    const Outcome outcome = running.finish();
    std::vector<Words> expected;
    for (const char* const heading : {"the PEs are here", "timed out after 4 s"}) {
        expected.push_back({heading});
        expected.insert(expected.end(), places.begin(), places.end());
    }
    require_lines(outcome, expected);
    CHECK(outcome.status == 124);
}
