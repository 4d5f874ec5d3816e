#include "oshrun/local/guard.hpp"

#include "oshrun/descriptor.hpp"
#include "oshrun/local/process_tree.hpp"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <random>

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

// The guard only names it. Were it made before both processes exist, killing the one would leave it behind.
std::string name_directory() {
    const char* chosen = std::getenv("TMPDIR");
    const std::string parent = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
    std::random_device entropy;
    return std::filesystem::absolute(parent) / fmt::format("oshrun.{:08x}{:08x}", entropy(), entropy());
}

void make_directory(const std::filesystem::path& path) {
    if (mkdir(path.c_str(), S_IRWXU) != 0) {
        throw Error(status_failed,
                    "cannot make a directory in {}: {}. Set TMPDIR to a directory you can write to.",
                    path.parent_path().string(), std::strerror(errno));
    }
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
            make_directory(charge.directory);
            supervise(charge);
        }
    } catch (const std::exception& error) {
        status = report(error);
    }
    leave(charge, status);
}

bool has_crashed(int wait_status) {
    const int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGABRT;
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
    charge.outcome.note_leaving();
    std::_Exit(status);
}

int run_guarded(const std::function<void(const Charge&)>& supervise) {
    open_standard_streams();
    adopt_orphans();
    const Charge charge{.guard = getpid(),
                        .signals = block_signals(),
                        .directory = name_directory(),
                        .outcome = SharedOutcome::create()};
    const pid_t supervisor = checked(fork(), "fork");
    if (supervisor == 0) {
        become_supervisor(charge, supervise);
    }

    bool interrupted = false;
    int wait_status = 0;
    while (waitpid(supervisor, &wait_status, WNOHANG) == 0) {
        siginfo_t info{};
        if (const int signal = sigwaitinfo(&charge.signals, &info); signal > 0 && signal != SIGCHLD) {
            interrupted = interrupted || signal == SIGINT;
            const bool is_key = info.si_code == SI_KERNEL && (signal == SIGINT || signal == SIGQUIT);
            sigqueue(supervisor, signal, {.sival_int = is_key ? from_terminal : 0});
        }
    }
    // A supervisor that is out of files or memory cannot clean up, and a library may exit on its behalf.
    clean_up(charge);
    if (has_crashed(wait_status) && charge.outcome.status() != 0) {
        if (const std::string_view message = charge.outcome.message(); !message.empty()) {
            fmt::print(stderr, "{}\n", message);
        }
        return charge.outcome.status();
    }
    if (WIFSIGNALED(wait_status)) {
        throw Error(status_signal_base + WTERMSIG(wait_status),
                    "ended the job because its supervisor process was killed by signal {} ({}).",
                    WTERMSIG(wait_status), strsignal(WTERMSIG(wait_status)));
    }
    if (!charge.outcome.has_left()) {
        throw Error(status_failed,
                    "ended the job because a library made its supervisor process exit with status {}. Check "
                    "the limits that ulimit -a shows.",
                    WEXITSTATUS(wait_status));
    }
    if (interrupted && WEXITSTATUS(wait_status) == status_signal_base + SIGINT) {
        die_of(SIGINT); // Only then does a shell leave the loop or script that ran us.
    }
    return WEXITSTATUS(wait_status);
}

} // namespace isoshmem::oshrun
