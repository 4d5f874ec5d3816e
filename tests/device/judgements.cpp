// Runs the programs of situations.cpp on the stand-in, and judges what they print.
#include "harness/catch.hpp"
#include "job/machine.hpp"
#include "scenarios/job.hpp"

#include <csignal>
#include <filesystem>
#include <fstream>

#include <sched.h>
#include <unistd.h>

using namespace isoshmem::test;

namespace {

const Words nic{"STAND_IN_NIC_LIBRARY=" STAND_IN_NIC, "UCX_MEM_EVENTS=no", "SHMEM_NETWORK=ucx"};

Command situation(const Layout& layout, Words words, Words settings = {},
                  const char* program = DEVICE_PROGRAM) {
    words.insert(words.begin(), program);
    settings.emplace_back("LD_LIBRARY_PATH=" STAND_IN_DIRECTORY);
    return job(layout, words, settings);
}

/// Requires a job that succeeds with one message, which has all these phrases. Returns its output.
std::string require_notice(const Command& command, const Words& phrases) {
    Outcome outcome = run(command);
    CAPTURE(outcome);
    REQUIRE(outcome.status == 0);
    outcome.status = 1;
    require_failure(outcome, phrases);
    return outcome.out;
}

void require_info(const Layout& layout, Words settings, const Words& phrases,
                  const std::string& odd_setting = "") {
    settings.emplace_back("SHMEM_INFO=1");
    const std::string output = require_success(situation(layout, {"one_block", odd_setting}, settings));
    CAPTURE(layout, settings, output);
    for (const std::string& phrase : phrases) {
        CAPTURE(phrase);
        CHECK(contains(output, phrase));
    }
}

// An hwloc topology of two packages. The second has a CPU that nobody uses, and the stand-in's first GPU.
std::string machine_with_a_far_gpu() {
    const auto sets = [](const isoshmem::CpuSet& cpus) {
        std::string mask;
        for (std::size_t word = cpus.size() / 32; word-- > 0;) {
            mask += (std::ostringstream()
                     << std::hex << "0x" << (cpus >> 32 * word & isoshmem::CpuSet(0xffffffff)).to_ulong())
                        .str() +
                    ",";
        }
        mask.pop_back();
        return " cpuset=\"" + mask + "\" complete_cpuset=\"" + mask +
               R"(" nodeset="0x1" complete_nodeset="0x1")";
    };
    const auto package = [&](const isoshmem::CpuSet& cpus, const Words& buses) {
        std::string text = R"(<object type="Package")" + sets(cpus) + ">";
        for (std::size_t cpu = 0; cpu < cpus.size(); ++cpu) {
            text += cpus[cpu] ? R"(<object type="PU" os_index=")" + std::to_string(cpu) + '"' +
                                    sets(isoshmem::CpuSet().set(cpu)) + "/>"
                              : "";
        }
        for (const std::string& bus : buses) {
            text += R"(<object type="PCIDev" pci_busid="00ab:)" + bus +
                    R"(:00.0" pci_type="0302 [10de:2330] [10de:16c1] a1"/>)";
        }
        return text + "</object>";
    };
    const isoshmem::CpuSet ours = isoshmem::cpus_of(0);
    const isoshmem::CpuSet far = isoshmem::CpuSet().set(1023);
    return "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!DOCTYPE topology SYSTEM \"hwloc2.dtd\">\n<topology "
           "version=\"2.0\">"
           R"(<object type="Machine")" +
           sets(ours | far) + R"(><object type="NUMANode" os_index="0")" + sets(ours | far) + "/>" +
           package(ours, {"02", "03"}) + package(far, {"01"}) + "</object></topology>\n";
}

} // namespace

TEST_CASE("A program that uses no GPU never meets the driver", "[absence]") {
    require_success(situation(GENERATE(from_range(every_route(2))), {"host_only"}));
}

TEST_CASE("With no driver, allocation gives NULL and one line", "[absence]") {
    // The loader stops at a file that is no library, so a real driver stays out of it.
    const Command command = job(GENERATE(from_range(every_route(3))), {DEVICE_PROGRAM, "allocation_fails"},
                                {"LD_LIBRARY_PATH=" BROKEN_DRIVER_DIRECTORY});
    CHECK(require_notice(command, {"PE 0: shmemx_malloc_device: the CUDA driver does not load", "NULL"}) ==
          "0 GPUs\n");
}

