/* The type-generic routines as C++ overloads, and the complex reductions for std::complex. Each has the
 * contract of the typed routine that it calls. */
#ifndef ISOSHMEM_OVERLOADS_H
#define ISOSHMEM_OVERLOADS_H

#include "../atomics.h"
#include "../collectives.h"
#include "../deprecated.h"
#include "../rma.h"
#include "../signals.h"
#include "../sync.h"

/* clang-format off */

extern "C++" {

/* Templates, so that they can stand beside the C functions that have the same name and parameters. */
#define ISOSHMEM_OVERLOAD_OF(name, result, family, parameters, arguments) \
    template <class = void> \
    inline __attribute__((__always_inline__)) result shmem##family parameters { return name arguments; }

#define ISOSHMEM_OVERLOAD(result, stem, family, T, parameters, arguments) \
    ISOSHMEM_OVERLOAD_OF(shmem##stem, result, family, parameters, arguments)

#define ISOSHMEM_OLD_OVERLOAD(result, stem, family, T, parameters, arguments) \
    ISOSHMEM_OVERLOAD_OF(shmem##stem, ISOSHMEM_DEPRECATED result, family, parameters, arguments)

#define ISOSHMEM_CTX_OVERLOAD(result, stem, family, T, parameters, arguments) \
    ISOSHMEM_OVERLOAD_OF(shmem_ctx##stem, result, family, (shmem_ctx_t ctx, ISOSHMEM_UNPACK parameters), \
                         (ctx, ISOSHMEM_UNPACK arguments))

#define ISOSHMEM_CTX_FAMILIES(F) \
    ISOSHMEM_BASIC_RMA_TYPES(ISOSHMEM_SCALAR_RMA, F) \
    ISOSHMEM_BASIC_RMA_TYPES(ISOSHMEM_CONTIGUOUS_RMA, F) \
    ISOSHMEM_BASIC_RMA_TYPES(ISOSHMEM_STRIDED_RMA, F) \
    ISOSHMEM_BASIC_RMA_TYPES(ISOSHMEM_PUT_SIGNAL, F) \
    ISOSHMEM_BASIC_EXTENDED_AMO_TYPES(ISOSHMEM_EXTENDED_AMO, F) \
    ISOSHMEM_BASIC_AMO_TYPES(ISOSHMEM_INTEGER_AMO, F)

ISOSHMEM_CTX_FAMILIES(ISOSHMEM_OVERLOAD)
ISOSHMEM_CTX_FAMILIES(ISOSHMEM_CTX_OVERLOAD)
ISOSHMEM_BARE_SIGNALS(ISOSHMEM_CTX_OVERLOAD)
ISOSHMEM_BASIC_SYNC_TYPES(ISOSHMEM_WAIT_AND_TEST, ISOSHMEM_OVERLOAD)
ISOSHMEM_BASIC_RMA_TYPES(ISOSHMEM_MOVING_COLLECTIVES, ISOSHMEM_OVERLOAD)
ISOSHMEM_BASIC_INTEGER_TYPES(ISOSHMEM_BITWISE_REDUCTIONS, ISOSHMEM_OVERLOAD)
ISOSHMEM_BASIC_RMA_TYPES(ISOSHMEM_ORDERED_REDUCTIONS, ISOSHMEM_OVERLOAD)
ISOSHMEM_BASIC_ARITHMETIC_TYPES(ISOSHMEM_ARITHMETIC_REDUCTIONS, ISOSHMEM_OVERLOAD)
ISOSHMEM_OVERLOAD_OF(shmem_team_sync, int, _sync, (shmem_team_t team), (team))

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
ISOSHMEM_BASIC_EXTENDED_AMO_TYPES(ISOSHMEM_OLD_EXTENDED_AMO, ISOSHMEM_OLD_OVERLOAD)
ISOSHMEM_BASIC_AMO_TYPES(ISOSHMEM_OLD_INTEGER_AMO, ISOSHMEM_OLD_OVERLOAD)

/* std::complex has the layout of _Complex. Deducing the template spares every program <complex>. */
#define ISOSHMEM_COMPLEX_TEAM_FORM(name, target, real, N) \
    template <template <class> class Complex> \
    int name(shmem_team_t team, Complex<real>* dest, const Complex<real>* source, size_t nelems) { \
        static_assert(sizeof(*dest) == sizeof(isoshmem##N##_t), "not a complex number"); \
        return target(team, reinterpret_cast<isoshmem##N##_t*>(dest), \
                      reinterpret_cast<const isoshmem##N##_t*>(source), nelems); \
    }
#define ISOSHMEM_COMPLEX_TEAM_FORMS(real, N, family) \
    ISOSHMEM_COMPLEX_TEAM_FORM(shmem##N##family, shmem##N##family, real, N) \
    ISOSHMEM_COMPLEX_TEAM_FORM(shmem##family, shmem##N##family, real, N)
#define ISOSHMEM_COMPLEX_TO_ALL(real, N, family) \
    template <template <class> class Complex> \
    void shmem##N##family(Complex<real>* dest, const Complex<real>* source, int nreduce, ISOSHMEM_ACTIVE_SET, \
                          void* pWrk, long* pSync) { \
        static_assert(sizeof(*dest) == sizeof(isoshmem##N##_t), "not a complex number"); \
        shmem##N##family(reinterpret_cast<isoshmem##N##_t*>(dest), \
                         reinterpret_cast<const isoshmem##N##_t*>(source), nreduce, PE_start, logPE_stride, \
                         PE_size, static_cast<isoshmem##N##_t*>(pWrk), pSync); \
    }
#define ISOSHMEM_COMPLEX_FORMS(real, N) \
    ISOSHMEM_COMPLEX_TEAM_FORMS(real, N, _sum_reduce) \
    ISOSHMEM_COMPLEX_TEAM_FORMS(real, N, _prod_reduce) \
    ISOSHMEM_COMPLEX_TEAM_FORMS(real, N, _sum_inscan) \
    ISOSHMEM_COMPLEX_TEAM_FORMS(real, N, _sum_exscan) \
    ISOSHMEM_COMPLEX_TO_ALL(real, N, _sum_to_all) \
    ISOSHMEM_COMPLEX_TO_ALL(real, N, _prod_to_all)

ISOSHMEM_COMPLEX_FORMS(float, _complexf)
ISOSHMEM_COMPLEX_FORMS(double, _complexd)
#pragma GCC diagnostic pop
}

/* clang-format on */

#endif
