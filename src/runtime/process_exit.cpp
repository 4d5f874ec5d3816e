#include "runtime/process_exit.hpp"

#include "diagnostics/profile/profiler.hpp"
#include "runtime/life_cycle.hpp"

#include <pthread.h>

#include <cstdlib>

namespace isoshmem {
namespace {

constexpr std::chrono::seconds longest_exit{4};
constexpr std::chrono::seconds longest_flush{1};

void mention_lost_profile() {
    if (Profiler::instance() != nullptr) {
        report("there will be no profile of this run: it is written when all PEs finalize, or exit with "
               "status 0.");
    }
}

void at_exit(int status, void*) {
    if (process.phase == Phase::forked || process.phase == Phase::global_exit) {
        return;
    }
    try {
        current_call = {"exit"};
        // The runtime is not destroyed: later exit handlers and other threads may still use symmetric memory.
        Runtime* const current = process.runtime;
        if (current != nullptr && status != 0) {
            mention_lost_profile();
            current->stop_threads(); // the launcher will end the job
            return stop_accepting_calls(Phase::exiting);
        }
        if (current != nullptr) {
            std::fflush(stdout);
            if (const Profiler* const profiler = Profiler::instance()) {
                profiler->recorder().enter_call(); // the wait for the other PEs counts, as in finalize
            }
            current->shut_down(process.began_with_start_pes ? Departure::start_pes : Departure::exit);
            stop_accepting_calls(Phase::exiting);
            if (Network* const network = current->job().network()) {
                network->retire();
            }
        }
        Launcher::disconnect();
    } catch (const std::exception& error) {
        abort_job(error);
    }
}

// The child has no agent and no connection, so it is no PE.
void after_fork_in_child() {
    stop_accepting_calls(Phase::forked);
    if (const Profiler* const profiler = Profiler::instance()) {
        profiler->recorder().abandon();
    }
    if (local_allocator() != nullptr) {
        local_allocator()->abandon();
    }
}

// Runs after the program's exit handlers and destructors, and before those of the libraries below us.
[[gnu::destructor]] void on_unload() {
    if (process.phase == Phase::global_exit) {
        end_global_exit();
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
        process.global_status = status;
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
    std::thread([] {
        std::this_thread::sleep_for(longest_exit);
        std::thread(end_global_exit).detach();
        std::this_thread::sleep_for(longest_flush);
        Launcher::abort(process.global_status, "");
    }).detach();
    std::exit(status);
}

} // namespace isoshmem
