#include "harness/command.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ostream>
#include <stdexcept>
#include <system_error>
#include <thread>

namespace isoshmem::test {
namespace {

using Clock = std::chrono::steady_clock;

void require(bool succeeded, const char* call) {
    if (!succeeded) {
        throw std::system_error(errno, std::generic_category(), call);
    }
}

// A file rather than a pipe, so that input of any size needs no writer running beside the program.
int file_holding(const std::string& text) {
    const int file = memfd_create("input", MFD_CLOEXEC);
    require(file >= 0, "memfd_create");
    require(pwrite(file, text.data(), text.size(), 0) == static_cast<ssize_t>(text.size()), "pwrite");
    return file;
}

// Its status would pass for the failure that many tests expect.
void refuse_sanitizer_report(const std::string& errors) {
    for (const char* const mark : {"ERROR: AddressSanitizer", "ERROR: LeakSanitizer",
                                   ": runtime error: ", "WARNING: ThreadSanitizer"}) {
        if (errors.find(mark) != std::string::npos) {
            throw std::runtime_error("a sanitizer reports:\n" + errors);
        }
    }
}

[[noreturn]] void execute(Command command) {
    for (std::string& entry : command.environment) {
        if (entry.find('=') == std::string::npos) {
            unsetenv(entry.c_str());
        } else {
            putenv(entry.data());
        }
    }
    // A test started in the background or under nohup inherits these as ignored.
    for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGPIPE}) {
        std::signal(number, SIG_DFL);
    }
    std::vector<char*> argv;
    argv.reserve(command.argv.size() + 1);
    for (std::string& word : command.argv) {
        argv.push_back(word.data());
    }
    argv.push_back(nullptr);
    execvp(command.argv.front().c_str(), argv.data());
    std::perror(command.argv.front().c_str());
    _exit(127);
}

} // namespace

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
    return stream << "status " << outcome.status << (outcome.timed_out ? " (timed out)" : "") << "\nstdout:\n"
                  << outcome.out << "\nstderr:\n"
                  << outcome.err;
}

RunningCommand::RunningCommand(const Command& command) : deadline_(Clock::now() + command.time_limit) {
    const int input = file_holding(command.input);
    int out[2];
    int err[2];
    require(pipe2(out, O_CLOEXEC) == 0 && pipe2(err, O_CLOEXEC) == 0, "pipe2");
    pid_ = fork();
    require(pid_ >= 0, "fork");
    if (pid_ == 0) {
        setpgid(0, 0);
        dup2(input, STDIN_FILENO);
        dup2(out[1], STDOUT_FILENO);
        dup2(err[1], STDERR_FILENO);
        execute(command);
    }
    setpgid(pid_, pid_);
    close(input);
    close(out[1]);
    close(err[1]);
    pipes_ = {out[0], err[0]};
}

RunningCommand::~RunningCommand() {
    if (pid_ > 0) {
        kill(-pid_, SIGKILL);
        waitpid(pid_, nullptr, 0);
    }
    for (const int pipe : pipes_) {
        if (pipe >= 0) {
            close(pipe);
        }
    }
}

// Reads what comes next. Returns false once both streams have ended or time is up.
bool RunningCommand::collect_output() {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - Clock::now()).count();
    if (left <= 0) {
        outcome_.timed_out = true;
    }
    if (outcome_.timed_out || (pipes_[0] < 0 && pipes_[1] < 0)) {
        return false;
    }
    std::array<pollfd, 2> watched{{{pipes_[0], POLLIN, 0}, {pipes_[1], POLLIN, 0}}};
    poll(watched.data(), watched.size(), static_cast<int>(left));
    for (std::size_t i = 0; i < watched.size(); ++i) {
        if (watched[i].revents == 0) {
            continue;
        }
        char buffer[65536];
        const ssize_t count = read(pipes_[i], buffer, sizeof buffer);
        if (count > 0) {
            (i == 0 ? outcome_.out : outcome_.err).append(buffer, static_cast<std::size_t>(count));
        } else {
            close(pipes_[i]);
            pipes_[i] = -1;
        }
    }
    return true;
}

const std::string& RunningCommand::await_lines(std::size_t count) {
    while (static_cast<std::size_t>(std::ranges::count(outcome_.out, '\n')) < count && collect_output()) {
    }
    return outcome_.out;
}

Outcome RunningCommand::finish() {
    while (collect_output()) {
    }
    int status = 0;
    for (;;) {
        outcome_.timed_out = outcome_.timed_out || Clock::now() >= deadline_;
        if (outcome_.timed_out) {
            kill(-pid_, SIGKILL);
        }
        const pid_t ended = waitpid(pid_, &status, WNOHANG);
        require(ended >= 0, "waitpid");
        if (ended == pid_) {
            break;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    pid_ = -1;
    outcome_.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    refuse_sanitizer_report(outcome_.err);
    return outcome_;
}

Outcome run(const Command& command) {
    return RunningCommand(command).finish();
}

std::vector<std::string> lines_of(std::string_view text) {
    std::vector<std::string> lines;
    while (!text.empty()) {
        const std::size_t length = std::min(text.find('\n'), text.size());
        lines.emplace_back(text.substr(0, length));
        text.remove_prefix(std::min(length + 1, text.size()));
    }
    return lines;
}

} // namespace isoshmem::test
