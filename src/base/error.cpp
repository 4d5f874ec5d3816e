#include "base/error.hpp"

#include "base/exiting.hpp"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <thread>

namespace isoshmem {

namespace {

std::atomic<AbortHandler> abort_handler = nullptr;
std::atomic<int> reporting_pe = 0;
std::atomic<std::string (*)()> caller_describer = nullptr;

std::string line_for(std::string_view message) {
    const std::string routine =
        current_call.routine != nullptr ? fmt::format("{}: ", current_call.routine) : "";
    return fmt::format("isoshmem: PE {}: {}{}", reporting_pe.load(), routine, message);
}

} // namespace

void fail_with_errno(std::string_view action) {
    const int code = errno;
    std::string_view remedy;
    if (code == EMFILE || code == ENFILE) {
        remedy = " Raise the limit on open files (ulimit -n).";
    } else if (code == ENOMEM) {
        remedy = " Raise the limit on address space (ulimit -v), or lower SHMEM_SYMMETRIC_SIZE.";
    }
    fail("{}: {}.{}", action, std::generic_category().message(code), remedy);
}

void set_abort_handler(AbortHandler handler) {
    abort_handler = handler;
}

void set_reporting_pe(int pe) {
    reporting_pe = pe;
}

void set_caller_describer(std::string (*describe)()) {
    caller_describer = describe;
}

void abort_job(std::string_view message) noexcept {
    exiting::stop_if_soon_excluded();
    // The first thread to fail speaks for the PE; the others wait for the end.
    static std::atomic_flag aborting;
    while (aborting.test_and_set()) {
        pause();
    }
    std::string text(message);
    if (const auto describe = caller_describer.load(); describe != nullptr && current_call.site != nullptr) {
        text += fmt::format(" Called from {}.", describe());
    }
    if (const AbortHandler handler = abort_handler) {
        handler(1, line_for(text));
    }
    report(text);
    _exit(1);
}

void abort_job(const std::exception& error) noexcept {
    if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) {
        abort_job("out of memory. Raise the limits on address space and data (ulimit -v, -d).");
    }
    if (const auto* const system = dynamic_cast<const std::system_error*>(&error);
        system != nullptr && system->code() == std::errc::resource_unavailable_try_again) {
        abort_job("cannot start a thread. Raise the limits on processes and address space (ulimit -u, -v).");
    }
    abort_job(error.what());
}

void give_way_to_the_cause() {
    static const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
    std::this_thread::sleep_until(deadline);
}

void report(std::string_view message) {
    std::fputs((line_for(message) + '\n').c_str(), stderr);
}

} // namespace isoshmem
