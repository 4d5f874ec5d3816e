#include "runtime/life_cycle.hpp"

#include "base/exiting.hpp"
#include "collectives/collectives.hpp"
#include "diagnostics/profile/profiler.hpp"
#include "heap/static_data.hpp"
#include "heap/static_data_calls.hpp"
#include "job/bootstrap/pmix.hpp"
#include "job/launch_environment.hpp"
#include "runtime/crash_handler.hpp"
#include "runtime/exit_notice.hpp"
#include "runtime/global_exit.hpp"
#include "runtime/inline_table.hpp"
#include "runtime/interposition.hpp"
#include "runtime/process_exit.hpp"
#include "runtime/summary.hpp"

#include <shmem/constants.h>

namespace isoshmem {
namespace {

[[gnu::constructor]] void on_load() {
    set_reporting_pe(announced_pe());
    set_abort_handler([](int status, const std::string& line) {
        if (process.phase == Phase::global_exit) {
            join_global_exit(); // the error is that peers have stopped answering
        }
        Launcher::abort(status, line);
    });
    refuse_other_openshmem();
    answer_inquiries_with(describe_calls);
    prepare_environment();
    BiasedLock::register_for_membarrier();
    local_allocator();
    share_static_data();
    intercept_static_data_calls();
}

void start(int requested_level, std::unique_ptr<Bootstrap> bootstrap) {
    if (is_exiting()) {
        reject_call();
    }
    Launcher::replace(std::move(bootstrap));
    register_thread();
    auto fresh = std::make_unique<Runtime>(requested_level == SHMEM_THREAD_MULTIPLE);
    note_static_data_users(fresh->job().pages_are_fixed() ? StaticDataUsers::nic : StaticDataUsers::peers);
    intercept_static_data_calls(); // in the libraries that have been loaded since
    if (fresh->job().settings.check) {
        set_caller_describer([] { return CallSite::with_callers().describe(); });
    }
    if (process.phase == Phase::before_init) {
        install_exit_and_fork_handlers();
    }
    const std::optional<std::string> tool = find_interposed_routine();
    if (!tool && Diagnostics::instance() == nullptr) {
        inline_table::fill(fresh->job());
    }
    if (const Recognition wish = fresh->job().settings.device_pointers;
        wish == Recognition::on || (wish == Recognition::automatic && device::program_uses_cuda())) {
        device::start_recognising();
    }
    if (device::is_recognising()) {
        inline_table::leave_out_operations();
    }
    show_stack_on_crash(fresh->world().rank(), fresh->job().transport->job_id);
    sync(fresh->world());
    print_summary(*fresh, tool);
    process.identity = {fresh->world().rank(), fresh->world().size()};
    process.thread_level = requested_level;
    process.phase = Phase::running;
    if (const Profiler* const profiler = Profiler::instance()) {
        profiler->recorder().set_recording(true);
    }
    process.latest_runtime = fresh.get();
    const Job& job = fresh->job();
    process.default_context.store(&fresh->default_context(), std::memory_order_release);
    process.runtime.store(fresh.release(), std::memory_order_release); // pairs with runtime()
    expect_global_exit(job);
}

} // namespace

void reject_call() {
    exiting::stop_if_excluded();
    switch (process.phase) {
    case Phase::global_exit:
        join_global_exit();
    case Phase::forked:
        fail("called in a forked child, which is not a PE. Call it in the parent, or call shmem_init in the "
             "child for a job of its own.");
    case Phase::finalized:
        fail("called after shmem_finalize. Call shmem_init again first.");
    case Phase::exiting:
        fail("called after the library was finalized at exit. Register exit handlers after shmem_init.");
    default:
        fail("called before shmem_init. Call shmem_init first.");
    }
}

int initialize(int requested_level, std::unique_ptr<Bootstrap> bootstrap) {
    if (requested_level < SHMEM_THREAD_SINGLE || requested_level > SHMEM_THREAD_MULTIPLE) {
        fail("requested {} is not a thread level. Use one of the SHMEM_THREAD_ constants.", requested_level);
    }
    const std::scoped_lock lock(process.mutex);
    if (!is_initialized()) {
        start(requested_level, std::move(bootstrap));
    } else if (const auto [my_pe, n_pes] = process.identity;
               bootstrap && (bootstrap->rank != my_pe || bootstrap->size != n_pes)) {
        fail("this process is PE {} of {} already, and cannot become {} of {}. Call shmem_finalize first.",
             my_pe, n_pes, bootstrap->rank, bootstrap->size);
    }
    ++process.depth;
    return process.thread_level;
}

void start_pes_once() {
    if (!is_initialized()) {
        initialize(SHMEM_THREAD_SERIALIZED);
        process.began_with_start_pes = true;
    }
}

void finalize() {
    if (has_ended()) {
        return;
    }
    Runtime& current = runtime();
    const std::scoped_lock lock(process.mutex);
    if (--process.depth > 0) {
        current.default_context().quiet();
        if (Diagnostics* const diagnostics = Diagnostics::instance()) {
            diagnostics->before_collective(current.world(), {});
        }
        return sync(current.world());
    }
    current.await_departure(std::exchange(process.began_with_start_pes, false) ? Departure::start_pes
                                                                               : Departure::finalize);
    stop_listening_for_exit_notice();
    if (process.phase == Phase::global_exit) {
        join_global_exit();
    }
    current.shut_down();
    stop_accepting_calls(Phase::finalized);
    delete &current;
    note_static_data_users(StaticDataUsers::none);
    Launcher::replace(nullptr);
}

void stop_accepting_calls(Phase next) {
    process.phase = next;
    process.runtime = nullptr;
    process.default_context = nullptr;
    // At exit, another thread may be halfway through an inlined operation.
    is_exiting() ? inline_table::leave_out_operations() : inline_table::clear();
}

int start_using_gpus() {
    const int count = device::count_gpus();
    if (count != 0) {
        const std::scoped_lock lock(process.mutex);
        device::start_recognising();
        inline_table::leave_out_operations();
    }
    return count;
}

} // namespace isoshmem
