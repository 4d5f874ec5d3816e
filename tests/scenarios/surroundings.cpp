// The library among its surroundings: settings, launchers, containers, tools and the linker.
#include "harness/catch.hpp"
#include "harness/process.hpp"
#include "scenarios/job.hpp"

#include <algorithm>
#include <iterator>
#include <set>

using namespace isoshmem::test;

namespace {

std::set<std::string> dynamic_symbols(const char* file, const char* which) {
    std::set<std::string> names;
    for (const std::string& line :
         lines_of(require_success({{NM, "--dynamic", "--portability", which, file}}))) {
        names.insert(line.substr(0, line.find_first_of(" @")));
    }
    return names;
}

bool is_routine(const std::string& name) {
    const std::set<std::string> unprefixed{"start_pes",  "_my_pe",    "_num_pes", "shmalloc",
                                           "shmemalign", "shrealloc", "shfree"};
    return name.starts_with("shmem_") || unprefixed.contains(name);
}

} // namespace

TEST_CASE("SHMEM_VERSION and SHMEM_INFO print once, on standard output, whatever their value", "[settings]") {
    const std::string prefix = GENERATE("SHMEM_", "SMA_");
    const auto extra_output = [&](const char* setting, int pes) {
        const Layout layout{Network::direct, pes, 1};
        return require_success(scenario(layout, {"put_right_after_init"}, {prefix + setting}));
    };
    const std::string version = extra_output("VERSION=0", 3);
    CHECK(contains(version, "Isoshmem"));
    CHECK(contains(version, "1.6"));
    CHECK(version == extra_output("VERSION=", 1));

    const Words info = lines_of(extra_output("INFO=0", 3));
    for (const char* const name : {"SHMEM_VERSION", "SHMEM_DEBUG", "SHMEM_SYMMETRIC_SIZE"}) {
        CAPTURE(name, info);
        const auto line =
            std::ranges::find_if(info, [&](const std::string& text) { return contains(text, name); });
        REQUIRE(line != info.end());
        CHECK(std::ranges::count(info, *line) == 1);
    }
}

TEST_CASE("SHMEM_INFO tells the routes and the atomic policy", "[settings]") {
    const std::string by_am =
        require_success(scenario(Layout::named("auto-4on2"), {"greet"}, {"SHMEM_INFO=1"}));
    CAPTURE(by_am);
    CHECK_THAT(by_am, Catch::Matchers::Matches(R"([^]*[Rr]oute[^]*\bam\b[^]*)"));
    CHECK_THAT(by_am, Catch::Matchers::Matches(R"([^]*[Aa]tomics[^]*CPU[^]*)"));
}

TEST_CASE("SHMEM_DEBUG writes to standard error only", "[settings]") {
    const Outcome outcome = run(scenario(two_pes, {"greet"}, {GENERATE("SHMEM_DEBUG=0", "SMA_DEBUG=1")}));
    CAPTURE(outcome);
    REQUIRE(outcome.status == 0);
    CHECK(sorted_lines(outcome.out) == greetings(2));
    CHECK(contains(outcome.err, "PE 0"));
}

TEST_CASE("UCX logs to standard error, unless it is told otherwise", "[settings]") {
    const Layout layout = Layout::named("rma-2on2");
    const Outcome by_default = run(scenario(layout, {"greet"}, {"UCX_LOG_LEVEL=info", "UCX_LOG_FILE"}));
    CAPTURE(layout, by_default);
    CHECK(sorted_lines(by_default.out) == greetings(2));
    CHECK(contains(by_default.err, "UCX  INFO"));
    CHECK(
        contains(require_success(scenario(layout, {"greet"}, {"UCX_LOG_LEVEL=info", "UCX_LOG_FILE=stdout"})),
                 "UCX  INFO"));
}

TEST_CASE("One block can take a whole heap of the stated size", "[settings]") {
    const auto [settings, bytes] = GENERATE(table<Words, const char*>({
        {{"SHMEM_SYMMETRIC_SIZE=256M"}, "268435456"},
        {{"SHMEM_SYMMETRIC_SIZE=3.1M"}, "3250586"},
        {{"SHMEM_SYMMETRIC_SIZE=.5m"}, "524288"},
        {{"SHMEM_SYMMETRIC_SIZE=20kk"}, "20480"},
        {{"SMA_SYMMETRIC_SIZE=1g"}, "1073741824"},
        {{"SHMEM_SYMMETRIC_SIZE=64m", "SMA_SYMMETRIC_SIZE=1m"}, "67108864"},
    }));
    CAPTURE(settings);
    require_success(scenario(two_pes, {"one_block", bytes}, settings));

    const Outcome too_much = run(scenario(two_pes, {"one_block", "1200000000"}, settings));
    CHECK(contains(too_much.err, "SHMEM_SYMMETRIC_SIZE"));
}

TEST_CASE("A floating-point sum has the same bits on every PE and in every run", "[reproducible]") {
    const Layout layout = Layout::named(GENERATE("direct-8", "am-7on3", "rma-5on5"));
    const Words digests = lines_of(require_success(scenario(layout, {"inexact_sums", "1"})) +
                                   require_success(scenario(layout, {"inexact_sums", "2"})));
    CAPTURE(layout, digests);
    REQUIRE(std::ssize(digests) == 2L * layout.pes);
    REQUIRE(std::ranges::count(digests, digests.front()) == 2L * layout.pes);
}

