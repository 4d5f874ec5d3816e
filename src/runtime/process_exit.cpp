#include "runtime/process_exit.hpp"

#include "base/exiting.hpp"
#include "base/thread.hpp"
#include "diagnostics/profile/profiler.hpp"
#include "runtime/life_cycle.hpp"

#include <pthread.h>

#include <cstdlib>

namespace isoshmem {
namespace {

constexpr std::chrono::seconds longest_exit{4};
constexpr std::chrono::seconds longest_flush{1};

constinit bool exits_with_success = false;

void mention_lost_profile() {
    if (Profiler::instance() != nullptr) {
        report("there will be no profile of this run: it is written when all PEs finalize, or exit with "
               "status 0.");
    }
}

void exclude_other_threads() {
    exiting::stage = exiting::Stage::excluding;
    stop_accepting_calls(Phase::exiting);
}

// The runtime is not destroyed: later exit handlers and other threads may still use symmetric memory.
void leave_job(Runtime& current) {
    std::fflush(stdout);
    if (const Profiler* const profiler = Profiler::instance()) {
        profiler->recorder().enter_call(); // the wait for the other PEs counts, as in finalize
    }
    current.await_departure(process.began_with_start_pes ? Departure::start_pes : Departure::exit);
    exclude_other_threads();
    current.shut_down();
    if (Network* const network = current.job().network()) {
        network->retire();
    }
}

void at_exit(int status, void*) {
    if (process.phase == Phase::forked || process.phase == Phase::global_exit) {
        return;
    }
    exits_with_success = status == 0;
    try {
        current_call = {"exit"};
        exiting::is_exempt = true;
        exiting::stage = exiting::Stage::begun;
        Runtime* const current = process.runtime;
        if (current != nullptr && status != 0) {
            mention_lost_profile();
            exclude_other_threads();
            current->abandon(); // the launcher will end the job
        } else {
            if (current != nullptr) {
                leave_job(*current);
            }
            Launcher::disconnect();
        }
        exiting::stage = exiting::Stage::done;
    } catch (const std::exception& error) {
        abort_job(error);
    }
}

// The child has no agent and no connection, so it is no PE. It may start a job of its own.
void after_fork_in_child() {
    stop_accepting_calls(Phase::forked);
    process.depth = 0;
    process.began_with_start_pes = false;
    Launcher::forget();
    forget_own_threads();
    if (const Profiler* const profiler = Profiler::instance()) {
        profiler->recorder().abandon();
    }
    Diagnostics::forget();
    races::Detector::forget();
    if (local_allocator() != nullptr) {
        local_allocator()->abandon();
    }
}

// Runs after the program's exit handlers and destructors, and before those of the libraries below us.
[[gnu::destructor]] void on_unload() {
    if (process.phase == Phase::global_exit) {
        end_global_exit();
    }
    if (exits_with_success && races::has_found_race()) {
        fcloseall();
        races::await_exit_of_all();
        _exit(races::race_status);
    }
}

} // namespace

void install_exit_and_fork_handlers() {
    on_exit(at_exit, nullptr);
    pthread_atfork(nullptr, nullptr, after_fork_in_child);
}

void end_global_exit() {
    // What exit does to streams. Unlike fflush(nullptr), it does not wait for a thread that is reading stdin.
    fcloseall();
    Launcher::abort(process.global_status, "");
}

void global_exit(int status) {
    if (process.phase != Phase::global_exit) {
        process.global_status = status == 0 && races::has_found_race() ? races::race_status : status;
    }
    if (!is_initialized()) {
        // From an exit handler, or outside init and finalize: there is nothing to take down in order.
        end_global_exit();
    }
    current_call.routine = "shmem_global_exit";
    mention_lost_profile();
    // Other threads go on using the runtime and the inline table until the process ends.
    process.phase = Phase::global_exit;
    process.runtime = nullptr;
    Launcher::instance().announce_exit();
    // An exit handler may join a thread that waits for other PEs, and they end only when this one says so.
    start_thread("exit", [] {
        std::this_thread::sleep_for(longest_exit);
        start_thread("exit", end_global_exit).detach();
        std::this_thread::sleep_for(longest_flush);
        Launcher::abort(process.global_status, "");
    }).detach();
    std::exit(status);
}

} // namespace isoshmem
