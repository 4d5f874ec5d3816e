// The soak: runs jobs that each meet with one random fault, and counts how they end.
#include "soak/enclosure.hpp"
#include "soak/run.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <functional>
#include <map>

using namespace isoshmem::test::soak;

namespace {

struct Options {
    std::uint64_t seed = 1;
    std::uint64_t runs = 500;
    std::size_t jobs = 4;
    std::string cgroup;
    bool verbose = false;
};

/// The exit status of the process that carries out a run. In a crashed run a shortage ended a process by a
/// signal and not by a message of its own, and all else went as it should.
enum Result { wrong, ended, crashed, survived, missed, result_count };

using Counts = std::array<int, result_count>;
using Tally = std::map<std::pair<Fault, std::size_t>, Counts>;

pid_t start(const std::function<int()>& body) {
    std::fflush(stdout);
    const pid_t pid = fork();
    if (pid < 0) {
        throw std::system_error(errno, std::generic_category(), "fork");
    }
    if (pid == 0) {
        int status = 0;
        try {
            status = body();
        } catch (const std::exception& error) {
            fmt::print("soak: {}\n", error.what());
        }
        std::fflush(stdout);
        _exit(status);
    }
    return pid;
}

std::pair<pid_t, int> await_child() {
    int status = 0;
    const pid_t pid = wait(&status);
    return {pid, WIFEXITED(status) ? WEXITSTATUS(status) : 0};
}

Result carry_out(const Trial& trial, const Options& options) {
    const Evidence evidence = run_trial(trial, options.cgroup);
    if (const std::optional<std::string> complaint = judge(trial, evidence)) {
        const isoshmem::test::Outcome& outcome = evidence.outcome;
        fmt::print("WRONG: {}\n{}: status {}\nstdout:\n{:.4000}\nstderr:\n{:.4000}\n", *complaint,
                   trial.describe(), outcome.status, outcome.out, outcome.err);
        return wrong;
    }
    if (options.verbose) {
        fmt::print("{}: status {}\n{}", trial.describe(), evidence.outcome.status, evidence.outcome.err);
    }
    const int status = evidence.outcome.status;
    if (!evidence.struck || status == 0) {
        return evidence.struck ? survived : missed;
    }
    return trial.is_shortage() && !trial.by_cgroup && status > 128 ? crashed : ended;
}

Tally run_all(const Options& options) {
    Tally tally;
    std::map<pid_t, Trial> running;
    for (std::uint64_t started = 0; started < options.runs || !running.empty();) {
        if (started < options.runs && running.size() < options.jobs) {
            const Trial trial = Trial::from(options.seed + started++, !options.cgroup.empty());
            running.emplace(start([&] { return carry_out(trial, options); }), trial);
        } else {
            const auto [pid, result] = await_child();
            const Trial trial = running.extract(pid).mapped();
            ++tally[{trial.fault, trial.route}].at(static_cast<std::size_t>(result));
        }
    }
    return tally;
}

Counts print(const Tally& tally) {
    constexpr auto row = "{:<15}{:<8}{:>11}{:>9}{:>10}{:>10}{:>7}\n";
    fmt::print(row, "fault", "route", "ended well", "crashed", "survived", "too late", "wrong");
    Counts all{};
    for (const auto& [kind, counts] : tally) {
        fmt::print(row, fault_names.at(static_cast<std::size_t>(kind.first)), route_names.at(kind.second),
                   counts[ended], counts[crashed], counts[survived], counts[missed], counts[wrong]);
        std::ranges::transform(all, counts, all.begin(), std::plus());
    }
    fmt::print(row, "all", "", all[ended], all[crashed], all[survived], all[missed], all[wrong]);
    return all;
}

int soak(int argc, char** argv) {
    Options options;
    CLI::App app("Runs jobs that each meet with one random fault, and judges how they end.");
    app.add_option("--seed", options.seed, "The first run's seed; the others count up from it");
    app.add_option("--runs", options.runs, "How many runs")->check(CLI::PositiveNumber);
    app.add_option("--jobs", options.jobs, "How many at a time")->check(CLI::PositiveNumber);
    app.add_option("--cgroup", options.cgroup, "A memory cgroup below which runs may make their own")
        ->check(CLI::ExistingDirectory);
    app.add_flag("--verbose", options.verbose, "Show every run's fault, status and messages");
    CLI11_PARSE(app, argc, argv);

    start([] { return isolate_shared_memory() ? 1 : 0; });
    if (await_child().second == 0) {
        fmt::print("Without namespaces, leftovers in /dev/shm and System V memory go unchecked.\n");
    }
    const Counts all = print(run_all(options));
    if (static_cast<std::uint64_t>(all[missed]) == options.runs) {
        fmt::print("No fault struck, so nothing was tested.\n");
        return EXIT_FAILURE;
    }
    return all[wrong] == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

} // namespace

int main(int argc, char** argv) {
    try {
        return soak(argc, argv);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "soak: %s\n", error.what());
        return EXIT_FAILURE;
    }
}
