// The routines that exist for several types. Each table pairs Fortran's name of a type with C's.
#include "fortran/binding.hpp"

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

namespace isoshmem::fortran {
namespace {

#ifdef __SIZEOF_FLOAT128__
using Real16 = __float128;
#else
using Real16 = long double;
#endif

// The C API has no such type everywhere. Each member fetches and combines all sources, in order.
void real16_to_all(const auto& combine, Real16* dest, const Real16* source, int count, int start,
                   int log_stride, int size, long* sync) {
    shmem_sync(start, log_stride, size, sync);
    const int distance = shmem_my_pe() - start;
    if (distance < 0 || distance % (1 << log_stride) != 0 || distance >> log_stride >= size) {
        return;
    }
    std::vector<Real16> result(count_of(count));
    std::vector<Real16> operand(result.size());
    shmem_get128(result.data(), source, result.size(), start);
    for (int member = 1; member < size; ++member) {
        shmem_get128(operand.data(), source, operand.size(), start + (member << log_stride));
        std::ranges::transform(result, operand, result.begin(), combine);
    }
    shmem_sync(start, log_stride, size, sync);
    std::ranges::copy(result, dest);
}

constexpr auto real16_sum = std::plus<>();
constexpr auto real16_prod = std::multiplies<>();

// The result must not depend on the order of the operands: a NaN wins, and -0 is below +0.
constexpr auto real16_max = [](Real16 left, Real16 right) -> Real16 {
    if (left == right) {
        return left == 0 ? left + right : left;
    }
    return left < right || __builtin_isnan(right) ? right : left;
};
constexpr auto real16_min = [](Real16 left, Real16 right) { return -real16_max(-left, -right); };

} // namespace
} // namespace isoshmem::fortran

using namespace isoshmem::fortran;

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types

// Transfers: X(what precedes put or get in the name, what follows it, the suffix of the C routine).
#define STRIDED_TRANSFER_TYPES(X) \
    X(integer_, , 32) X(logical_, , 32) X(real_, , 32) X(double_, , 64) X(complex_, , 64) \
    X(, 4, 32) X(, 8, 64) X(, 32, 32) X(, 64, 64) X(, 128, 128)
#define TRANSFER_TYPES(X) STRIDED_TRANSFER_TYPES(X) X(character_, , mem) X(, mem, mem) X(, , 64)

#define CONTIGUOUS(name, routine) \
    ISOSHMEM_FORTRAN void shmem_##name(void* dest, const void* source, Integer nelems, Integer pe) { \
        shmem_##routine(dest, source, count_of(nelems), pe); \
    }
