// The soak is only as good as its judge, who must object to each of these.
#include "harness/catch.hpp"
#include "soak/judge.hpp"

#include <csignal>

using namespace isoshmem::test;
using namespace isoshmem::test::soak;
using namespace std::chrono_literals;

namespace {

Trial aimed_at_pe_1(Fault fault) {
    Trial trial;
    trial.layout = Layout::named("am-2on2");
    trial.fault = fault;
    trial.pe = 1;
    trial.signal = SIGKILL;
    trial.timeout = 14s;
    trial.peer_timeout = 3s;
    return trial;
}

Evidence ending(int status, const std::string& message, const std::string& output = "") {
    return {{status, false, output, message}, true, 1s, 2, {}};
}

const char* const all_finished = "PE 0 has finalized\nPE 1 has finalized\n";

} // namespace

TEST_CASE("A killed PE must give its status and be named, and the job must end and leave nothing") {
    const Trial trial = aimed_at_pe_1(Fault::kill_pe);
    Evidence evidence = ending(137, "oshrun: PE 1 was killed by signal 9 (SIGKILL, Killed).");
    CHECK_FALSE(judge(trial, evidence));
    CHECK(judge(trial, ending(137, "oshrun: PE 0 was killed by signal 9 (SIGKILL, Killed).")));
    CHECK(judge(trial, ending(0, "", all_finished)));
    evidence.leftovers = {"/dev/shm/heap"};
    CHECK(judge(trial, evidence));
    evidence.leftovers = {};
    evidence.outcome.timed_out = true;
    CHECK(judge(trial, evidence));
}

TEST_CASE("A stopped PE must be named by its peers, unless they have not joined or have left") {
    const Trial trial = aimed_at_pe_1(Fault::stop_pe);
    CHECK_FALSE(judge(trial, ending(1, "isoshmem: PE 0: PE 1 has not answered. SHMEM_PEER_TIMEOUT")));
    CHECK(judge(trial, ending(1, "isoshmem: PE 1: PE 0 has not answered. SHMEM_PEER_TIMEOUT")));
    CHECK(judge(trial, ending(124, "PE 1: is stopped")));
    CHECK_FALSE(judge(trial, ending(124, "PE 1: is stopped", "PE 0 has finalized\n")));
    CHECK(judge(trial, ending(124, "oshrun: the job timed out", "PE 0 has finalized\n")));
}

TEST_CASE("A shortage may be survived, but only with all results, and is the fault of the PE that has it") {
    const Trial trial = aimed_at_pe_1(Fault::memory);
    CHECK_FALSE(judge(trial, ending(0, "", all_finished)));
    CHECK(judge(trial, ending(0, "", "PE 0 has finalized\n")));
    CHECK_FALSE(judge(trial, ending(1, "isoshmem: PE 1: cannot map 2 MiB")));
    CHECK(judge(trial, ending(1, "isoshmem: PE 0: cannot connect")));
    CHECK(judge(trial, ending(1, "wrong result of a put on PE 1\noshrun: PE 1 exited with status 1.")));
}

TEST_CASE("No PE is to blame for a killed launcher, and a pause does no harm") {
    CHECK_FALSE(judge(aimed_at_pe_1(Fault::kill_launcher), ending(137, "")));
    CHECK(judge(aimed_at_pe_1(Fault::kill_launcher), ending(137, "oshrun: PE 1 was killed")));
    CHECK_FALSE(judge(aimed_at_pe_1(Fault::pause), ending(0, "", all_finished)));
    CHECK(judge(aimed_at_pe_1(Fault::pause), ending(1, "isoshmem: PE 0: PE 1 has not answered")));
}
