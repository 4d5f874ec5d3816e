#include "api/define.hpp"
#include "diagnostics/profile/profiler.hpp"
#include "job/bootstrap/host_program.hpp"
#include "runtime/process_exit.hpp"

#include <shmem/deprecated.h>
#include <shmem/extensions/bootstrap.h>
#include <shmem/extensions/clock.h>
#include <shmem/setup.h>

namespace isoshmem::api {
namespace {

int init_thread(int requested, int* provided) {
    const int level = initialize(requested);
    if (on_host("provided", provided) != nullptr) {
        *provided = level;
    }
    return 0;
}

int init_with(int rank, int size, const HostProgramBootstrap::Callbacks& callbacks) {
    initialize(SHMEM_THREAD_MULTIPLE, std::make_unique<HostProgramBootstrap>(rank, size, callbacks));
    return 0;
}

void get_version(int* major, int* minor) {
    *required("major", major) = SHMEM_MAJOR_VERSION;
    *required("minor", minor) = SHMEM_MINOR_VERSION;
}

void get_name(char* name) {
    std::memcpy(required("name", name), SHMEM_VENDOR_STRING, sizeof SHMEM_VENDOR_STRING);
}

// Level 2 also asks for a flush. That would take all PEs, and this call is not collective.
void control_profiler(int level) {
    if (const Profiler* const profiler = Profiler::instance(); profiler != nullptr && is_initialized()) {
        profiler->recorder().ignore_call();
        profiler->recorder().set_recording(level > 0);
    }
}

} // namespace
} // namespace isoshmem::api

using namespace isoshmem;
using namespace isoshmem::api;

// clang-format off
ISOSHMEM_DEFINE_AS(void, shmem_init, (), void(initialize(SHMEM_THREAD_SERIALIZED)))
ISOSHMEM_DEFINE_AS(int, shmem_init_thread, (int requested, int* provided), init_thread(requested, provided))
ISOSHMEM_DEFINE_EXTENSION(int, shmemx_init_with,
                          (int rank, int size, shmemx_allgather_fn allgather, shmemx_abort_fn abort_all, void* argument),
                          init_with(rank, size, {allgather, abort_all, argument}))
ISOSHMEM_DEFINE_AS(void, shmem_finalize, (), finalize())
ISOSHMEM_DEFINE_AS(void, shmem_query_initialized, (int* initialized),
                   void(*required("initialized", initialized) = is_initialized() ? 1 : 0))
ISOSHMEM_DEFINE_AS(void, shmem_query_thread, (int* provided), void(*required("provided", provided) = thread_level()))
ISOSHMEM_DEFINE_AS(int, shmem_my_pe, (), identity().my_pe)
ISOSHMEM_DEFINE_AS(int, shmem_n_pes, (), identity().n_pes)
ISOSHMEM_DEFINE_AS(int, shmem_pe_accessible, (int pe), runtime().world().members().has_rank(pe) ? 1 : 0)
ISOSHMEM_DEFINE_AS(void, shmem_info_get_version, (int* major, int* minor), get_version(major, minor))
ISOSHMEM_DEFINE_AS(void, shmem_info_get_name, (char* name), get_name(name))
ISOSHMEM_DEFINE_AS(void, shmem_pcontrol, (int level, ...), control_profiler(level))

ISOSHMEM_DEFINE_AS(void, start_pes, (int), start_pes_once())
ISOSHMEM_DEFINE_AS(int, _my_pe, (), identity().my_pe)
ISOSHMEM_DEFINE_AS(int, _num_pes, (), identity().n_pes)

ISOSHMEM_DEFINE_AS(void, shmem_clear_cache_inv, (), void())
ISOSHMEM_DEFINE_AS(void, shmem_set_cache_inv, (), void())
ISOSHMEM_DEFINE_AS(void, shmem_clear_cache_line_inv, (void*), void())
ISOSHMEM_DEFINE_AS(void, shmem_set_cache_line_inv, (void*), void())
ISOSHMEM_DEFINE_AS(void, shmem_udcflush, (), void())
ISOSHMEM_DEFINE_AS(void, shmem_udcflush_line, (void*), void())
// clang-format on

double isoshmem_wtime() {
    return std::chrono::duration<double>(Clock::now().time_since_epoch()).count();
}

void pshmem_global_exit(int status) {
    global_exit(status);
}

extern "C" __attribute__((weak, alias("pshmem_global_exit"))) void shmem_global_exit(int status);