#define TRANSFERS(before, after, C) \
    CONTIGUOUS(before##put##after##_, put##C) CONTIGUOUS(before##put##after##_nbi_, put##C##_nbi) \
    CONTIGUOUS(before##get##after##_, get##C) CONTIGUOUS(before##get##after##_nbi_, get##C##_nbi)
TRANSFER_TYPES(TRANSFERS)

#define STRIDED(name, routine) \
    ISOSHMEM_FORTRAN void shmem_##name(void* dest, const void* source, Integer dst, Integer sst, Integer nelems, \
                                       Integer pe) { \
        shmem_##routine(dest, source, dst, sst, count_of(nelems), pe); \
    }
#define STRIDED_TRANSFERS(before, after, C) STRIDED(before##iput##after##_, iput##C) STRIDED(before##iget##after##_, iget##C)
STRIDED_TRANSFER_TYPES(STRIDED_TRANSFERS)

// X(Fortran's name, the C type, C's name).
#define INTEGER_TYPES(X) X(int4_, int, int) X(int8_, long, long)
#define REAL_TYPES(X) X(real4_, float, float) X(real8_, double, double)
#define COMPLEX_TYPES(X) X(comp4_, isoshmem_complexf_t, complexf) X(comp8_, isoshmem_complexd_t, complexd)

#define WITH_VALUE(result, F, T, name, routine) \
    ISOSHMEM_FORTRAN result shmem_##F##name(T* dest, const T& value, Integer pe) { return routine(dest, value, pe); }
#define WITHOUT_VALUE(result, F, T, name, routine) \
    ISOSHMEM_FORTRAN result shmem_##F##name(T* dest, Integer pe) { return routine(dest, pe); }
#define SWAP(F, T, C) WITH_VALUE(T, F, T, swap_, shmem_##C##_atomic_swap)
#define EXTENDED_ATOMICS(F, T, C) \
    SWAP(F, T, C) \
    WITH_VALUE(void, F, T, set_, shmem_##C##_atomic_set) \
    WITHOUT_VALUE(T, F, T, fetch_, shmem_##C##_atomic_fetch)
#define INTEGER_ATOMICS(F, T, C) \
    WITH_VALUE(void, F, T, add_, shmem_##C##_atomic_add) \
    WITH_VALUE(T, F, T, fadd_, shmem_##C##_atomic_fetch_add) \
    WITHOUT_VALUE(void, F, T, inc_, shmem_##C##_atomic_inc) \
    WITHOUT_VALUE(T, F, T, finc_, shmem_##C##_atomic_fetch_inc) \
    ISOSHMEM_FORTRAN T shmem_##F##cswap_(T* dest, const T& cond, const T& value, Integer pe) { \
        return shmem_##C##_atomic_compare_swap(dest, cond, value, pe); \
    }
INTEGER_TYPES(EXTENDED_ATOMICS) REAL_TYPES(EXTENDED_ATOMICS) INTEGER_TYPES(INTEGER_ATOMICS) SWAP(, int, int)

#define WAITS(F, T, C) \
    ISOSHMEM_FORTRAN void shmem_##F##wait_(T* ivar, const T& value) { shmem_##C##_wait(ivar, value); } \
    ISOSHMEM_FORTRAN void shmem_##F##wait_until_(T* ivar, Integer cmp, const T& value) { \
        shmem_##C##_wait_until(ivar, cmp, value); \
    }
INTEGER_TYPES(WAITS) WAITS(, int, int)

#define ACTIVE_SET Integer start, Integer log_stride, Integer size

#define COLLECTIVE(name, S, C) \
    ISOSHMEM_FORTRAN void shmem_##name##S##_(void* dest, const void* source, Integer nelems, ACTIVE_SET, long* sync) { \
        shmem_##name##C(dest, source, count_of(nelems), start, log_stride, size, sync); \
    }
#define COLLECTIVES(S, C) \
    COLLECTIVE(collect, S, C) COLLECTIVE(fcollect, S, C) COLLECTIVE(alltoall, S, C) \
    ISOSHMEM_FORTRAN void shmem_broadcast##S##_(void* dest, const void* source, Integer nelems, Integer root, \
                                                ACTIVE_SET, long* sync) { \
        shmem_broadcast##C(dest, source, count_of(nelems), root, start, log_stride, size, sync); \
    } \
    ISOSHMEM_FORTRAN void shmem_alltoalls##S##_(void* dest, const void* source, Integer dst, Integer sst, \
                                                Integer nelems, ACTIVE_SET, long* sync) { \
        shmem_alltoalls##C(dest, source, dst, sst, count_of(nelems), start, log_stride, size, sync); \
    }
COLLECTIVES(4, 32) COLLECTIVES(8, 64) COLLECTIVES(32, 32) COLLECTIVES(64, 64)

#define REDUCTION(F, T, C, op) \
    ISOSHMEM_FORTRAN void shmem_##F##op##all_(T* dest, const T* source, Integer nreduce, ACTIVE_SET, T* work, long* sync) { \
        shmem_##C##_##op##all(dest, source, nreduce, start, log_stride, size, work, sync); \
    }
#define BITWISE(F, T, C) REDUCTION(F, T, C, and_to_) REDUCTION(F, T, C, or_to_) REDUCTION(F, T, C, xor_to_)
#define ORDERED(F, T, C) REDUCTION(F, T, C, max_to_) REDUCTION(F, T, C, min_to_)
#define ARITHMETIC(F, T, C) REDUCTION(F, T, C, sum_to_) REDUCTION(F, T, C, prod_to_)
INTEGER_TYPES(BITWISE) INTEGER_TYPES(ORDERED) REAL_TYPES(ORDERED)
INTEGER_TYPES(ARITHMETIC) REAL_TYPES(ARITHMETIC) COMPLEX_TYPES(ARITHMETIC)

#define REAL16_REDUCTION(op) \
    ISOSHMEM_FORTRAN void shmem_real16_##op##_to_all_(Real16* dest, const Real16* source, Integer nreduce, ACTIVE_SET, \
                                                      Real16*, long* sync) { \
        real16_to_all(real16_##op, dest, source, nreduce, start, log_stride, size, sync); \
    }
REAL16_REDUCTION(sum) REAL16_REDUCTION(prod) REAL16_REDUCTION(max) REAL16_REDUCTION(min)

// NOLINTEND(bugprone-macro-parentheses)
    // clang-format on
