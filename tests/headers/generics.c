/* The C11 generics where their arguments are unusual. This is compiled, not run. */
#include <complex.h>
#include <shmemx.h>

/* The generics paste names together, and a program's macros must not get into them. */
#define size 100
#define p 1
#define uint unsigned

// NOLINTNEXTLINE(bugprone-macro-parentheses): T is a type
#define HAS_TYPE(T, expression) _Generic((expression), T: 1, default: 0)

extern const double constant;
static long array[SHMEM_SYNC_SIZE];
static uint64_t flag;
static double complex z;

_Static_assert(HAS_TYPE(double, shmem_g(&constant, 0)), "a const source selects its type");
_Static_assert(HAS_TYPE(long, shmem_atomic_fetch(SHMEM_CTX_DEFAULT, array, 0)),
               "so does an array after a context");
_Static_assert(sizeof(shmem_team_config_t) == sizeof(int), "bindings mirror this structure");

/* These names are both generics and functions. */
void (*const wait_until_function)(long*, int, long) = shmem_wait_until;
void (*const sync_function)(int, int, int, long*) = shmem_sync;
void (*const signal_add_function)(uint64_t*, uint64_t, int) = shmem_signal_add;

int main(void) {
    shmem_init();
    shmem_p(array, shmem_g(array + 1, 0), 0);
    shmem_sync(SHMEM_TEAM_WORLD);
    shmem_sync(0, 0, 1, array);
    shmem_signal_add(&flag, 1, 0);
    shmem_signal_set(SHMEM_CTX_DEFAULT, &flag, 1, 0);
    shmem_sum_reduce(SHMEM_TEAM_WORLD, &z, &z, 1);

    shmemx_req_h request = SHMEMX_REQ_INVALID;
    const int pes[] = {0};
    const size_t counts[] = {1};
    static double real;
    shmemx_sum_reduce_nb(SHMEM_TEAM_WORLD, &z, &z, 1, &request);
    shmemx_xor_reduce_scatter(SHMEM_TEAM_WORLD, &flag, &flag, counts);
    shmemx_atomic_add(&real, shmemx_atomic_fetch_max(SHMEM_CTX_DEFAULT, &real, 1, 0), 0);
    shmemx_get_indexed(SHMEM_CTX_DEFAULT, &real, &constant, pes, counts, 1);
    shmem_global_exit(0);
}
