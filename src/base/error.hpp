// Errors, and the lines in which they and other news reach the user.
#pragma once

#include "base/call.hpp"

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <string_view>

namespace isoshmem {

/// What happened, with the values, and what to do about it. The API layer adds the PE and the routine.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::format_string<Args...> format, Args... args) {
    throw Error(fmt::format(format, std::move(args)...));
}

/// Throws "<action>: <errno's text>", with the remedy if errno points to a resource limit.
[[noreturn]] void fail_with_errno(std::string_view action);

/// Ends all PEs. It is given the whole line, and does not return.
using AbortHandler = void (*)(int status, const std::string& line);

void set_abort_handler(AbortHandler handler);
void set_reporting_pe(int pe);

/// From now on, a fatal message ends with what `describe` says of the calling thread.
void set_caller_describer(std::string (*describe)());

/// Ends the job with "isoshmem: PE 3: routine: message". For places that cannot throw, and the API's edge.
[[noreturn]] void abort_job(std::string_view message) noexcept;

/// The same, with a remedy for the standard exceptions that a shortage causes.
[[noreturn]] void abort_job(const std::exception& error) noexcept;

/// If a peer has died, its own message or its launcher's is the better one, and its status the true one. This
/// leaves them two seconds, from the first sign of it, to end the job before this PE says anything.
void give_way_to_the_cause();

/// Prints a line of the same form and goes on.
void report(std::string_view message);

} // namespace isoshmem
