// A crashed process cannot trust its heap, so another program, tools/stack, reads the debug information.
#include "runtime/crash_handler.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <charconv>
#include <climits>
#include <csignal>
#include <filesystem>

namespace isoshmem {
namespace {

constexpr std::size_t most_frames = 64;

using Word = std::array<char, 24>;

struct CrashReport {
    std::array<char, PATH_MAX> program{};
    pid_t process = 0;
    int pe = 0;
    std::uint64_t job_id = 0;
    std::atomic_flag has_begun;
    std::array<void*, most_frames> frames{};
    std::array<Word, most_frames + 4> words{};
    std::array<char*, most_frames + 6> arguments{};
};

constinit CrashReport crash;

// The handler of a stack overflow needs another stack.
alignas(16) constinit std::array<std::byte, std::size_t{64} * 1024> signal_stack{};

void show_stack(int signal, void* const* first_frame, std::size_t frame_count) {
    std::size_t count = 0;
    const auto add = [&](auto number) {
        Word& word = crash.words.at(count);
        std::to_chars(word.begin(), word.end() - 1, number);
        crash.arguments.at(++count) = word.data();
    };
    crash.arguments.front() = crash.program.data();
    add(crash.job_id);
    add(crash.pe);
    add(crash.process);
    add(signal);
    for (std::size_t frame = 0; frame < frame_count; ++frame) {
        add(reinterpret_cast<std::uintptr_t>(first_frame[frame]));
    }
    if (pid_t child = 0;
        posix_spawn(&child, crash.program.data(), nullptr, nullptr, crash.arguments.data(), environ) == 0) {
        while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
        }
    }
}

void on_crash(int signal, siginfo_t* cause, void*) {
    if (getpid() == crash.process) { // a forked child is no PE
        while (crash.has_begun.test_and_set()) {
            pause(); // another thread is about to end the process
        }
        constexpr int own_frames = 2; // this function, and the kernel's return from it
        const int count = backtrace(crash.frames.data(), most_frames);
        show_stack(signal, &crash.frames[own_frames],
                   static_cast<std::size_t>(std::max(count - own_frames, 0)));
    }
    // The same signal arrives as this returns, so a core file has its cause and the registers of the crash.
    std::signal(signal, SIG_DFL);
    syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), signal, cause);
}

} // namespace

void yield_to_crash() {
    while (crash.has_begun.test() && getpid() == crash.process) {
        pause();
    }
}

void show_stack_on_crash(int pe, std::uint64_t job_id) {
    Dl_info library{};
    dladdr(&crash, &library);
    std::error_code error;
    const std::filesystem::path folder = std::filesystem::canonical(library.dli_fname, error).parent_path();
    (folder / "isoshmem-stack").string().copy(crash.program.data(), crash.program.size() - 1);
    crash.process = getpid();
    crash.pe = pe;
    crash.job_id = job_id;
    backtrace(crash.frames.data(), 1); // its first use loads a library

    static constinit std::atomic_flag has_lent_stack;
    if (stack_t stack{}; sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_DISABLE) != 0 &&
                         !has_lent_stack.test_and_set()) {
        stack = {.ss_sp = signal_stack.data(), .ss_flags = 0, .ss_size = signal_stack.size()};
        sigaltstack(&stack, nullptr);
    }
    for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
        if (struct sigaction action{};
            sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_DFL) {
            action.sa_sigaction = on_crash;
            action.sa_flags = SA_SIGINFO | SA_ONSTACK;
            sigfillset(&action.sa_mask); // so that a fault on a damaged stack ends the process
            sigaction(signal, &action, nullptr);
        }
    }
}

} // namespace isoshmem
