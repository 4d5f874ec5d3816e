// Ordinary programs on ordinary machines: linkers, limits, containers, scripts and exits.
#include "harness/catch.hpp"
#include "harness/process.hpp"
#include "launcher/scratch.hpp"
#include "scenarios/job.hpp"

using namespace isoshmem::test;

namespace {

const std::string private_statics = "SHMEM_SHARE_STATIC_DATA=off";

Words in_shell(const std::string& preparation) {
    return {"sh", "-c", preparation + R"( && exec "$@")", "sh"};
}

Words in_namespaces(const std::string& preparation) {
    return behind({"unshare", "--user", "--map-root-user", "--net", "--uts"}, {in_shell(preparation)}).argv;
}

} // namespace

TEST_CASE("Every global is symmetric and every constant readable, however the program is linked",
          "[layout]") {
    const std::string linker = GENERATE("bfd", "gold", "lld", "mold");
    const std::string kind = GENERATE("pie", "no-pie");
#ifdef __x86_64__
    const std::string model = GENERATE("small", "medium", "large");
#else
    const std::string model = "small";
#endif
    CAPTURE(linker, kind, model);
    const Scratch scratch;
    const std::string program = scratch / "layout";
    const Outcome built = run({{OSHCC, "-O2", "-fuse-ld=" + linker, "-f" + kind, "-" + kind,
                                "-mcmodel=" + model, "-o", program, LAYOUT_SOURCE}});
    CAPTURE(built);
    REQUIRE(built.status == 0);
    for (const Layout& layout : every_route(2)) {
        require_success(job(layout, {program}));
    }
    require_success(job(two_pes, {program}, {private_statics}));
    require_success(job(two_pes, {program}, {private_statics, "SHMEM_CROSS_MEMORY=off"}));
    require_success(job(two_pes, {program}, {"SHMEM_CHECK=1"}));
    require_failure(run(job(two_pes, {program, "write"})), {"read-only data"});
}

TEST_CASE("The default heap shrinks to fit a limit on file size", "[limits]") {
    for (const Layout& layout : every_route(2)) {
        // In blocks of 512 bytes, so 256 MiB.
        const Words limited = in_shell("ulimit -f 524288");
        require_success(behind(limited, scenario(layout, {"one_block", "268435456"})));
        require_success(behind(limited, scenario(layout, {"put_right_after_init"}, {"SHMEM_CHECK=1"})));
        require_failure(run(behind(limited, scenario(layout, {"greet"}, {"SHMEM_SYMMETRIC_SIZE=1g"}))),
                        {"ulimit -f"});
    }
}

TEST_CASE("A job runs with each PE in a user namespace that changes its user ID", "[containers]") {
    const Words as_another{"unshare",          "--user",         "--map-user=4321",
                           "--map-group=4321", SCENARIO_PROGRAM, "greet"};
    if (skipped_unless(works(in_namespaces("true")), "namespaces cannot be made here")) {
        return;
    }
    CHECK(sorted_lines(require_success(job(two_pes, as_another, {"TEST_LAYOUT=auto-2on2"}))) == greetings(2));
}

TEST_CASE("A host name or a loopback interface that a dependency cannot use is named", "[containers]") {
    if (skipped_unless(works(in_namespaces("ip link set lo up")), "namespaces cannot be made here")) {
        return;
    }
    const auto on_host = [](const std::string& name, const Layout& layout) {
        return behind(in_namespaces("ip link set lo up && hostname " + name), scenario(layout, {"greet"}));
    };
    const Layout two_nodes = Layout::named("rma-2on2");
    require_success(on_host(std::string(64, 'h'), two_pes));
    require_success(on_host(std::string(64, 'h'), Layout::named("am-2on2")));
    require_success(on_host(std::string(63, 'h'), two_nodes));
    require_success(on_host("h." + std::string(62, 'h'), two_nodes));
    require_failure(run(on_host(std::string(64, 'h'), two_nodes)), {"host whose name has 64 characters"});
    require_failure(run(behind(in_namespaces("ip link set lo up && ip address del 127.0.0.1/8 dev lo"),
                               scenario(two_pes, {"greet"}))),
                    {"IPv4", "127.0.0.1"});
}

TEST_CASE("A script runs several programs in one launch", "[scripts]") {
    for (const Layout& layout : every_route(3)) {
        // The PEs take turns to be late.
        const Command script = job(layout, {"sh", "-c", R"(for late in 0 1 2; do
            if [ $late = "$PMIX_RANK" ]; then sleep 0.2; fi; "$0" greet || exit; done)",
                                            SCENARIO_PROGRAM});
        CHECK(lines_of(require_success(script)).size() == 9);
    }
    require_failure(run(job(two_pes, {"sh", "-c", R"("$0" greet; [ "$PMIX_RANK" = 1 ] || "$0" greet)",
                                      SCENARIO_PROGRAM})),
                    {"PE 1", "next program"});
}

TEST_CASE("A task of a launcher that offers no protocol of ours is never a job of one", "[scripts]") {
    for (const std::string variable :
         {"PALS_LOCAL_SIZE=2", "PALS_RANKID=1", "ALPS_APP_PE=1", "JSM_NAMESPACE_SIZE=2", "FLUX_JOB_SIZE=2",
          "PMI_SIZE=2", "SLURM_STEP_NUM_TASKS=2"}) {
        require_failure(run({{SCENARIO_PROGRAM, "greet"}, {variable, "TEST_LAYOUT=direct-1"}}),
                        {variable, "several tasks"});
    }
}

TEST_CASE("exit gives its status while other threads communicate", "[exits]") {
    for (const Layout& layout : every_route(3)) {
        for (int round = 0; round < 10; ++round) {
            require_success(scenario(layout, {"exit_among_threads", "0"}));
            const Outcome failed = run(scenario(layout, {"exit_among_threads", "3"}));
            require_failure(failed, {"oshrun: PE", "exited with status 3"});
            CHECK(failed.status == 3);
        }
    }
}
