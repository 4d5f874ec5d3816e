#include "oshrun/local/processes.hpp"

#include "oshrun/local/process_tree.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <ranges>
#include <thread>
#include <tuple>

namespace isoshmem::oshrun {
namespace {

// Several cpu_set_t in a row, since one holds only 1,024 CPUs.
std::vector<cpu_set_t> mask_of(const Cpus& cpus) {
    std::vector<cpu_set_t> mask(cpus.empty() ? 0 : std::ranges::max(cpus) / CPU_SETSIZE + 1);
    for (const unsigned cpu : cpus) {
        CPU_SET(cpu % CPU_SETSIZE, &mask[cpu / CPU_SETSIZE]);
    }
    return mask;
}

} // namespace

void raise_descriptor_limit(int pes) {
    // We hold two pipes and a socket for each PE. A PE may hold a few sockets and files for each peer.
    const rlim_t needed = 3 * static_cast<rlim_t>(pes) + 32;
    const rlim_t ample = 8 * static_cast<rlim_t>(pes) + 256;
    rlimit limit{};
    checked(getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
    if (limit.rlim_max < needed) {
        throw Error(
            status_failed,
            "{} PEs need {} open files, and the hard limit is {}. Raise it (ulimit -Hn), or start fewer PEs.",
            pes, needed, limit.rlim_max);
    }
    limit.rlim_cur = std::clamp(ample, limit.rlim_cur, limit.rlim_max);
    checked(setrlimit(RLIMIT_NOFILE, &limit), "setrlimit");
}

Processes::Processes()
    : no_input_(checked(open("/dev/null", O_RDONLY | O_CLOEXEC), "opening /dev/null")),
      exec_errors_(open_pipe()) {
    adopt_orphans();
}

void Processes::start(int pe, const Executable& executable, const Cpus& cpus, Descriptor out,
                      Descriptor err) {
    const std::vector<cpu_set_t> mask = mask_of(cpus);
    const pid_t parent = getpid();
    const pid_t child = checked(fork(), "fork");
    if (child > 0) {
        pe_of_[child] = pe;
        any_left_ = true;
        return;
    }

    // The last line of defence, should both of oshrun's processes be killed at once.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) {
        _exit(status_failed);
    }
    if (pe != 0) {
        dup2(no_input_.number(), STDIN_FILENO);
    }
    dup2(out.number(), STDOUT_FILENO);
    dup2(err.number(), STDERR_FILENO);
    if (!mask.empty()) {
        // Where a sandbox forbids this, the PE runs unbound, which costs only speed.
        sched_setaffinity(0, mask.size() * sizeof(cpu_set_t), mask.data());
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);

    const int error = executable.execute();
    std::ignore = write(exec_errors_.writer.number(), &error, sizeof error);
    _exit(status_cannot_execute);
}

std::vector<Exit> Processes::reap() {
    std::vector<Exit> exits;
    int wait_status = 0;
    pid_t pid = 0;
    while ((pid = reap_child(wait_status)) > 0) {
        if (const auto entry = pe_of_.extract(pid)) {
            exits.push_back({.pe = entry.mapped(), .wait_status = wait_status});
        }
    }
    any_left_ = pid == 0;
    return exits;
}

std::vector<Exit> Processes::reap_exiting() {
    using namespace std::chrono_literals;
    // Bounded, because a main thread that has called pthread_exit looks the same.
    const auto deadline = std::chrono::steady_clock::now() + 200ms;
    for (const auto& [pid, pe] : pe_of_) {
        siginfo_t ended{};
        while (is_exiting(pid) &&
               waitid(P_PID, static_cast<id_t>(pid), &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
               ended.si_pid == 0 && std::chrono::steady_clock::now() < deadline) {
            std::this_thread::sleep_for(1ms);
        }
    }
    return reap();
}

int Processes::exec_error() const {
    int error = 0;
    return read(exec_errors_.reader.number(), &error, sizeof error) > 0 ? error : 0;
}

std::vector<int> Processes::stopped_pes() const {
    std::vector<int> pes;
    for (const auto& [pid, pe] : pe_of_) {
        siginfo_t stop{};
        if (waitid(P_PID, static_cast<id_t>(pid), &stop, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
            stop.si_pid != 0) {
            pes.push_back(pe);
        }
    }
    std::ranges::sort(pes);
    return pes;
}

void Processes::signal_pes(int signal) const {
    for (const auto& [pid, pe] : pe_of_) {
        kill(pid, signal);
    }
}

std::vector<pid_t> Processes::ask_to_end(int signal, bool came_from_terminal) const {
    // PEs go first, so that a wrapper script does not live to comment on the death of its child.
    std::vector<pid_t> everyone = descendants();
    std::erase_if(everyone, [this](pid_t pid) { return pe_of_.contains(pid); });
    std::ranges::copy(std::views::keys(pe_of_), std::inserter(everyone, everyone.begin()));
    std::vector<pid_t> heeding;
    for (const pid_t pid : everyone) {
        const bool handles_it = disposition_of(pid, signal) == Disposition::handled;
        if (handles_it || disposition_of(pid, SIGTERM) != Disposition::ignored) {
            heeding.push_back(pid);
        }
        if (!came_from_terminal || !handles_it || getpgid(pid) != getpgid(getppid())) {
            kill(pid, handles_it ? signal : SIGTERM);
        }
        kill(pid, SIGCONT); // A stopped process acts on nothing else.
    }
    return heeding;
}

} // namespace isoshmem::oshrun
