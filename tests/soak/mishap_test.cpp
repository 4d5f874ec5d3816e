// Faults at the exact moments at which they are hardest to handle.
#include "harness/catch.hpp"
#include "harness/process.hpp"
#include "job/machine.hpp"
#include "scenarios/job.hpp"

#include <sys/resource.h>
#include <sys/shm.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

using namespace isoshmem::test;
using namespace std::chrono_literals;

namespace {

Outcome run_job(const std::string& layout, const Words& words, const Words& settings = {}) {
    Command command = job(Layout::named(layout), words, settings);
    command.time_limit = 30s;
    return run(command);
}

} // namespace

TEST_CASE("On --timeout a stopped PE is named, even outside init and finalize") {
    const std::string mishap = GENERATE("stop_before_init", "stop_after_finalize");
    const Outcome outcome = run_job("direct-2", {"--timeout", "4", MISHAP_PROGRAM, mishap});
    CAPTURE(mishap, outcome);
    CHECK(outcome.status == 124);
    CHECK(contains(outcome.err, "PE 1: is stopped"));
}

TEST_CASE("In a job of several nodes, a stopped PE is missed although no other node talks to it") {
    require_failure(run_job("am-3on2", {MISHAP_PROGRAM, "stop_after_init"}, {"SHMEM_PEER_TIMEOUT=2"}),
                    {"PE 1 has not answered"});
}

TEST_CASE("A PE that stops while the network closes ends the job after SHMEM_PEER_TIMEOUT") {
    const std::string fence = GENERATE("1", "2");
    require_failure(run_job("am-2on2", {MISHAP_PROGRAM, "stop_in_finalize", fence}, {"SHMEM_PEER_TIMEOUT=2"}),
                    {"SHMEM_PEER_TIMEOUT", "PE 1 is stopped"});
}

TEST_CASE("A PE that is stuck in making a connection says so before its peers blame it") {
    const std::string layout = GENERATE("am-4on2", "rma-4on2");
    CAPTURE(layout);
    require_failure(run_job(layout, {MISHAP_PROGRAM, "hanging_step"}, {"SHMEM_PEER_TIMEOUT=5"}),
                    {"isoshmem: PE 1: ", "the launcher has not given", "for 3 s", "SHMEM_PEER_TIMEOUT"});
    require_failure(
        run_job(layout, {MISHAP_PROGRAM, "hanging_step"}, {"SHMEM_PEER_TIMEOUT=5", "MISHAP_IN_CONNECT=1"}),
        {"isoshmem: PE 1: ", "PE 3 has not answered a request to connect for 3 s"});
}

TEST_CASE("A PE whose connections are slow rests, keeps traffic moving and is not taken for stuck") {
    // With a timeout of 0, no heartbeat helps the traffic along.
    const auto [layout, mishap, timeout, in_connect] = GENERATE(
        table<std::string, std::string, std::string, bool>({{"am-24on2", "slow_gets", "5", true},
                                                            {"rma-24on2", "slow_puts", "5", true},
                                                            {"am-24on2", "slow_private_puts", "0", false},
                                                            {"am-24on2", "slow_threads", "5", false},
                                                            {"am-6on2", "slow_other_thread", "5", true}}));
    // A put to static data that is not shared needs a link to its own PE.
    Words settings{"SHMEM_PEER_TIMEOUT=" + timeout, "SHMEM_SHARE_STATIC_DATA=off"};
    if (in_connect) {
        settings.emplace_back("MISHAP_IN_CONNECT=1");
    }
    const Outcome outcome = run_job(layout, {MISHAP_PROGRAM, mishap}, settings);
    CAPTURE(layout, mishap, outcome);
    CHECK(outcome.status == 0);
    CHECK(outcome.err.empty());
}

TEST_CASE("A PE ends although another launcher than oshrun does not answer its abort") {
    const auto [mishap, status] =
        GENERATE(table<std::string, int>({{"error_unheard", 1}, {"global_exit_unheard", 3}}));
    const Outcome outcome = run_job("am-2on2", {"env", "-u", "ISOSHMEM_OSHRUN", MISHAP_PROGRAM, mishap});
    CAPTURE(mishap, outcome);
    CHECK(outcome.status == status);
    CHECK(contains(outcome.err, "PE 1 exited with status"));
    CHECK(contains(outcome.err, "isoshmem: PE 1: shmem_long_p") == (status == 1));
}

