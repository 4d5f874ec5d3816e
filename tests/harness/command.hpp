// Runs a program as a user would and collects what it prints.
#pragma once

#include <sys/types.h>

#include <array>
#include <chrono>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

namespace isoshmem::test {

struct Command {
    std::vector<std::string> argv;             ///< The first word is looked up in PATH.
    std::vector<std::string> environment = {}; ///< NAME=VALUE sets a variable; a bare NAME removes it.
    std::string input = {};                    ///< The whole of standard input.
    std::chrono::milliseconds time_limit = std::chrono::seconds(60);
};

struct Outcome {
    int status = -1;        ///< The exit status, or 128 plus the signal that ended the program.
    bool timed_out = false; ///< The time limit passed and the program's process group was killed.
    std::string out;
    std::string err;
};

/// Prints all of an outcome, so that CAPTURE(outcome) explains a failed check.
std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

/// A started command, in a process group of its own, which the destructor kills if it still runs.
class RunningCommand {
public:
    explicit RunningCommand(const Command& command);
    RunningCommand(const RunningCommand&) = delete;
    RunningCommand& operator=(const RunningCommand&) = delete;
    ~RunningCommand();

    pid_t pid() const { return pid_; }

    /// Waits until standard output holds `count` lines, ends, or time is up, and returns it so far.
    const std::string& await_lines(std::size_t count);

    /// Waits until the program has exited and every holder of its output has closed it.
    Outcome finish();

private:
    bool collect_output();

    pid_t pid_ = -1;
    std::array<int, 2> pipes_{-1, -1};
    std::chrono::steady_clock::time_point deadline_;
    Outcome outcome_;
};

/// Runs a command to its end. A program that cannot be started gives status 127.
/// Throws, as `finish` does, if a sanitizer has reported an error.
Outcome run(const Command& command);

/// Splits text into lines, without their newlines.
std::vector<std::string> lines_of(std::string_view text);

} // namespace isoshmem::test
