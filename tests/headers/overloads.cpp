// What C++ programs expect of the headers. This is compiled, not run, and stays within C++11.
#ifdef IN_EXTERN_C
extern "C" {
#endif
#include <shmem.h>
#include <shmemx.h>
#ifdef IN_EXTERN_C
}
#endif

#include <complex>
#include <type_traits>

#ifdef I
#error "the headers leak <complex.h>"
#endif

extern const double constant;

namespace {

long array[SHMEM_SYNC_SIZE];
volatile long flag;
std::complex<double> z[2];
__extension__ float _Complex w;
shmem_ctx_t context = SHMEM_CTX_DEFAULT;

static_assert(std::is_pointer<shmem_ctx_t>::value, "bindings need handles to be pointers");
static_assert(std::is_pointer<shmem_team_t>::value, "bindings need handles to be pointers");
static_assert(std::is_same<decltype(shmem_g(&constant, 0)), double>::value,
              "a const source selects its type");
static_assert(std::is_same<decltype(&shmem_int_wait_until), void (*)(int*, int, int)>::value,
              "a routine has one type");

// Has no return statement, which is only quiet if shmem_global_exit is known not to return.
int leave() {
    shmem_global_exit(0);
}

} // namespace

int main() {
    shmem_init();
    shmem_p(context, array, shmem_atomic_fetch_add(array, 1, 0), 0);
    shmem_wait_until(array, SHMEM_CMP_EQ, 0);
    shmem_wait_until(&flag, SHMEM_CMP_EQ, 0);
    shmem_long_wait(&flag, 0);
    const auto take = shmem_set_lock; // no overload makes this ambiguous
    take(array);
    shmem_sync(SHMEM_TEAM_WORLD);
    shmem_sync(0, 0, 1, array);
    shmem_sum_reduce(SHMEM_TEAM_WORLD, z, z, 1);
    shmem_complexd_prod_to_all(z, z, 1, 0, 0, 1, z + 1, array);
    shmem_complexf_sum_reduce(SHMEM_TEAM_WORLD, &w, &w, 1);
    return leave();
}
