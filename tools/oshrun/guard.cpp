#include "oshrun/guard.hpp"

#include "oshrun/descriptor.hpp"
#include "oshrun/process_tree.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>

namespace isoshmem::oshrun {
namespace {

// If one of these were closed, the next file opened would take its place.
void open_standard_streams() {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (fcntl(stream, F_GETFD) < 0) {
            checked(open("/dev/null", O_RDWR), "opening /dev/null");
        }
    }
}

sigset_t block_signals() {
    std::signal(SIGCHLD, SIG_DFL); // Ignoring it, which is inherited, would discard the children's statuses.
    sigset_t watched;
    sigemptyset(&watched);
    for (const int signal : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
        sigaddset(&watched, signal);
    }
    struct sigaction hangup{};
    sigaction(SIGHUP, nullptr, &hangup);
    if (hangup.sa_handler != SIG_IGN) { // It is under nohup.
        sigaddset(&watched, SIGHUP);
    }

    // With these blocked too, a write to a closed pipe or a full quota fails, and one to the terminal
    // succeeds although the supervisor is not in the foreground.
    sigset_t blocked = watched;
    for (const int signal : {SIGPIPE, SIGXFSZ, SIGTTOU}) {
        sigaddset(&blocked, signal);
    }
    sigprocmask(SIG_BLOCK, &blocked, nullptr);
    return watched;
}

std::string make_directory() {
    const char* chosen = std::getenv("TMPDIR");
    const std::string parent = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
    std::string path = std::filesystem::absolute(parent) / "oshrun.XXXXXX";
    if (mkdtemp(path.data()) == nullptr) {
        throw Error(status_failed,
                    "cannot make a directory in {}: {}. Set TMPDIR to a directory you can write to.", parent,
                    std::strerror(errno));
    }
    return path;
}

void clean_up(const Charge& charge) {
    kill_descendants();
    std::error_code ignored;
    std::filesystem::remove_all(charge.directory, ignored);
}

[[noreturn]] void become_supervisor(const Charge& charge,
                                    const std::function<void(const Charge&)>& supervise) {
    prctl(PR_SET_NAME, "osh-supervisor"); // So that killing oshrun by name leaves one of the two.
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    int status = status_failed;
    try {
        if (getppid() == charge.guard) {
            supervise(charge);
        }
    } catch (const std::exception& error) {
        status = report(error);
    }
    leave(charge, status);
}

void die_of(int signal) {
    std::signal(signal, SIG_DFL);
    sigset_t just_that;
    sigemptyset(&just_that);
    sigaddset(&just_that, signal);
    sigprocmask(SIG_UNBLOCK, &just_that, nullptr);
    std::raise(signal);
}

} // namespace

void leave(const Charge& charge, int status) {
    clean_up(charge);
    std::_Exit(status);
}

int run_guarded(const std::function<void(const Charge&)>& supervise) {
    open_standard_streams();
    adopt_orphans();
    const Charge charge{.guard = getpid(), .signals = block_signals(), .directory = make_directory()};
    const pid_t supervisor = fork();
    if (supervisor == 0) {
        become_supervisor(charge, supervise);
    }
    if (supervisor < 0) {
        rmdir(charge.directory.c_str());
        checked(supervisor, "fork");
    }

    bool interrupted = false;
    int wait_status = 0;
    while (waitpid(supervisor, &wait_status, WNOHANG) == 0) {
        if (const int signal = sigwaitinfo(&charge.signals, nullptr); signal > 0 && signal != SIGCHLD) {
            interrupted = interrupted || signal == SIGINT;
            kill(supervisor, signal);
        }
    }
    if (WIFSIGNALED(wait_status)) {
        clean_up(charge);
        throw Error(status_signal_base + WTERMSIG(wait_status),
                    "ended the job because its supervisor process was killed by signal {} ({}).",
                    WTERMSIG(wait_status), strsignal(WTERMSIG(wait_status)));
    }
    if (interrupted && WEXITSTATUS(wait_status) == status_signal_base + SIGINT) {
        die_of(SIGINT); // Only then does a shell leave the loop or script that ran us.
    }
    return WEXITSTATUS(wait_status);
}

} // namespace isoshmem::oshrun
