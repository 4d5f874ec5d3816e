// The library's own time for an operation on the rma route. This program stands in for UCX's RMA calls: while
// the origin is being timed they complete at once and move nothing, and the check is that each operation made
// one.
//
// Run it on two nodes. Link it with -rdynamic, so that libraries which are loaded later find these
// definitions.
#include "harness/job.h"
#include "harness/workload.h"

#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

enum { SHORT_LONGS = 8 };

static _Thread_local bool standing_in;
static long calls;
static long* dest;
static long buffer[SHORT_LONGS];

static void* real(void** cached, const char* name) {
    if (!*cached) {
        *cached = dlsym(dlopen("libucp.so.0", RTLD_NOW | RTLD_NOLOAD), name);
    }
    return *cached;
}

// A progress thread may complete what the origin has started, so flushes are stood in for on every thread.
static _Atomic bool flushes_complete;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define STAND_IN(name, is_on, counts, parameters, arguments)                                                 \
    void* name parameters {                                                                                  \
        static void* cached;                                                                                 \
        if (is_on) {                                                                                         \
            counts;                                                                                          \
            return NULL;                                                                                     \
        }                                                                                                    \
        return ((__typeof__(&name))real(&cached, #name))arguments;                                           \
    }

STAND_IN(ucp_put_nbx, standing_in, ++calls, (void* a, void* b, size_t c, uint64_t d, void* e, void* f),
         (a, b, c, d, e, f))
STAND_IN(ucp_get_nbx, standing_in, ++calls, (void* a, void* b, size_t c, uint64_t d, void* e, void* f),
         (a, b, c, d, e, f))
STAND_IN(ucp_atomic_op_nbx, standing_in, ++calls,
         (void* a, int b, void* c, size_t d, uint64_t e, void* f, void* g), (a, b, c, d, e, f, g))
STAND_IN(ucp_ep_flush_nbx, flushes_complete, (void)0, (void* a, void* b), (a, b))
STAND_IN(ucp_worker_flush_nbx, flushes_complete, (void)0, (void* a, void* b), (a, b))
STAND_IN(ucp_worker_flush_nb, flushes_complete, (void)0, (void* a, unsigned b, void* c), (a, b, c))
// NOLINTEND(bugprone-macro-parentheses)

// The connection and the keys are set up for real.
static void connect_to_target(void) {
    if (is_origin()) {
        shmem_long_p(dest, 0, target_pe());
        shmem_long_atomic_add(dest, 0, target_pe());
        shmem_quiet();
    }
}

#define MEASURED(name, ...)                                                                                  \
    static void run_##name(Trial trial) {                                                                    \
        if (is_origin()) {                                                                                   \
            long* const slots = dest;                                                                        \
            const int pe = target_pe();                                                                      \
            calls = 0;                                                                                       \
            flushes_complete = standing_in = true;                                                           \
            for (long i = 0; i < trial.count; ++i) {                                                         \
                __VA_ARGS__;                                                                                 \
            }                                                                                                \
            shmem_quiet();                                                                                   \
            flushes_complete = standing_in = false;                                                          \
        }                                                                                                    \
    }

MEASURED(p, shmem_long_p(&slots[slot_of(i)], i, pe))
MEASURED(put_nbi, shmem_long_put_nbi(&slots[slot_of(i)], buffer, SHORT_LONGS, pe))
MEASURED(get_nbi, shmem_long_get_nbi(buffer, &slots[slot_of(i)], 1, pe))
MEASURED(add, shmem_long_atomic_add(&slots[slot_of(i)], 1, pe))
MEASURED(p_quiet, shmem_long_p(&slots[slot_of(i)], i, pe), shmem_quiet())

static shmem_ctx_t private_context;

MEASURED(private_p, shmem_ctx_long_p(private_context, &slots[slot_of(i)], i, pe),
         i + 1 == trial.count ? shmem_ctx_quiet(private_context) : (void)0)

static void create_context(void) {
    require(shmem_ctx_create(SHMEM_CTX_PRIVATE, &private_context) == 0, "create a context");
    if (is_origin()) {
        shmem_ctx_long_p(private_context, dest, 0, target_pe());
        shmem_ctx_quiet(private_context);
    }
}

// A library may add a get to complete its puts.
static bool check_calls(Trial trial) {
    return !is_origin() || (calls >= trial.count && calls <= 2 * trial.count);
}

static const Measurement measurements[] = {
    {"p", "shmem_long_p", 8, .set_up = connect_to_target, .run = run_p, .check = check_calls},
    {"put_nbi", "shmem_long_put_nbi", sizeof buffer, .set_up = connect_to_target, .run = run_put_nbi,
     .check = check_calls},
    {"get_nbi", "shmem_long_get_nbi", 8, .set_up = connect_to_target, .run = run_get_nbi,
     .check = check_calls},
    {"add", "shmem_long_atomic_add", 8, .set_up = connect_to_target, .run = run_add, .check = check_calls},
    {"p_quiet", "shmem_long_p, then shmem_quiet", 8, .set_up = connect_to_target, .run = run_p_quiet,
     .check = check_calls},
    {"private_p", "shmem_ctx_long_p on a private context, under SHMEM_THREAD_MULTIPLE", 8,
     .set_up = create_context, .run = run_private_p, .check = check_calls},
    {0},
};

int main(int argc, char** argv) {
    int provided = 0;
    if (strcmp(argv[argc - 1], "private_p") == 0) {
        shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
    } else {
        shmem_init();
    }
    dest = allocate_symmetric(SLOTS + SHORT_LONGS);
    const int status = job_main(argc, argv, measurements);
    shmem_finalize();
    return status;
}
