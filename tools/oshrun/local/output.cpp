#include "oshrun/local/output.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>

#include <algorithm>
#include <cstdlib>
#include <system_error>

namespace isoshmem::oshrun {
namespace {

constexpr int prompt_delay_ms = 100;

// No more than this can wait in a pipe, which bounds the last reads if a writer has outlived the job.
constexpr std::size_t largest_pipe = std::size_t{1} << 20;

bool same_file(int first, int second) {
    struct stat a{};
    struct stat b{};
    return fstat(first, &a) == 0 && fstat(second, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

// A pseudo-terminal the size of ours that passes bytes unchanged, or a pipe if there is none to be had.
Pipe open_terminal() {
    constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    Descriptor reader(posix_openpt(flags | O_NONBLOCK));
    Descriptor writer(reader && unlockpt(reader.number()) == 0 ? ioctl(reader.number(), TIOCGPTPEER, flags)
                                                               : -1);
    termios modes{};
    if (!writer || tcgetattr(writer.number(), &modes) != 0) {
        return open_pipe();
    }
    cfmakeraw(&modes);
    tcsetattr(writer.number(), TCSANOW, &modes);
    if (winsize size{}; ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0) {
        ioctl(writer.number(), TIOCSWINSZ, &size);
    }
    return {.reader = std::move(reader), .writer = std::move(writer)};
}

} // namespace

OutputForwarder::OutputForwarder(bool tag_output)
    : tag_output_(tag_output), targets_are_one_file_(same_file(STDOUT_FILENO, STDERR_FILENO)) {}

OutputForwarder::~OutputForwarder() {
    if (thread_.joinable()) {
        finishing_ = true;
        wake_.ring();
        thread_.join();
    }
}

Descriptor OutputForwarder::connect(int pe, int target) {
    // Given a terminal, stdio flushes each line, just as it would without oshrun in between.
    const bool to_terminal = isatty(target) != 0;
    Pipe pipe = to_terminal && target == STDOUT_FILENO ? open_terminal() : open_pipe();
    streams_.push_back({.source = std::move(pipe.reader),
                        .target = target,
                        .tag = tag_output_ ? fmt::format("[{}] ", pe) : std::string(),
                        .shows_prompts = to_terminal && pe == 0,
                        .buffer = {}});
    return std::move(pipe.writer);
}

void OutputForwarder::start() {
    try {
        thread_ = std::thread([this] { forward(); });
    } catch (const std::system_error& error) {
        throw Error(status_failed, "cannot start a thread: {}. Raise the limits that ulimit -a shows.",
                    error.what());
    }
}

void OutputForwarder::say(const std::string& lines) {
    const std::scoped_lock lock(mutex_);
    own_lines_ += lines + '\n';
    wake_.ring();
}

void OutputForwarder::finish(const std::string& last_line) {
    const std::scoped_lock lock(mutex_);
    own_lines_ += last_line.empty() ? "" : last_line + '\n';
    finishing_ = true;
    wake_.ring();
}

void OutputForwarder::forward() {
    forward_until_finish();
    for (std::size_t stream = 0; stream < streams_.size(); ++stream) {
        for (std::size_t total = 0, count = 1; count > 0 && total < largest_pipe; total += count) {
            count = read_from(stream);
        }
        emit(stream, streams_[stream].buffer.flush());
    }
    write_own_lines(true);
    finished_ = true;
    news_.ring();
}

// The last line must come after all that the PEs have written, and finish adds it under the lock.
void OutputForwarder::write_own_lines(bool drained) {
    std::string lines;
    if (const std::scoped_lock lock(mutex_); drained || !finishing_) {
        lines.swap(own_lines_);
    }
    if (!lines.empty()) {
        write_all(STDERR_FILENO, merger_for(STDERR_FILENO).merge(streams_.size(), "", lines));
    }
}

void OutputForwarder::forward_until_finish() {
    const auto holds_prompt = [](const Stream& stream) {
        return stream.shows_prompts && !stream.buffer.empty();
    };
    std::vector<pollfd> watched;
    while (!finishing_) {
        watched.clear();
        for (const Stream& stream : streams_) {
            watched.push_back({.fd = stream.source.number(), .events = POLLIN, .revents = 0});
        }
        watched.push_back({.fd = wake_.descriptor(), .events = POLLIN, .revents = 0});
        const int timeout_ms = std::ranges::any_of(streams_, holds_prompt) ? prompt_delay_ms : -1;
        const bool fell_silent = poll(watched.data(), watched.size(), timeout_ms) == 0;
        if (wake_.answer()) {
            write_own_lines(false);
        }

        for (std::size_t stream = 0; stream < streams_.size(); ++stream) {
            if (watched[stream].revents != 0) {
                read_from(stream);
            } else if (fell_silent && holds_prompt(streams_[stream])) {
                emit(stream, streams_[stream].buffer.flush());
            }
        }
    }
}

// Forwards one read's worth, and returns its size.
std::size_t OutputForwarder::read_from(std::size_t stream) {
    Descriptor& source = streams_[stream].source;
    if (!source) {
        return 0;
    }
    char block[65536];
    const ssize_t count = read(source.number(), block, sizeof block);
    if (count > 0) {
        emit(stream, streams_[stream].buffer.add({block, static_cast<std::size_t>(count)}));
        return static_cast<std::size_t>(count);
    }
    if (count == 0 || errno != EAGAIN) { // A pseudo-terminal ends with EIO.
        source = Descriptor();
        emit(stream, streams_[stream].buffer.flush());
    }
    return 0;
}

void OutputForwarder::emit(std::size_t stream, std::string_view text) {
    const int target = streams_[stream].target;
    write_all(target, merger_for(target).merge(stream, streams_[stream].tag, text));
}

void OutputForwarder::write_all(int target, std::string_view text) {
    while (!text.empty()) {
        const ssize_t count = write(target, text.data(), text.size());
        if (count >= 0) {
            text.remove_prefix(static_cast<std::size_t>(count));
        } else if (errno == EAGAIN) { // Whoever shares the file has made it non-blocking.
            pollfd writable{.fd = target, .events = POLLOUT, .revents = 0};
            poll(&writable, 1, -1);
        } else {
            if (int none = 0; write_error_.compare_exchange_strong(none, errno)) {
                news_.ring();
            }
            return;
        }
    }
}

LineMerger& OutputForwarder::merger_for(int target) {
    return mergers_[target == STDERR_FILENO && !targets_are_one_file_ ? 1 : 0];
}

} // namespace isoshmem::oshrun
