// oshverify: shows how a job reaches across the cluster, checks OpenSHMEM's guarantees there, and measures
// it.
#include "oshverify/checks.hpp"
#include "oshverify/measurements.hpp"

#include <fmt/format.h>
#include <getopt.h>

#include <array>
#include <optional>

namespace isoshmem::oshverify {
namespace {

constexpr const char* usage = R"(usage: oshrun -n N oshverify [--json] [--checks-only]
Shows the devices, routes and atomic policy in use, checks ordering, atomicity and progress between nodes, and
measures latency, bandwidth and message rate. The status is 1 if a check fails.
  --json         print the report as JSON
  --checks-only  leave out the measurements
  --version      print the version
  -h, --help     print this
)";

struct Options {
    bool json = false;
    bool measures = true;
    std::optional<int> early_status;
};

Options parse(int argc, char** argv) {
    constexpr std::array<option, 5> known{{{"json", no_argument, nullptr, 'j'},
                                           {"checks-only", no_argument, nullptr, 'c'},
                                           {"version", no_argument, nullptr, 'v'},
                                           {"help", no_argument, nullptr, 'h'}}};
    Options options;
    for (int letter = 0; (letter = getopt_long(argc, argv, "h", known.data(), nullptr)) != -1;) {
        if (letter == 'h' || letter == 'v') {
            std::fputs(letter == 'h' ? usage : "oshverify (Isoshmem) " ISOSHMEM_VERSION "\n", stdout);
            return {.early_status = 0};
        }
        if (letter == '?') {
            return {.early_status = 2}; // getopt_long has said why
        }
        options.json = options.json || letter == 'j';
        options.measures = options.measures && letter != 'c';
    }
    if (optind < argc) {
        fmt::print(stderr, "oshverify: unexpected argument '{}'. See oshverify --help.\n", argv[optind]);
        options.early_status = 2;
    }
    return options;
}

// Shifting by the first PE that is not on PE 0's node crosses nodes whether ranks are dealt in blocks or in
// turn.
Job join() {
    Job job;
    job.nodes = static_cast<int>(sum_of_all(shmem_team_my_pe(SHMEM_TEAM_SHARED) == 0 ? 1 : 0));
    long shift = job.me == 0 ? 1 : 0;
    while (job.me == 0 && job.nodes > 1 &&
           shmem_team_translate_pe(SHMEM_TEAM_WORLD, static_cast<int>(shift), SHMEM_TEAM_SHARED) >= 0) {
        ++shift;
    }
    job.shift = static_cast<int>(sum_of_all(shift));
    job.block = static_cast<long*>(shmem_calloc(Job::block_words, sizeof(long)));
    return job;
}

Report describe(const Job& job) {
    Report report{job.n_pes,
                  job.nodes,
                  job.target(),
                  {},
                  shmemx_network(),
                  shmemx_data_route(job.block, job.target()),
                  shmemx_atomic_route(job.block, job.target())};
    shmemx_network_info(job.target(), &report.network);
    const shmemx_network_info_t& network = report.network;
    if (const long by_tcp =
            sum_of_all(*network.rdma_devices != '\0' && network.link_does_rdma == 0 &&
                               std::string_view(network.link).find("tcp") != std::string_view::npos
                           ? 1
                           : 0)) {
        report.warnings.push_back(fmt::format(
            "{} of {} PEs have an RDMA device but use TCP. Check that its port is up (ibv_devinfo), that UCX "
            "has a transport for it (ucx_info -d), and UCX_NET_DEVICES and UCX_TLS.",
            by_tcp, job.n_pes));
    }
    if (job.nodes == 1) {
        report.warnings.emplace_back(
            "the job is on one node, so no network was checked. Start it on two or more.");
    }
    return report;
}

// Only PE 0 fails, so that the launcher does not end it before it has printed.
int verify(const Options& options) {
    const Job job = join();
    if (job.block == nullptr) {
        return job.me == 0 ? 1 : 0; // the library has said that the heap is too small
    }
    Report report = describe(job);
    report.checks = run_checks(job);
    if (job.me != 0) {
        return 0;
    }
    if (options.measures && job.n_pes > 1) {
        report.measurements = run_measurements(job);
    }
    std::fputs((options.json ? report.as_json() : report.as_text()).c_str(), stdout);
    std::fflush(stdout);
    return report.has_passed() ? 0 : 1;
}

} // namespace
} // namespace isoshmem::oshverify

int main(int argc, char** argv) {
    using namespace isoshmem::oshverify;
    try {
        const Options options = parse(argc, argv);
        if (options.early_status) {
            return *options.early_status;
        }
        shmem_init();
        const int status = verify(options);
        shmem_finalize();
        return status;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "oshverify: %s\n", error.what());
        return 1;
    }
}
