// The exceptions of the C++ interface, beside the standard ones, and how to end the job.
#pragma once

#include "detail/standard.hpp"

#include <shmemx.h>

#include <cstdio>
#include <exception>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <string_view>

namespace shmem {

/// The library refused to make a team, context or window, or a file failed while its lines were read.
class error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// A push did not fit, and stored nothing.
class queue_full : public error {
public:
    using error::error;
};

/// A function that ran on another PE threw. The message names that PE, and has the exception's own.
class remote_error : public error {
public:
    using error::error;
};

/// A file cannot be read or written, or does not hold what it should. The message starts with its path.
/// All members of the team throw it together.
class file_error : public error {
public:
    using error::error;
};

/// The symmetric heap or local memory is exhausted. Whatever was stored is still there.
class out_of_memory : public std::bad_alloc {
public:
    explicit out_of_memory(std::string message)
        : message_(std::make_shared<std::string>(std::move(message))) {}

    const char* what() const noexcept override { return message_->c_str(); }

private:
    std::shared_ptr<const std::string> message_; // shared, so that copying cannot throw
};

/// Prints the message with this PE's number, and ends every PE with status 1. Not collective.
[[noreturn]] inline void abort(std::string_view message) noexcept {
    std::fprintf(stderr, "isoshmem: PE %d: %.*s\n", shmem_my_pe(), static_cast<int>(message.size()),
                 message.data());
    shmem_global_exit(1);
}

namespace detail {

/// Joins words and numbers into a message.
template <class... Parts>
[[gnu::cold]] std::string message(const Parts&... parts) {
    std::string text;
    const auto append = [&]<class Part>(const Part& part) {
        if constexpr (std::is_arithmetic_v<Part>) {
            text += std::to_string(part);
        } else {
            text += part;
        }
    };
    (append(parts), ...);
    return text;
}

/// Out of line, so that a check costs its caller only a comparison.
template <class Exception, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void raise(Parts... parts) {
    throw Exception(message(parts...));
}

/// Ends the job with the message of the exception that is being handled.
[[noreturn]] inline void abort_with_exception(const char* where) noexcept {
    try {
        throw;
    } catch (const std::exception& exception) {
        shmem::abort(message(where, ": ", exception.what()));
    } catch (...) {
        shmem::abort(message(where, ", of a type that is no std::exception"));
    }
}

} // namespace detail
} // namespace shmem