TEST_CASE("If any PE has no GPU or no room, all get NULL", "[absence]") {
    const Layout layout = GENERATE(from_range(every_route(3)));
    CHECK(require_notice(situation(layout, {"allocation_fails"}, {"STAND_IN_GPUS=0"}),
                         {"PE 0:", "no CUDA-capable device"}) == "0 GPUs\n");
    require_notice(situation(layout, {"allocation_fails", "STAND_IN_GPUS=0"}),
                   {"PE 1:", "Every PE needs a GPU"});
    CHECK(require_notice(situation(layout, {"allocation_fails", "STAND_IN_MEMORY=1048576"}),
                         {"PE 1:", "8 MiB", "1 MiB free", "SHMEM_DEVICE_SIZE"}) == "1 GPUs\n");
    require_notice(situation(layout, {"smaller_allocation_follows"}), {"PE 0:", "out of memory"});
    require_notice(situation(layout, {"heap_runs_out"}, {"SHMEM_DEVICE_SIZE=1M"}),
                   {"no room for 1 bytes", "SHMEM_DEVICE_SIZE"});
}

TEST_CASE("The device heap ends with the library, and can be made again", "[life]") {
    const Layout layout = GENERATE(from_range(every_route(3)));
    require_success(situation(layout, {"second_life"}));
    require_success(situation(layout, {"no_finalize"}));
    require_success(situation(layout, {"released_buffers_are_complete"}, {"STAND_IN_RATE=20"}));
}

TEST_CASE("Device buffers are recognised in a program that has no device heap", "[life]") {
    const Layout layout = GENERATE(from_range(every_route(2)));
    require_success(situation(layout, {"private_buffers_only", "linked"}));
    require_success(situation(layout, {"private_buffers_only"}, {}, PROGRAM_WITH_KERNELS));
    require_success(situation(layout, {"private_buffers_only"}, {"SHMEM_DEVICE_POINTERS=on"}));
    require_success(situation(layout, {"host_only"}, {"SHMEM_DEVICE_POINTERS=off"}, PROGRAM_WITH_KERNELS));
}

TEST_CASE("A PE takes its current GPU, or else the least used of the nearest", "[life]") {
    const auto gpus_taken = [](const Words& words, const Words& settings) {
        std::string taken;
        for (const std::string& line :
             sorted_lines(require_success(situation(Layout::named("direct-3"), words, settings)))) {
            taken += line.back();
        }
        return taken;
    };
    CHECK(gpus_taken({"tell_gpu"}, {"STAND_IN_GPUS=2"}) == "010");
    CHECK(gpus_taken({"tell_gpu", "1"}, {"STAND_IN_GPUS=2"}) == "111");

    const std::filesystem::path file =
        std::filesystem::temp_directory_path() / ("machine-" + std::to_string(getpid()) + ".xml");
    std::ofstream(file) << machine_with_a_far_gpu();
    CHECK(gpus_taken({"tell_gpu"}, {"STAND_IN_GPUS=3", "HWLOC_XMLFILE=" + file.string()}) == "121");
    std::filesystem::remove(file);
}

TEST_CASE("SHMEM_INFO names the paths and the obstacles", "[info]") {
    const Layout by_rma = Layout::named("rma-2on2");
    const std::string staged = "(PE 0 to PE 1): staged through pinned host memory";
    const auto with_nic = [](const char* setting) { return Words{nic[0], nic[1], setting}; };
    require_info(two_pes, {},
                 {"Device heap: 128 MiB a PE; PE 0 has the GPU 00ab:01:00.0", "within a node: CUDA IPC\n"});
    require_info(two_pes, {"STAND_IN_GPUS=2", "STAND_IN_PEER_ACCESS=off"},
                 {"256 MiB a PE", "through mailboxes"});
    require_info(Layout::named("auto-2on2"), {"SHMEM_NETWORK=ucx", "UCX_TLS=tcp,self"},
                 {staged, "the network is not UCX on an RDMA NIC", "no CUDA support"});
    require_info(Layout::named("am-2on2"), nic, {staged, "    SHMEM_TRANSPORT is am"});
    require_info(by_rma, nic, {"(PE 0 to PE 1): GPUDirect RDMA"});
    require_info(Layout::named("auto-2on2"), nic, {staged + ", because the connection does no RDMA"});
    require_info(by_rma, with_nic("SHMEM_GPUDIRECT=off"), {staged, "SHMEM_GPUDIRECT is off"});
    require_info(by_rma, nic, {staged, "on PE 1:\n    no NIC registers device memory"}, "STAND_IN_NIC=blind");
    require_info(by_rma, with_nic("STAND_IN_NIC=small"), {staged, "on PE 0:", "BAR1"});
}

