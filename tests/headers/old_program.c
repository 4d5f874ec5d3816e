/* What programs written for other libraries expect of the headers. This is compiled, not run. */

/* A program's own macros, with names that are parts of routines' names. */
#define g 9.81
#define put(x) x

#include <mpp/shmem.h>
#include <mpp/shmemx.h>
#include <shmem.h>

#include <mpp/pshmem.h>

#if defined(I) || defined(complex)
#error "the headers leak <complex.h>"
#endif

#if !(SHMEM_THREAD_SINGLE < SHMEM_THREAD_FUNNELED && SHMEM_THREAD_FUNNELED < SHMEM_THREAD_SERIALIZED &&      \
      SHMEM_THREAD_SERIALIZED < SHMEM_THREAD_MULTIPLE)
#error "the thread levels do not ascend"
#endif

#if SHMEM_MAJOR_VERSION != 1 || _SHMEM_MINOR_VERSION != 6
#error "the preprocessor cannot read the version"
#endif

/* Some programs supply routines that their usual library lacks. */
#define shmem_int64_p(dest, value, pe) shmem_putmem(dest, &(value), sizeof(int64_t), pe)

static long sync_array[_SHMEM_REDUCE_SYNC_SIZE] = {_SHMEM_SYNC_VALUE};
static int work[_SHMEM_REDUCE_MIN_WRKDATA_SIZE];
static shmem_team_t teams[] = {SHMEM_TEAM_WORLD, SHMEM_TEAM_SHARED, SHMEM_TEAM_INVALID};
static shmem_ctx_t contexts[] = {SHMEM_CTX_DEFAULT, SHMEM_CTX_INVALID};
static int64_t wide;
static short flags[2];

int main(void) {
    int* counter;
    start_pes(0);
    counter = shmalloc(sizeof *counter);
    shmem_int_fadd(counter, 1, _my_pe());
    shmem_int_atomic_fetch_and(counter, 1, shmem_team_my_pe(teams[0]));
    shmem_ctx_int_p(contexts[0], counter, 1, 0);
    shmem_int64_p(&wide, wide, 0);
    shmem_short_wait_until_all(flags, 2, NULL, _SHMEM_CMP_EQ, 0);
    shmem_int_sum_to_all(counter, counter, 1, 0, 0, _num_pes(), work, sync_array);
    shmem_sync(0, 0, _num_pes(), sync_array);
    shfree(counter);
    return pshmem_my_pe();
}
