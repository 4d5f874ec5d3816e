// Whole jobs, judged from outside: which network they take, their descriptors, and their traffic.
#include "harness/catch.hpp"
#include "scenarios/job.hpp"

#include <sstream>

using namespace isoshmem::test;

namespace {

Command named(const char* layout, const Words& settings) {
    return job(Layout::named(layout), {NETWORK_PROGRAM, "name_network"}, settings);
}

} // namespace

TEST_CASE("Without RDMA a job takes sockets, and loads no UCX", "[choice]") {
    const auto [setting, expected] = GENERATE(table<std::string, std::string>(
        {{"UCX_NET_DEVICES", "sockets, because all nodes are on one machine\nno UCX"},
         {"UCX_NET_DEVICES=lo", "sockets, because UCX_NET_DEVICES names no RDMA port\nno UCX"},
         {"SHMEM_NETWORK=ucx", "ucx, because SHMEM_NETWORK says so\nUCX is loaded"},
         {"SHMEM_TRANSPORT=rma", "ucx, because SHMEM_TRANSPORT=rma needs it\nUCX is loaded"}}));
    CHECK_THAT(require_success(named("auto-3on2", {setting})), Catch::Matchers::StartsWith(expected));
}

TEST_CASE("A network that cannot do what is asked says why", "[choice]") {
    require_failure(run(named("rma-2on2", {"SHMEM_NETWORK=sockets"})),
                    {"SHMEM_TRANSPORT=rma", "SHMEM_NETWORK=sockets"});
    require_failure(run(named("auto-2on2", {"UCX_NET_DEVICES=eth7"})),
                    {"no network interface", "UCX_NET_DEVICES"});
    require_failure(run(named("auto-3on3", {"SHMEM_PORTS=40000-40001"})), {"cannot listen", "SHMEM_PORTS"});
    require_failure(
        run(named("auto-2on2", {GENERATE("SHMEM_PORTS=9-8", "SHMEM_PORTS=70000", "SHMEM_PORTS=5-")})),
        {"SHMEM_PORTS", "a range such as"});
}

TEST_CASE("PEs listen at the ports that SHMEM_PORTS gives", "[choice]") {
    const std::string sockets = require_success(named("auto-3on3", {"SHMEM_PORTS=40000-40002"}));
    for (const char* const port : {"9C40", "9C41", "9C42"}) {
        CHECK(contains(sockets, std::string("0100007F:") + port + " 00000000:0000 0A"));
    }
}

// Hydra takes each address for a host of its own. The PEs that are named see an RDMA device.
TEST_CASE("A job moves to UCX only if every PE has RDMA", "[choice]") {
    const auto [with_device, expected] = GENERATE(table<std::string, std::string>(
        {{"0|1", "ucx, because every PE has an RDMA port\nUCX is loaded\nrma"},
         {"0", "sockets, because PE 1 has no fast NIC"}}));
    const std::string script =
        "mount -t tmpfs none /sys/class; mkdir -p /sys/class/net; ln -s "
        "../../devices/virtual/net/lo /sys/class/net; case $PMI_RANK in " +
        with_device +
        R"() port=/sys/class/infiniband/mlx5_0/ports/1; mkdir -p $port; echo 4: ACTIVE >$port/state; esac; exec "$@")";
    const Command command{.argv = {"mpiexec.hydra",
                                   "-launcher",
                                   "fork",
                                   "-iface",
                                   "lo",
                                   "-hosts",
                                   "127.0.0.1,127.0.0.2",
                                   "-n",
                                   "2",
                                   "unshare",
                                   "--mount",
                                   "sh",
                                   "-c",
                                   script,
                                   "sh",
                                   ON_MODEL_NIC,
                                   MODEL_NIC_LIBRARY,
                                   "infiniband",
                                   NETWORK_PROGRAM,
                                   "name_network"},
                          .environment = {"UCX_NET_DEVICES=all", "SHMEM_NETWORK=auto",
                                          "SHMEM_VIRTUAL_NODES=2", "SHMEM_SYMMETRIC_SIZE=16M"}};
    const Outcome outcome = run(command);
    CAPTURE(outcome);
    CHECK(outcome.status == 0);
    CHECK_THAT(outcome.out, Catch::Matchers::StartsWith(expected));
    CHECK(outcome.err ==
          (with_device == "0"
               ? "isoshmem: PE 0: shmem_init: this job uses TCP beside a fast NIC: PE 1 has no fast NIC "
                 "that it may use. SHMEM_NETWORK=sockets silences this.\n"
               : ""));
}

TEST_CASE("Every context that is granted works, whatever the limit on open files", "[descriptors]") {
    const auto [limit, network] = GENERATE(table<std::string, std::string>(
        {{"--nofile=128:4096", "sockets"}, {"--nofile=256:256", "sockets"}, {"--nofile=1024:1024", "ucx"}}));
    CAPTURE(limit, network);
    require_success(job(Layout::named("auto-8on2"), {"prlimit", limit, NETWORK_PROGRAM, "many_contexts"},
                        {"SHMEM_NETWORK=" + network}));
}

TEST_CASE("Batches stay full and connections few when nodes have many PEs", "[spread]") {
    const auto [layout, fewest_adds, most_connections] =
        GENERATE(table<std::string, long, long>({{"auto-64on2", 150, 256}, {"auto-48on4", 50, 400}}));
    std::istringstream counts(require_success(job(Layout::named(layout), {NETWORK_PROGRAM, "spread"})));
    long adds_in_a_segment = 0;
    long connections = 0;
    counts >> adds_in_a_segment >> connections;
    CAPTURE(layout);
    CHECK(adds_in_a_segment >= fewest_adds);
    CHECK(connections <= most_connections);
}
