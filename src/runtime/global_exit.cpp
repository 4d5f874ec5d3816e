#include "runtime/global_exit.hpp"

#include "base/exiting.hpp"
#include "base/thread.hpp"
#include "diagnostics/profile/profiler.hpp"
#include "heap/executable.hpp"
#include "heap/imports.hpp"
#include "runtime/exit_notice.hpp"
#include "runtime/life_cycle.hpp"

#include <sys/syscall.h>
#include <ucontext.h>

#include <cstdlib>
#include <fstream>

namespace isoshmem {
namespace {

constexpr std::chrono::seconds longest_exit{5};
constexpr std::chrono::milliseconds longest_step{1000};

// Few programs use this signal, and one that is sent twice arrives once.
constexpr int exit_signal = SIGURG;

enum class Interruption { in_program_code, anywhere, in_exit_handler };

struct GlobalExit {
    std::atomic_flag is_claimed;
    std::atomic<int> status = 0;
    std::atomic<bool> was_called_here = false;
    std::atomic<Runtime*> runtime = nullptr; ///< null outside init and finalize

    std::atomic<long> thread = 0; ///< the one that is to call exit
    std::atomic<Interruption> interruption = Interruption::in_program_code;
    std::atomic<bool> thread_is_ending = false; ///< of its own accord
    std::atomic<bool> has_begun = false;
    std::atomic<bool> has_flushed = false;
};

constinit GlobalExit ending;

bool is_exiting_thread() {
    return syscall(SYS_gettid) == ending.thread;
}

bool signal_exiting_thread(int signal) {
    return syscall(SYS_tgkill, getpid(), ending.thread.load(), signal) == 0;
}

// For work that may wait for other PEs, or for a lock that an interrupted thread holds.
void try_for_one_step(std::function<void()> work) {
    std::packaged_task<void()> task(std::move(work));
    const std::future<void> done = task.get_future();
    start_thread("exit", [shared = std::make_shared<decltype(task)>(std::move(task))] {
        (*shared)();
    }).detach();
    done.wait_for(longest_step);
}

void set_signal_handler(int signal, void (*handler)(int, siginfo_t*, void*)) {
    struct sigaction action{};
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER; // a handler that calls exit never returns
    sigaction(signal, &action, nullptr);
}

const void* instruction_of([[maybe_unused]] const ucontext_t& context) {
#ifdef __x86_64__
    return reinterpret_cast<const void*>(context.uc_mcontext.gregs[REG_RIP]);
#elif defined(__aarch64__)
    return reinterpret_cast<const void*>(context.uc_mcontext.pc);
#else
    return nullptr;
#endif
}

// In the program's own code, the thread is not halfway through malloc or a write to a stream.
void on_exit_signal(int, siginfo_t*, void* context) {
    const bool in_program_code =
        this_executable().range_at(instruction_of(*static_cast<ucontext_t*>(context))) != nullptr;
    const Interruption allowed = ending.interruption;
    if (is_exiting_thread() &&
        (ending.has_begun ? allowed == Interruption::in_exit_handler
                          : in_program_code || allowed != Interruption::in_program_code)) {
        join_global_exit();
    }
}

// Other threads may be using what the destructors free. Their crash would lose the output of all PEs.
void on_crash_during_exit(int signal, siginfo_t*, void*) {
    if (ending.has_flushed && is_exiting_thread()) {
        _exit(ending.status);
    }
    if (is_exiting_thread()) {
        report(fmt::format("an exit handler or destructor died of signal {}. The others still run.", signal));
    }
    join_global_exit();
}

// A thread that waits in the kernel has no buffer half updated, unless it is writing one out.
bool exiting_thread_waits() {
    std::string call;
    std::ifstream(fmt::format("/proc/self/task/{}/syscall", ending.thread.load())) >> call;
    return call != "running" && call != "-1" && call != std::to_string(SYS_write) &&
           call != std::to_string(SYS_writev);
}

// Tries to catch the thread at a safe point for half a step, and then takes any.
void interrupt_exiting_thread() {
    // If the program has called exit already, its handlers finish first, and ours then joins in.
    while (ending.thread_is_ending && exiting::stage == exiting::Stage::not_begun &&
           signal_exiting_thread(0)) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    const Clock::time_point start = Clock::now();
    while (!ending.has_begun) {
        const Clock::duration waited = Clock::now() - start;
        if (waited > longest_step / 2 || exiting_thread_waits()) {
            ending.interruption = Interruption::anywhere;
        }
        if (waited > longest_step || !signal_exiting_thread(exit_signal)) {
            ending.thread = syscall(SYS_gettid); // the other has ended, or blocks the signal
            join_global_exit();
        }
        std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
}

void enforce_exit_time_limit() {
    std::this_thread::sleep_for(longest_exit);
    if (!ending.has_flushed) {
        try_for_one_step([] {
            ending.interruption = Interruption::in_exit_handler;
            report(
                fmt::format("an exit handler or destructor was cut short after {} s.", longest_exit.count()));
            signal_exiting_thread(exit_signal);
        });
    }
    std::this_thread::sleep_for(longest_step);
    // What exit does to streams. Unlike fflush(nullptr), it does not wait for a thread that is reading stdin.
    try_for_one_step(fcloseall);
    std::this_thread::sleep_for(longest_step); // for PEs that began later
    Launcher::abort(ending.status, "");
}

// False if a global exit is under way already.
bool start_global_exit(int status, bool is_called_here) {
    if (ending.is_claimed.test_and_set()) {
        return false;
    }
    ending.status = status;
    ending.was_called_here = is_called_here;
    ending.runtime = process.runtime.load();
    if (is_called_here) {
        ending.thread = syscall(SYS_gettid);
    }
    set_signal_handler(exit_signal, on_exit_signal);
    stop_accepting_calls(Phase::global_exit);
    start_thread("exit", enforce_exit_time_limit).detach();
    return true;
}

} // namespace

void mention_lost_profile() {
    if (Profiler::instance() != nullptr) {
        report("there will be no profile of this run: it is written when all PEs finalize, or exit with "
               "status 0.");
    }
}

void global_exit(int status) {
    current_call.routine = "shmem_global_exit";
    if (start_global_exit(status == 0 && races::has_found_race() ? races::race_status : status, true) &&
        ending.runtime != nullptr) {
        mention_lost_profile();
        try_for_one_step([] { send_exit_notice(*ending.runtime, ending.status); });
    }
    join_global_exit();
}

void expect_global_exit(const Job& job) {
    // The first thing that exit does is to destroy the thread's own objects.
    static thread_local const struct EndOfThread {
        ~EndOfThread() { ending.thread_is_ending = true; }
    } end_of_thread;
    ending.thread = syscall(SYS_gettid);
    ending.thread_is_ending = false;
    listen_for_exit_notice(job, [](int status) {
        if (start_global_exit(status, false)) {
            start_thread("exit", interrupt_exiting_thread).detach();
        }
    });
}

void join_global_exit() {
    if (!is_exiting_thread()) {
        exiting::stop_this_thread();
    }
    if (!ending.has_begun.exchange(true)) {
        current_call = {"shmem_global_exit"};
        exiting::is_exempt = true;
        exiting::stage = exiting::Stage::excluding;
        for (const int crash : {SIGSEGV, SIGBUS, SIGABRT}) {
            set_signal_handler(crash, on_crash_during_exit);
        }
        if (ending.runtime != nullptr) {
            try_for_one_step([] { ending.runtime.load()->abandon(); });
        }
        exiting::stage = exiting::Stage::done;
        // LeakSanitizer would take UCX's open connections for leaks, and fail the PE. GCC's asks this hook
        // first.
        int (*const yes)() = [] { return 1; };
        redirect_imports(std::array{Redirection{"__lsan_is_turned_off", reinterpret_cast<void*>(yes)}});
    }
    std::exit(ending.status); // within an exit handler, glibc goes on with the next one
}

void end_global_exit() {
    fcloseall();
    ending.has_flushed = true;
    const bool all_have_flushed = ending.runtime == nullptr || Launcher::instance().barrier_at_exit();
    if (all_have_flushed && ending.was_called_here) {
        Launcher::abort(ending.status, "");
    }
    // The launcher would take the end of this process for a failure, and kill PEs that are still writing.
    for (;;) {
        pause();
    }
}

} // namespace isoshmem