TEST_CASE("A PE with too little for PMIx or UCX to start says what to raise, and does not crash") {
    using Case = std::pair<std::string, int>;
    const auto [resource, amount] = GENERATE(
        Case{"files", 5}, Case{"files", 7}, Case{"files", 9}, Case{"files", 13}, Case{"files", 15},
        Case{"files", 17}, Case{"data", 500'000}, Case{"data", 2'000'000}, Case{"data", 15'000'000},
        Case{"data", 20'000'000}, Case{"address_space", 1'000'000}, Case{"address_space", 20'000'000});
    if (sanitized && resource != "files") {
        return; // A sanitizer's shadow memory fits under no limit.
    }
    const Outcome outcome = run_job("am-2on2", {MISHAP_PROGRAM, resource, std::to_string(amount)});
    CAPTURE(resource, amount, outcome);
    CHECK(outcome.status == 1);
    CHECK(contains(outcome.err, "isoshmem: PE 1: "));
    CHECK(contains(outcome.err, "ulimit"));
}

TEST_CASE("A supervisor that can open no file leaves no directory behind") {
    namespace fs = std::filesystem;
    std::string directory = fs::temp_directory_path() / "isoshmem-test-XXXXXX";
    REQUIRE(mkdtemp(directory.data()) != nullptr);
    const Outcome outcome = run_job(
        "direct-1", {"sh", "-c", "prlimit --pid $PPID --nofile=4 && echo limited"}, {"TMPDIR=" + directory});
    CAPTURE(outcome);
    CHECK_FALSE(outcome.timed_out);
    CHECK(outcome.out == "limited\n");
    CHECK(fs::is_empty(directory));
    fs::remove_all(directory);
}

TEST_CASE("A supervisor that has no descriptor for a PE's connection ends the job") {
    const Outcome outcome = run_job(
        "direct-1", {"sh", "-c", "prlimit --pid $PPID --nofile=8 && exec \"$0\" none", MISHAP_PROGRAM});
    CAPTURE(outcome);
    CHECK(outcome.status == 1);
    CHECK(contains(outcome.err, "ulimit -n"));
}

TEST_CASE("A shortage that UCX only logs ends the job, and the PE that has it is named") {
    const auto [mishap, remedy] =
        GENERATE(table<std::string, std::string>({{"no_file_on_arrival", "ulimit -n"},
                                                  {"no_buffer_on_arrival", "ulimit -v"},
                                                  {"no_memory_to_connect", "ulimit -v"}}));
    require_failure(run_job("am-2on2", {MISHAP_PROGRAM, mishap}, {"SHMEM_NETWORK=ucx"}),
                    {"isoshmem: PE 1: ", remedy});
}

TEST_CASE("A PE that has no descriptor for a peer's connection ends the job, and says so") {
    require_failure(run_job("am-2on2", {MISHAP_PROGRAM, "no_file_on_arrival"}),
                    {"isoshmem: PE 1: ", "ulimit -Hn"});
}

TEST_CASE("A crash of the supervisor as it ends the job does not hide the first failure") {
    const std::string script = R"(
        if [ $PMIX_RANK = 0 ]; then
            trap 'prlimit --pid $PPID --core=0; kill -ABRT $PPID' TERM
            : > "$PMIX_SERVER_TMPDIR/ready"
            while :; do sleep 30 & wait; done
        fi
        until [ -e "$PMIX_SERVER_TMPDIR/ready" ]; do sleep 0.01; done
        exit 3)";
    const Outcome outcome = run_job("direct-2", {"sh", "-c", script});
    require_failure(outcome, {"PE 1 exited with status 3"});
    CHECK(outcome.status == 3);
}

TEST_CASE("A private System V segment goes with a PE that is killed, and outlives one that exits") {
    const int signal = GENERATE(SIGKILL, 0);
    const Outcome outcome = run_job("direct-2", {MISHAP_PROGRAM, "segment", std::to_string(signal)});
    CAPTURE(signal, outcome);
    const int segment = std::stoi(outcome.out);
    REQUIRE(segment >= 0);
    const bool remained = shmctl(segment, IPC_RMID, nullptr) == 0;
    CHECK(remained == (signal == 0));
}

TEST_CASE("A PE that can open no file does not pass for another machine's") {
    rlimit before{};
    REQUIRE(getrlimit(RLIMIT_NOFILE, &before) == 0);
    const rlimit none{0, before.rlim_max};
    REQUIRE(setrlimit(RLIMIT_NOFILE, &none) == 0);
    std::string message;
    try {
        isoshmem::machine_key();
    } catch (const std::exception& error) {
        message = error.what();
    }
    REQUIRE(setrlimit(RLIMIT_NOFILE, &before) == 0);
    CHECK(contains(message, "ulimit -n"));
}