TEST_CASE("PE 0 prints all of SHMEM_INFO, so that no two PEs' lines mix", "[info]") {
    Command command = situation(Layout::named("rma-2on2"), {"one_block", "STAND_IN_NIC=blind"},
                                {nic[0], nic[1], "SHMEM_INFO=1"});
    command.argv.insert(command.argv.begin() + 1, "--tag-output");
    const std::string output = require_success(command);
    CAPTURE(output);
    CHECK(contains(output, "Obstacles to GPUDirect on PE 1:"));
    CHECK(std::ranges::all_of(lines_of(output),
                              [](const std::string& line) { return line.starts_with("[0] "); }));
}

TEST_CASE("The stand-in's device pointers fault", "[misuse]") {
    const Outcome outcome = run(situation(Layout{}, {"touch"}, {"ASAN_OPTIONS=handle_segv=0"}));
    CAPTURE(outcome);
    CHECK(outcome.status == 128 + SIGSEGV);
}

TEST_CASE("What device memory does not support says so", "[misuse]") {
    const Layout layout = Layout::named(GENERATE("direct-2", "rma-2on2"));
    const std::string unsupported = "is in device memory, which this routine does not support";
    const std::vector<std::pair<std::string, Words>> misuses{
        {"atomic", {"shmem_long_atomic_add: dest", unsupported}},
        {"fetch", {"shmem_long_atomic_fetch_nbi: fetch", unsupported}},
        {"signal", {"shmem_putmem_signal: sig_addr", unsupported}},
        {"wait", {"shmem_long_wait_until: ivar", unsupported}},
        {"status", {"shmem_long_test_any: status", unsupported}},
        {"values", {"shmem_long_test_all_vector: cmp_values", unsupported}},
        {"lock", {"shmem_set_lock: lock", unsupported}},
        {"reduce", {"shmem_long_sum_reduce: source", unsupported}},
        {"scan", {"shmem_long_sum_inscan: dest", unsupported}},
        {"allgather", {"shmemx_allgather: dest", unsupported}},
        {"packet", {"shmemx_packet_put: dest", unsupported}},
        {"config", {"shmem_team_get_config: config", unsupported}},
        {"free", {"shmem_free: ptr", "shmemx_free_device"}},
        {"free_host", {"shmemx_free_device: ptr", "not in the device heap"}},
        {"private_dest", {"shmem_long_p: dest", "private device memory", "shmemx_malloc_device"}},
        {"private_broadcast", {"shmem_long_broadcast: source", "private device memory"}},
        {"off_the_heap", {"past the end of the device heap"}},
        {"off_the_buffer", {"shmem_putmem: CUDA cannot copy", "Check the count"}},
    };
    for (const auto& [name, phrases] : misuses) {
        CAPTURE(layout, name);
        CHECK(require_failure(run(situation(layout, {"misuse", name})), phrases)
                  .starts_with("isoshmem: PE 1: "));
    }
    require_failure(run(situation(layout, {"sizes_differ"})), {"shmemx_malloc_device", "1000", "2000"});
}

TEST_CASE("PEs that pass different kinds of memory to a collective are told", "[misuse]") {
    require_failure(run(situation(two_pes, {"kinds_differ"})), {"a broadcast on device memory"});
}

TEST_CASE("A failed GPU ends the job with a message when a peer puts to it", "[misuse]") {
    const Layout layout = Layout::named(GENERATE("am-2on2", "rma-2on2"));
    require_failure(run(situation(layout, {"target_has_faulted", GENERATE("8", "1000000")})),
                    {"PE 1:", "no kernel has failed"});
}

TEST_CASE("The checker knows the bounds of device blocks", "[misuse]") {
    const Outcome outcome = run(situation(two_pes, {"misuse", "off_the_block"}, {"SHMEM_CHECK=1"}));
    CAPTURE(outcome);
    CHECK(outcome.status == 1);
    CHECK(contains(outcome.err, "runs 16 bytes past the end of the block of 4096 bytes"));
}
