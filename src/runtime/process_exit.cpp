#include "runtime/process_exit.hpp"

#include "base/exiting.hpp"
#include "base/thread.hpp"
#include "diagnostics/profile/profiler.hpp"
#include "runtime/crash_handler.hpp"
#include "runtime/exit_notice.hpp"
#include "runtime/global_exit.hpp"
#include "runtime/life_cycle.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <cstdlib>

namespace isoshmem {
namespace {

constinit bool exits_with_success = false;

void exclude_other_threads() {
    stop_listening_for_exit_notice();
    if (process.phase == Phase::global_exit) {
        join_global_exit();
    }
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
    yield_to_crash();
    if (process.phase == Phase::global_exit) {
        join_global_exit();
    }
    if (process.phase == Phase::forked) {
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
    forget_exit_listener();
    if (const Profiler* const profiler = Profiler::instance()) {
        profiler->recorder().abandon();
    }
    Diagnostics::forget();
    races::Detector::forget();
    if (local_allocator() != nullptr) {
        local_allocator()->abandon();
    }
}

// Before Linux 5.12, the verbs library keeps registered pages out of a child, lest a copy on write should
// take them from the NIC. Shared pages are never copied.
void before_fork() {
    if (const Runtime* const current = process.runtime) {
        for (const Segment segment : {Segment::heap, Segment::local, Segment::control}) {
            const std::span<std::byte> bytes = current->segments().local(segment);
            madvise(bytes.data(), bytes.size(), MADV_DOFORK);
        }
    }
}

void after_all_destructors(int, void*) {
    if (process.phase == Phase::global_exit) {
        end_global_exit();
    }
    fcloseall();
    races::await_exit_of_all();
    _exit(races::race_status);
}

// Other libraries, such as Fortran's, write out their files in destructors that may come after this one. An
// exit handler that is registered now runs after them all.
[[gnu::destructor]] void on_unload() {
    if (process.phase == Phase::global_exit || (exits_with_success && races::has_found_race())) {
        on_exit(after_all_destructors, nullptr);
    }
}

} // namespace

void install_exit_and_fork_handlers() {
    on_exit(at_exit, nullptr);
    pthread_atfork(before_fork, nullptr, after_fork_in_child);
}

} // namespace isoshmem
