#include "soak/run.hpp"

#include "scenarios/job.hpp"
#include "soak/enclosure.hpp"
#include "soak/victim.hpp"

#include <fmt/format.h>

#include <csignal>
#include <thread>

namespace isoshmem::test::soak {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Below the default SHMEM_PEER_TIMEOUT, so that a death which only the heartbeats notice counts as a hang.
constexpr auto time_limit = 45s;

Command command_for(const Trial& trial, const std::string& directory) {
    Words words{WORKLOAD_PROGRAM, std::to_string(trial.seed)};
    Words settings{"TMPDIR=" + directory};
    if (trial.timeout) {
        words.insert(words.begin(), {"--timeout", std::to_string(trial.timeout->count())});
    }
    if (trial.peer_timeout) {
        settings.push_back(fmt::format("SHMEM_PEER_TIMEOUT={}", trial.peer_timeout->count()));
    }
    Command command = job(trial.layout, words, settings);
    command.time_limit = time_limit;
    if (trial.target != Target::job) {
        return command;
    }
    const char* const resource = trial.fault == Fault::descriptors     ? "nofile"
                                 : trial.fault == Fault::address_space ? "as"
                                                                       : "data";
    return behind({"prlimit", fmt::format("--{}={}", resource, trial.allowance)}, command);
}

// Returns the output so far.
std::string await_moment(const Trial& trial, RunningCommand& job) {
    std::string output;
    for (std::size_t lines = 1; count_announcements(output, trial.stage) < trial.announcements; ++lines) {
        output = job.await_lines(lines);
        if (lines_of(output).size() < lines) {
            break;
        }
    }
    std::this_thread::sleep_for(trial.delay);
    return output;
}

bool send_signals(const Trial& trial, pid_t victim) {
    if (!stop(victim)) {
        return false;
    }
    if (trial.fault != Fault::stop_pe) {
        std::this_thread::sleep_for(trial.pause);
        kill(victim, trial.signal);
        kill(victim, SIGCONT);
    }
    return true;
}

} // namespace

Evidence run_trial(const Trial& trial, const std::string& cgroup) {
    Enclosure enclosure;
    Evidence evidence;
    const Clock::time_point launch = Clock::now();
    RunningCommand job(command_for(trial, enclosure.directory()));
    if (trial.target == Target::job) {
        evidence.struck = true;
    } else if (const std::optional<pid_t> victim = find_victim(trial, job.pid())) {
        evidence.joined_by_then = count_announcements(await_moment(trial, job), Stage::work);
        // The number of a process that has ended may be another's by now.
        evidence.struck = find_victim(trial, job.pid()) == victim &&
                          (!trial.is_shortage() ? send_signals(trial, *victim)
                           : trial.by_cgroup    ? enclosure.confine(*victim, cgroup, trial.allowance)
                                                : squeeze(trial, *victim));
        evidence.struck_at = std::chrono::ceil<std::chrono::milliseconds>(Clock::now() - launch);
    }
    evidence.outcome = job.finish();
    evidence.leftovers = enclosure.collect_leftovers();
    return evidence;
}

} // namespace isoshmem::test::soak
