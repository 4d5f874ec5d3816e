// Errors of oshrun itself, and the exit statuses that are its own.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace isoshmem::oshrun {

// The numbers follow the shell and timeout(1).
inline constexpr int status_failed = 1;
inline constexpr int status_usage = 2;
inline constexpr int status_timed_out = 124;
inline constexpr int status_cannot_execute = 126;
inline constexpr int status_not_found = 127;
inline constexpr int status_signal_base = 128;

/// A message that names the cause and the remedy, and the status to exit with.
class Error : public std::runtime_error {
public:
    template <typename... Args>
    Error(int status, fmt::format_string<Args...> format, Args&&... args)
        : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)), status_(status) {}

    int status() const { return status_; }

private:
    int status_;
};

/// Prints an error to standard error and returns the status it stands for.
inline int report(const std::exception& error) {
    std::fprintf(stderr, "oshrun: %s\n", error.what());
    const auto* ours = dynamic_cast<const Error*>(&error);
    return ours != nullptr ? ours->status() : status_failed;
}

} // namespace isoshmem::oshrun
