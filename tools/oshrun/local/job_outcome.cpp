#include "oshrun/local/job_outcome.hpp"

#include "oshrun/error.hpp"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <map>

namespace isoshmem::oshrun {
namespace {

using namespace std::chrono_literals;
using Cause = Ending::Cause;

// glibc has these names only from 2.32 on.
std::string describe_signal(int signal) {
    static const std::map<int, const char*> names{
        {SIGHUP, "HUP"},   {SIGINT, "INT"},   {SIGQUIT, "QUIT"}, {SIGILL, "ILL"},   {SIGTRAP, "TRAP"},
        {SIGABRT, "ABRT"}, {SIGBUS, "BUS"},   {SIGFPE, "FPE"},   {SIGKILL, "KILL"}, {SIGUSR1, "USR1"},
        {SIGSEGV, "SEGV"}, {SIGUSR2, "USR2"}, {SIGPIPE, "PIPE"}, {SIGALRM, "ALRM"}, {SIGTERM, "TERM"},
        {SIGXCPU, "XCPU"}, {SIGXFSZ, "XFSZ"}, {SIGSYS, "SYS"}};
    const auto name = names.find(signal);
    return name == names.end()
               ? fmt::format("signal {}", signal)
               : fmt::format("signal {} (SIG{}, {})", signal, name->second, strsignal(signal));
}

const char* advice_for(int signal) {
    switch (signal) {
    case SIGKILL:
        return " If nobody sent it, the machine or the job's cgroup ran out of memory: see dmesg.";
    case SIGBUS:
        return " An access far past the last block of the heap does that; oshrun --check names it, if it is "
               "a put or a get.";
    default:
        return "";
    }
}

// Whether `first` only reached us first, and `later` is what caused it.
bool explains(const Ending& later, const Ending& first) {
    switch (later.cause) {
    case Cause::interruption: // Ctrl-C goes to the PEs as well.
        return first.cause != Cause::interruption && first.cause != Cause::launcher;
    case Cause::global_exit: // Peers hear of it before we do.
        return first.cause == Cause::desertion ||
               (first.cause == Cause::exit && first.status == later.status);
    case Cause::crash: // A peer notices the broken connection before we can reap the victim.
        return first.cause == Cause::abort;
    case Cause::exit: // The same, when a wrapper script passes on the crash.
        return first.cause == Cause::abort && later.status > status_signal_base &&
               later.status < status_signal_base + NSIG;
    default:
        return false;
    }
}

} // namespace

JobOutcome::JobOutcome(int pes)
    : stages_(static_cast<std::size_t>(pes), Stage::started), programs_(stages_.size()), running_(pes) {}

void JobOutcome::connected(int pe) {
    stage(pe) = Stage::connected;
    most_programs_ = std::max(most_programs_, ++programs_of(pe));
    check_absence();
}

void JobOutcome::finalized(int pe) {
    if (stage(pe) == Stage::connected) {
        stage(pe) = Stage::finalized;
    }
}

void JobOutcome::aborted(int pe, int status, const std::string& message) {
    stage(pe) = Stage::aborted;
    const std::string line = message.substr(0, message.find_last_not_of('\n') + 1);
    // Only eight bits reach our parent, and a failure must not turn into 0 on the way.
    const int low_bits = status & 0xFF;
    consider({.cause = line.empty() ? Cause::global_exit : Cause::abort,
              .status = low_bits == 0 && status != 0 ? status_failed : low_bits,
              .message = line});
}

void JobOutcome::exited(int pe, int status) {
    --running_;
    if (stage(pe) == Stage::aborted) {
        return;
    }
    if (status != 0) {
        consider({.cause = Cause::exit,
                  .status = status,
                  .message = fmt::format("oshrun: PE {} exited with status {}.", pe, status)});
    } else if (stage(pe) != Stage::connected) {
        if (const int first = first_absent_.value_or(pe);
            first == pe || programs_of(pe) < programs_of(first)) {
            first_absent_ = pe;
        }
        check_absence();
    } else {
        consider({.cause = Cause::desertion,
                  .status = status_failed,
                  .message = fmt::format(
                      "oshrun: PE {} exited with status 0 without finalizing, while other PEs were "
                      "running. Call shmem_finalize on every PE and leave by exit or return, not "
                      "_exit; or call shmem_global_exit.",
                      pe)});
    }
    if (running_ == 0 && only_desertions_ && !settled_) {
        ending_.reset(); // Everyone has left by themselves, so nobody was kept waiting.
    }
}

void JobOutcome::killed(int pe, int signal) {
    --running_;
    if (stage(pe) != Stage::aborted) {
        consider({.cause = Cause::crash,
                  .status = status_signal_base + signal,
                  .message = fmt::format("oshrun: PE {} was killed by {}.{}", pe, describe_signal(signal),
                                         advice_for(signal))});
    }
}

void JobOutcome::interrupted(int signal) {
    consider({.cause = Cause::interruption,
              .status = status_signal_base + signal,
              .message = fmt::format("oshrun: ended the job on {}.", describe_signal(signal))});
}

void JobOutcome::launcher_failed(int status, const std::string& reason) {
    consider(
        {.cause = Cause::launcher, .status = status, .message = reason.empty() ? "" : "oshrun: " + reason});
}

bool JobOutcome::all_have_connected() const {
    return std::ranges::count(stages_, Stage::started) == 0;
}

void JobOutcome::note_stopped(const std::vector<int>& pes) {
    if (ending_ && ending_->cause == Cause::abort && !pes.empty()) {
        ending_->message += fmt::format(" PE {} is stopped by a signal{}.", pes.front(),
                                        pes.size() > 1 ? fmt::format(", like {} more", pes.size() - 1) : "");
    }
}

void JobOutcome::note_grace_period_over(std::chrono::duration<double> period) {
    if (ending_) {
        ending_->message += fmt::format(
            "\noshrun: killed what was still running {:g} s later. If it needs longer, raise --grace-period.",
            period.count());
    }
}

std::optional<std::chrono::milliseconds> JobOutcome::grace() const {
    if (ending_ && !only_desertions_) {
        return 50ms; // For peers to flush their output, and for the true cause to arrive.
    }
    if (ending_ || running_ == 0) {
        return 500ms; // For peers that are leaving too, or for a child of a PE, such as tee, to finish.
    }
    return std::nullopt;
}

void JobOutcome::consider(Ending ending) {
    if (settled_) {
        return;
    }
    only_desertions_ = only_desertions_ && ending.cause == Cause::desertion;
    if (!ending_ || explains(ending, *ending_)) {
        ending_ = std::move(ending);
    }
}

void JobOutcome::check_absence() {
    if (const int pe = first_absent_.value_or(-1); pe >= 0 && programs_of(pe) < most_programs_) {
        consider({.cause = Cause::absence,
                  .status = status_failed,
                  .message = fmt::format(
                      "oshrun: PE {} exited with status 0 without joining the job{}, so the other PEs "
                      "would wait for ever. Call shmem_init on every PE.",
                      pe, programs_of(pe) != 0 ? " of the script's next program" : "")});
    }
}

} // namespace isoshmem::oshrun
