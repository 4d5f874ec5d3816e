#include "soak/judge.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <csignal>
#include <regex>

namespace isoshmem::test::soak {
namespace {

using namespace std::chrono_literals;
using Complaint = std::optional<std::string>;

constexpr int status_timed_out = 124;
constexpr int status_signal_base = 128;

Complaint unless(bool holds, const std::string& complaint) {
    return holds ? Complaint() : complaint;
}

bool says(const Outcome& outcome, const std::string& pattern) {
    return std::regex_search(outcome.err, std::regex(pattern));
}

bool is_complete(const Trial& trial, const Outcome& outcome) {
    return count_announcements(outcome.out, Stage::exit) == trial.layout.pes;
}

Complaint judge_unharmed(const Outcome& outcome) {
    return unless(outcome.status == 0 && outcome.err.empty(), "the job should have succeeded in silence");
}

Complaint judge_killed_pe(const Trial& trial, const Outcome& outcome) {
    if (outcome.status != status_signal_base + trial.signal) {
        return "the status is not that of the signal";
    }
    return unless(
        says(outcome, fmt::format("oshrun: PE {} was killed by signal {} ", trial.pe, trial.signal)),
        "the killed PE is not named");
}

// Between init and finalize, the PEs of several nodes watch each other. Elsewhere only --timeout helps.
Complaint judge_stopped_pe(const Trial& trial, const Evidence& evidence) {
    const Outcome& outcome = evidence.outcome;
    const auto time_left = trial.timeout.value_or(0s) - evidence.struck_at;
    if (outcome.status == status_timed_out && (!evidence.struck || time_left <= 0s)) {
        return std::nullopt; // The machine is so busy that time was up first.
    }
    if (!evidence.struck) {
        return judge_unharmed(outcome);
    }
    const bool watched = trial.peer_timeout && evidence.joined_by_then == trial.layout.pes &&
                         count_announcements(outcome.out, Stage::exit) == 0 &&
                         time_left > 3 * *trial.peer_timeout;
    if (outcome.status == status_timed_out && watched) {
        return "SHMEM_PEER_TIMEOUT did not end the job";
    }
    if (outcome.status != status_timed_out && !(trial.peer_timeout && says(outcome, "SHMEM_PEER_TIMEOUT"))) {
        return "no time limit ended the job";
    }
    const std::string accused = "( has not answered|:? is stopped)";
    return unless(outcome.status != 0 && says(outcome, fmt::format("PE {}{}", trial.pe, accused)) &&
                      !says(outcome, fmt::format("PE (?!{}\\b)\\d+{}", trial.pe, accused)),
                  "the stopped PE is not the one named");
}

Complaint judge_killed_launcher(const Trial& trial, const Outcome& outcome) {
    if (outcome.status == 0 && trial.signal != SIGKILL) {
        return judge_unharmed(outcome); // It finished before it looked at the signal.
    }
    if (outcome.status != status_signal_base + trial.signal) {
        return "the status is not that of the signal";
    }
    return unless(!says(outcome, "PE \\d"), "a PE is blamed for the launcher's end");
}

// A job may get by with what it has. If it does not, it must say so.
Complaint judge_shortage(const Trial& trial, const Outcome& outcome) {
    if (outcome.status == 0) {
        return std::nullopt;
    }
    if (trial.target == Target::pe) {
        return unless(says(outcome, fmt::format("(isoshmem: PE {0}:|oshrun: PE {0} )", trial.pe)),
                      "the PE that ran short is not named");
    }
    return unless(says(outcome, "(oshrun|isoshmem): "), "the job failed without a message");
}

} // namespace

int count_announcements(std::string_view output, Stage stage) {
    return static_cast<int>(std::ranges::count_if(
        lines_of(output), [&](const std::string& line) { return line.ends_with(announcement_of(stage)); }));
}

Complaint judge(const Trial& trial, const Evidence& evidence) {
    const Outcome& outcome = evidence.outcome;
    if (outcome.timed_out) {
        return "the job hung";
    }
    if (!evidence.leftovers.empty()) {
        return fmt::format("the job left {}", fmt::join(evidence.leftovers, ", "));
    }
    if (says(outcome, wrong_result)) {
        return "a PE saw wrong data";
    }
    if (outcome.status == 0 && !is_complete(trial, outcome)) {
        return "the status is 0, but not every PE finished";
    }
    if (trial.fault == Fault::stop_pe) {
        return judge_stopped_pe(trial, evidence);
    }
    if (!evidence.struck || trial.fault == Fault::pause) {
        return judge_unharmed(outcome);
    }
    if (trial.is_shortage()) {
        return judge_shortage(trial, outcome);
    }
    return trial.fault == Fault::kill_pe ? judge_killed_pe(trial, outcome)
                                         : judge_killed_launcher(trial, outcome);
}

} // namespace isoshmem::test::soak
