// The exceptions of the C++ interface, beside the standard ones, and how to end the job.
#pragma once

#include "../detail/core/standard.hpp"

#include <shmemx.h>

#include <concepts>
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
    /// With the text that what() gives.
    explicit out_of_memory(std::string message)
        : message_(std::make_shared<std::string>(std::move(message))) {}

    /// What there was no room for, and where.
    const char* what() const noexcept override { return message_->c_str(); }

private:
    std::shared_ptr<const std::string> message_; // shared, so that copying cannot throw
};

/// Prints the message with this PE's number, and ends every PE with status 1. Not collective.
[[noreturn]] void abort(std::string_view message) noexcept;

namespace detail {

/// A word or a whole number of a message. Erasing the types spares the compiler a function for each message.
class message_part {
public:
    message_part(const char* text) noexcept : text_(text), number_(std::char_traits<char>::length(text)) {}
    message_part(std::string_view text) noexcept
        : text_(text.empty() ? "" : text.data()), number_(text.size()) {}
    message_part(const std::string& text) noexcept : text_(text.data()), number_(text.size()) {}

    template <std::integral Number>
    message_part(Number number) noexcept
        : number_(static_cast<unsigned long long>(number)), is_signed_(std::is_signed_v<Number>) {}

    [[gnu::cold]] static std::string join(std::initializer_list<message_part> parts);

private:
    const char* text_ = nullptr;
    unsigned long long number_; // or the length of the text
    bool is_signed_ = false;
};

/// Joins words and numbers into a message.
template <class... Parts>
[[gnu::cold]] std::string message(const Parts&... parts) {
    return message_part::join({parts...});
}

template <class Exception>
[[noreturn, gnu::cold, gnu::noinline]] void raise_joined(std::initializer_list<message_part> parts) {
    throw Exception(message_part::join(parts));
}

/// Out of line, so that a check costs its caller only a comparison.
template <class Exception, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void raise(Parts... parts) {
    raise_joined<Exception>({parts...});
}

/// Ends the job with the message of the exception that is being handled.
[[noreturn]] void abort_with_exception(const char* where) noexcept;

} // namespace detail
} // namespace shmem
