#include "runtime/life_cycle.hpp"

#include "collectives/collectives.hpp"
#include "device/pointers.hpp"
#include "diagnostics/profiler.hpp"
#include "heap/static_data.hpp"
#include "job/launch_environment.hpp"
#include "runtime/departure.hpp"
#include "runtime/inline_table.hpp"
#include "runtime/interposition.hpp"
#include "runtime/summary.hpp"

#include <pthread.h>
#include <shmem/constants.h>

#include <cstdlib>

namespace isoshmem {

constinit std::atomic<Runtime*> detail::current_runtime = nullptr;
constinit std::atomic<bool> detail::examines_operations = false;

namespace {

enum class Phase { before_init, running, finalized, exiting, global_exit, forked };

constexpr std::chrono::seconds longest_exit{4};
constexpr std::chrono::seconds longest_flush{1};

// Nothing here has a destructor, so all of it can be used until the process is gone.
constinit std::mutex mutex;
constinit std::atomic<Phase> phase = Phase::before_init;
constinit int depth = 0;
constinit bool began_with_start_pes = false;
constinit std::atomic<int> level = SHMEM_THREAD_SINGLE;
constinit std::atomic<int> global_status = 0;
constinit Identity known_identity{};

// An exit without finalize leaves the runtime in place. This keeps leak checkers from taking it for lost.
constinit const Runtime* volatile latest_runtime = nullptr;

void stop_accepting_calls(Phase next) {
    phase = next;
    detail::current_runtime = nullptr;
    inline_table::clear();
}

void mention_lost_profile() {
    if (Profiler::instance() != nullptr) {
        report("there will be no profile of this run: it is written when all PEs finalize, or exit with "
               "status 0.");
    }
}

void at_exit(int status, void*) {
    if (phase == Phase::forked || phase == Phase::global_exit) {
        return;
    }
    try {
        current_call = {"exit"};
        // The runtime is not destroyed: later exit handlers and other threads may still use symmetric memory.
        Runtime* const current = detail::current_runtime;
        if (current != nullptr && status != 0) {
            mention_lost_profile();
            // The launcher will end the job. UCX is about to be unloaded, so no thread of ours may be in it.
            if (Diagnostics* const diagnostics = Diagnostics::instance()) {
                diagnostics->stop_threads();
            }
            if (current->job().network) {
                current->job().network->agent().stop();
            }
            return stop_accepting_calls(Phase::exiting);
        }
        if (current != nullptr) {
            std::fflush(stdout);
            if (const Profiler* const profiler = Profiler::instance()) {
                profiler->recorder().enter_call(); // the wait for the other PEs counts, as in finalize
            }
            depart(*current, began_with_start_pes ? Departure::start_pes : Departure::exit);
            stop_accepting_calls(Phase::exiting);
            if (current->job().network) {
                current->job().network->retire();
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

[[noreturn]] void end_global_exit() {
    // What exit does to streams. Unlike fflush(nullptr), it does not wait for a thread that is reading stdin.
    fcloseall();
    Launcher::abort(global_status, "");
}

[[gnu::constructor]] void on_load() {
    set_reporting_pe(announced_pe());
    set_abort_handler(Launcher::abort);
    Launcher::answer_inquiries_with(describe_whereabouts);
    local_allocator();
    share_static_data();
}

// Runs after the program's exit handlers and destructors, and before those of the libraries below us.
[[gnu::destructor]] void on_unload() {
    if (phase == Phase::global_exit) {
        end_global_exit();
    }
}

void start(int requested_level) {
    if (phase != Phase::before_init && phase != Phase::finalized) {
        detail::reject_call();
    }
    enlist_thread();
    auto fresh = std::make_unique<Runtime>(requested_level == SHMEM_THREAD_MULTIPLE);
    if (fresh->job().settings.check) {
        set_caller_describer([] { return CallSite::with_callers().describe(); });
    }
    if (phase == Phase::before_init) {
        on_exit(at_exit, nullptr);
        pthread_atfork(nullptr, nullptr, after_fork_in_child);
    }
    const std::optional<std::string> tool = find_interposed_routine();
    if (const Recognition wish = fresh->job().settings.device_pointers;
        wish == Recognition::on || (wish == Recognition::automatic && device::program_uses_cuda())) {
        device::start_recognising();
    }
    detail::examines_operations = Diagnostics::instance() != nullptr || device::is_recognising();
    if (!tool && !examines_operations()) {
        inline_table::fill(fresh->job());
    }
    sync(fresh->world());
    print_summary(*fresh, tool);
    known_identity = {fresh->world().rank(), fresh->world().size()};
    level = requested_level;
    phase = Phase::running;
    if (const Profiler* const profiler = Profiler::instance()) {
        profiler->recorder().set_recording(true);
    }
    latest_runtime = fresh.get();
    detail::current_runtime.store(fresh.release(), std::memory_order_release); // pairs with runtime()
}

} // namespace

void detail::reject_call() {
    switch (phase) {
    case Phase::global_exit:
        end_global_exit(); // an exit handler or another thread, which must not wait for anyone now
    case Phase::forked:
        fail("called in a forked child, which is not a PE. Call it in the parent.");
    case Phase::finalized:
        fail("called after shmem_finalize. Call shmem_init again first.");
    case Phase::exiting:
        fail("called after the library was finalized at exit. Register exit handlers after shmem_init.");
    default:
        fail("called before shmem_init. Call shmem_init first.");
    }
}

int initialize(int requested_level) {
    if (requested_level < SHMEM_THREAD_SINGLE || requested_level > SHMEM_THREAD_MULTIPLE) {
        fail("requested {} is not a thread level. Use one of the SHMEM_THREAD_ constants.", requested_level);
    }
    const std::scoped_lock lock(mutex);
    if (!is_initialized()) {
        start(requested_level);
    }
    ++depth;
    return level;
}

void start_pes_once() {
    if (!is_initialized()) {
        initialize(SHMEM_THREAD_SERIALIZED);
        began_with_start_pes = true;
    }
}

void finalize() {
    if (has_ended()) {
        return;
    }
    Runtime& current = runtime();
    const std::scoped_lock lock(mutex);
    if (--depth > 0) {
        current.default_context().quiet();
        if (Diagnostics* const diagnostics = Diagnostics::instance()) {
            diagnostics->before_collective(current.world(), {});
        }
        return sync(current.world());
    }
    depart(current, std::exchange(began_with_start_pes, false) ? Departure::start_pes : Departure::finalize);
    stop_accepting_calls(Phase::finalized);
    delete &current;
}

void global_exit(int status) {
    if (phase != Phase::global_exit) {
        global_status = status;
    }
    if (!is_initialized()) {
        // From an exit handler, or outside init and finalize: there is nothing to take down in order.
        end_global_exit();
    }
    current_call.routine = "shmem_global_exit";
    mention_lost_profile();
    // Other threads go on using the runtime and the inline table until the process ends.
    phase = Phase::global_exit;
    detail::current_runtime = nullptr;
    Launcher::instance().announce_exit();
    // An exit handler may join a thread that waits for other PEs, and they end only when this one says so.
    std::thread([] {
        std::this_thread::sleep_for(longest_exit);
        std::thread(end_global_exit).detach();
        std::this_thread::sleep_for(longest_flush);
        Launcher::abort(global_status, "");
    }).detach();
    std::exit(status);
}

int start_using_gpus() {
    const int count = device::count_gpus();
    if (count != 0) {
        const std::scoped_lock lock(mutex);
        device::start_recognising();
        detail::examines_operations = true;
        inline_table::leave_out_everything();
    }
    return count;
}

int thread_level() {
    runtime();
    return level;
}

bool is_exiting() {
    return phase == Phase::exiting || phase == Phase::global_exit;
}

bool has_ended() {
    return is_exiting() || phase == Phase::forked || phase == Phase::finalized;
}

Identity identity() {
    if (phase == Phase::before_init) {
        detail::reject_call();
    }
    return known_identity;
}

} // namespace isoshmem
