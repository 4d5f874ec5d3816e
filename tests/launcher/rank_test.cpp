// How a process finds out which rank it is, and who shares its host.
#include "job/process_mapping.hpp"
#include "launcher/scratch.hpp"

#include <unistd.h>

using namespace isoshmem::test;

TEST_CASE("A process mapping gives the number of ranks on a host", "[policy]") {
    using isoshmem::ranks_on_host;
    CHECK(ranks_on_host("(vector,(0,2,4))", 5, 8) == 4);
    CHECK(ranks_on_host("(vector,(0,2,4))", 5, 6) == 2);
    CHECK(ranks_on_host("(vector,(0,2,2),(2,2,4))", 3, 12) == 2);
    CHECK(ranks_on_host("(vector,(0,2,2),(2,2,4))", 4, 12) == 4);
    CHECK(ranks_on_host("(vector,(0,4,1),(0,4,1),(2,2,1),(2,2,1))", 2, 12) == 4);
    CHECK(ranks_on_host("(vector,(0,2,1))", 0, 5) == 3);
    CHECK(ranks_on_host("(vector,(0,999999999,999999999))", 0, 5) == 5);
    for (const char* bad : {"", "unknown", "(vector", "(vector)", "(vector,(0,2))", "(vector,(0,2,2)",
                            "(vector,(0,2,2", "(vector,(0,0,0))", "(vector,(0,-1,-1))"}) {
        CAPTURE(bad);
        CHECK(!ranks_on_host(bad, 0, 4));
    }
}

TEST_CASE("A PMI launcher's mapping is read where it sets no variable of Hydra's", "[pmi]") {
    const Outcome outcome =
        run({{"mpiexec.hydra", "-launcher", "fork", "-iface", "lo", "-hosts", "127.0.0.1:2,127.0.0.2:1", "-n",
              "5", "env", "-u", "MPI_LOCALNRANKS", RANK_CLIENT}});
    if (outcome.status == 127) {
        WARN("Skipped: MPICH's launcher is not installed.");
        return;
    }
    CAPTURE(outcome);
    CHECK(sorted_lines(outcome.out) ==
          Words{"0 of 5, 4 here", "1 of 5, 4 here", "2 of 5, 1 here", "3 of 5, 4 here", "4 of 5, 4 here"});
}

TEST_CASE("Only a process of the same user can take a PE's rank", "[claim]") {
    const auto claims = [](const char* first, const std::string& then) {
        return run({.argv = {RANK_CLIENT, first, RANK_CLIENT " claim " + then},
                    .environment = {"PMIX_NAMESPACE=test." + std::to_string(getpid()), "PMIX_RANK=1"}})
            .out;
    };
    REQUIRE(claims("claim", "") == "mine\ntaken\n");
    if (geteuid() != 0) {
        WARN("Skipped: only root can act as another user.");
        return;
    }
    CHECK(claims("squat", "'" RANK_CLIENT " claim'") == "mine\nmine\ntaken\n");
}

TEST_CASE("A second program on a rank is an error, unless the first has started it", "[claim]") {
    const auto beside_holder = [](const char* script) {
        return run({.argv = {"sh", "-c", script, RANK_CLIENT},
                    .environment = {"PMIX_NAMESPACE=test." + std::to_string(getpid()), "PMIX_RANK=1"}});
    };
    CHECK(beside_holder(R"("$0" claim "$0")").out == "mine\n0 of 1, 0 here\n");
    // The shell in between has ended by the time the child asks.
    CHECK(beside_holder(R"("$0" claim "( (sleep 0.2; $0) & ) | cat")").out == "mine\n0 of 1, 0 here\n");
    const Outcome rival = beside_holder(R"("$0" claim yes | { read held; "$0"; })");
    CAPTURE(rival);
    CHECK(rival.out.empty());
    CHECK(contains(rival.err, "is this rank already"));
}
