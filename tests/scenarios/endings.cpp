// How jobs end: their status, their last words, and what they leave behind.
#include "harness/catch.hpp"
#include "scenarios/job.hpp"

#include <unistd.h>

#include <filesystem>

using namespace isoshmem::test;
using namespace std::chrono_literals;

namespace {

// Far more than the few seconds that are promised, and far less than the default SHMEM_PEER_TIMEOUT.
Outcome run_briefly(Command command) {
    command.time_limit = 25s;
    return run(command);
}

// The launcher learns of PE 1's death only after that many seconds, as it may from another host.
Outcome run_with_late_news(const Layout& layout, const std::string& connection, const std::string& seconds) {
    const std::string shell = R"(exec 3>&2 2>/dev/null; ("$@" 2>&3); [ $? = 1 ] && exit 1; sleep $0; exit 3)";
    return run_briefly(
        job(layout, {"sh", "-c", shell, seconds, SCENARIO_PROGRAM, "outlive_a_peer", connection}));
}

} // namespace

TEST_CASE("Two hundred short jobs each end cleanly and leave no file", "[repeats]") {
    namespace fs = std::filesystem;
    std::string directory = fs::temp_directory_path() / "isoshmem-test-XXXXXX";
    REQUIRE(mkdtemp(directory.data()) != nullptr);
    for (int round = 0; round < 200; ++round) {
        // A process that stayed behind would hold the output open, and the command would not end.
        const Layout layout = Layout::named(round % 20 == 0    ? "am-2on2"
                                            : round % 20 == 10 ? "rma-2on2"
                                                               : "direct-2");
        REQUIRE(sorted_lines(require_success(scenario(layout, {"greet"}, {"TMPDIR=" + directory}))) ==
                greetings(2));
    }
    REQUIRE(fs::is_empty(directory));
    fs::remove(directory);
}

TEST_CASE("Fourteen PEs finalize with puts in flight", "[repeats]") {
    const Layout layout = Layout::named(GENERATE("am-14on7", "rma-14on2"));
    const int seed = GENERATE(1, 2, 3);
    REQUIRE(
        require_success(scenario(layout, {"finalize_with_puts_in_flight", std::to_string(seed)})).empty());
}

TEST_CASE("shmem_global_exit ends PEs that wait, compute and sit in a barrier, with output flushed",
          "[endings]") {
    const Layout layout = GENERATE(from_range(every_route(4)));
    const int status = GENERATE(0, 9);
    const Outcome outcome = run_briefly(scenario(layout, {"global_exit", std::to_string(status)}));
    CAPTURE(layout, outcome);
    REQUIRE(outcome.status == status);
    CHECK(contains(outcome.out, "last words"));
    for (int pe = 0; pe < layout.pes; ++pe) {
        CHECK(contains(outcome.out, "PE " + std::to_string(pe) + " was here"));
    }
    CHECK(lines_of(outcome.err).size() <= (status == 0 ? 0 : 1));
}

TEST_CASE("Neither threads nor exit handlers hold up shmem_global_exit or lose its output", "[endings]") {
    const auto [layout, obstacle] = GENERATE(table<std::string, std::string>(
        {{"direct-2", "reader"}, {"am-2on2", "join"}, {"direct-1", "barrier"}}));
    const Outcome outcome =
        run_briefly(scenario(Layout::named(layout), {"obstructed_global_exit", obstacle}));
    CAPTURE(obstacle, outcome);
    CHECK(outcome.status == 9);
    CHECK(contains(outcome.out, "last words"));
}

TEST_CASE("When PEs race to shmem_global_exit, the status is one of theirs", "[endings]") {
    const Layout layout = GENERATE(from_range(every_route(4)));
    const Outcome outcome = run_briefly(scenario(layout, {"global_exit_race"}));
    CAPTURE(layout, outcome);
    REQUIRE(outcome.status >= 10);
    REQUIRE(outcome.status < 10 + layout.pes);
}

TEST_CASE("A PE that returns 0 while others need it fails the job, and is named", "[endings]") {
    const Layout layout = Layout::named(GENERATE("direct-3", "am-3on3"));
    const std::string others = GENERATE("barrier", "reduce", "finalize", "wait", "lock");
    DYNAMIC_SECTION(layout << ", " << others) {
        require_failure(run_briefly(scenario(layout, {"leave_early", others})), {"PE 1", "shmem_finalize"});
    }
}

TEST_CASE("A PE that returns 0 does not end a job in which another thread may end the wait", "[endings]") {
    const Layout layout = Layout::named(GENERATE("direct-2", "am-2on2"));
    const Outcome outcome = run(scenario(layout, {"leave_unneeded"}));
    CAPTURE(layout, outcome);
    REQUIRE(outcome.status == 0);
}

TEST_CASE("A PE that fails or is killed ends the job with its status, and is named", "[endings]") {
    const Layout layout = GENERATE(from_range(every_route(2)));
    const bool killed = GENERATE(false, true);
    CAPTURE(layout, killed);
    const Outcome outcome = run_briefly(scenario(layout, {"die", killed ? "killed" : "exits"}));
    require_failure(outcome, {"PE 1"});
    REQUIRE(outcome.status == (killed ? 128 + 9 : 3));
}

TEST_CASE("PEs that find a peer dead leave the word to the launcher", "[endings]") {
    const Layout layout = Layout::named(GENERATE("am-2on2", "rma-2on2"));
    const std::string connection = GENERATE("old", "new");
    const Outcome outcome = run_with_late_news(layout, connection, "0.3");
    CAPTURE(layout, connection, outcome);
    CHECK(outcome.out.empty());
    require_failure(outcome, {"PE 1 exited with status 3"});
}

TEST_CASE("If the launcher misses a death, the PE that finds it ends the job", "[endings]") {
    const Layout layout = Layout::named(GENERATE("am-2on2", "rma-2on2"));
    const std::string connection = GENERATE("old", "new");
    const Outcome outcome = run_with_late_news(layout, connection, "60");
    CAPTURE(layout, connection, outcome);
    CHECK(outcome.out.empty());
    require_failure(without_ucx_log(outcome), {"PE 0:", "to PE 1", "Check whether it died"});
}

TEST_CASE("A network peer that does not answer ends the job after SHMEM_PEER_TIMEOUT", "[endings]") {
    const Layout layout = Layout::named(GENERATE("am-2on2", "rma-2on2"));
    CAPTURE(layout);
    require_failure(run_briefly(scenario(layout, {"peer_stops_answering"}, {"SHMEM_PEER_TIMEOUT=2"})),
                    {"PE 1", "SHMEM_PEER_TIMEOUT"});
}