TEST_CASE("A program run with no launcher is PE 0 of 1", "[alone]") {
    Command command = scenario({}, {});
    command.argv = {SCENARIO_PROGRAM, "greet"};
    REQUIRE(lines_of(require_success(command)) == greetings(1));
    command.argv = {SCENARIO_PROGRAM, "global_exit_race"};
    REQUIRE(run(command).status == 10);
    command.argv = {SCENARIO_PROGRAM, "all_pes_err"};
    require_failure(run(command), {"isoshmem: PE 0: shmem_long_broadcast: "});
}

TEST_CASE("The same binary runs under Open MPI's mpirun", "[mpirun]") {
    if (skipped_unless(contains(run({{"mpirun", "--version"}}).out, "Open MPI"),
                       "Open MPI is not installed")) {
        return;
    }
    Command command = scenario(Layout::named("direct-3"), {},
                               {"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
                                "OMPI_MCA_oob_tcp_if_include=lo", "PRTE_MCA_prte_if_include=lo"});
    command.argv = {"mpirun", "--oversubscribe", "-n", "3", SCENARIO_PROGRAM, "greet"};
    REQUIRE(sorted_lines(require_success(command)) == greetings(3));
}

TEST_CASE("PEs that cannot open each other's memory fall back to the network", "[namespaces]") {
    const Words isolate = GENERATE(Words{"unshare", "--user", "--map-current-user"},
                                   Words{"unshare", "--pid", "--fork", "--kill-child", "--mount-proc"});
    if (skipped_unless(works(behind(isolate, {{"true"}}).argv), "namespaces cannot be made here")) {
        return;
    }
    // oshrun is told of one node, and the PEs check that they behave as two.
    Words program = isolate;
    program.insert(program.end(), {API_TESTS_PROGRAM, "shmem_ptr reaches*"});
    require_success(job(two_pes, program, {std::string(layout_variable) + "=auto-2on2"}));
}

TEST_CASE("A small /dev/shm does not limit the heap", "[small-shm]") {
    const Words container{"unshare",
                          "--user",
                          "--map-root-user",
                          "--mount",
                          "sh",
                          "-c",
                          R"(mount -t tmpfs -o size=64m tmpfs /dev/shm && exec "$@")",
                          "sh"};
    if (skipped_unless(works(behind(container, {{"true"}}).argv),
                       "a private /dev/shm cannot be mounted here")) {
        return;
    }
    require_success(behind(container, scenario(Layout::named("direct-8"), {"fill_256_mib"})));
}

TEST_CASE("A linked or preloaded tool sees the program's calls, inlined ones too, and no others", "[tools]") {
    const Words report(2, "p 5, fetch_add 3, quiet 1, barrier_all 1, level 2");
    const Layout layout = Layout::named(GENERATE("direct-2", "am-2on2"));
    CHECK(require_success(job(layout, {PROFILED_PROGRAM})).empty());
    CHECK(lines_of(require_success(job(layout, {PROFILED_WITH_TOOL_PROGRAM}))) == report);
    // A sanitizer's runtime insists on being loaded before any preloaded library.
    if (!sanitized) {
        CHECK(lines_of(require_success(job(layout, {"env", "LD_PRELOAD=" TOOL_LIBRARY, PROFILED_PROGRAM}))) ==
              report);
    }
}

TEST_CASE("The library exports only its interface, with a twin for each routine", "[symbols]") {
    const std::set<std::string> exported = dynamic_symbols(SHMEM_LIBRARY, "--defined-only");
    REQUIRE(exported.size() > 3000);
    for (const std::string& name : exported) {
        CAPTURE(name);
        if (is_routine(name)) {
            CHECK(exported.contains("p" + name));
        } else if (name.starts_with('p') && is_routine(name.substr(1))) {
            CHECK(exported.contains(name.substr(1)));
        } else {
            // The linker lists the symbols' version as a symbol.
            CHECK((name.starts_with("shmemx_") || name == "isoshmem_inline_v1" ||
                   name == "isoshmem_races_v1" || name.starts_with("ISOSHMEM_1")));
        }
    }
    // Programs take these names as a sign of another vendor's library.
    for (const char* const name : {"shmemx_alltoallv", "shmemx_team_alltoallv", "shmemx_putmem_signal"}) {
        CHECK_FALSE(exported.contains(name));
    }
}

TEST_CASE("The tests call every routine that the library exports", "[symbols]") {
    std::set<std::string> called;
    for (const char* const program : {API_ROUTINES_PROGRAM, API_TESTS_PROGRAM, SCENARIO_PROGRAM}) {
        called.merge(dynamic_symbols(program, "--undefined-only"));
    }
    Words untested;
    std::ranges::copy_if(dynamic_symbols(SHMEM_LIBRARY, "--defined-only"), std::back_inserter(untested),
                         [&](const std::string& name) { return is_routine(name) && !called.contains(name); });
    CAPTURE(untested);
    REQUIRE(untested.empty());
}
