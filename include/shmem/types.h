/* The table of types. Each list calls X(F, type, name) for its members.
 *
 * A BASIC list holds types that are distinct to the compiler, which generic selection and overloading need.
 * The full list adds their other names, such as int64_t. */
#ifndef ISOSHMEM_TYPES_H
#define ISOSHMEM_TYPES_H

#include "abi.h"

#include <stddef.h>
#include <stdint.h>

__extension__ typedef float _Complex isoshmem_complexf_t;
__extension__ typedef double _Complex isoshmem_complexd_t;

/* clang-format off */

/* Arithmetic and bitwise atomics. */
#define ISOSHMEM_BASIC_AMO_TYPES(X, F) \
    X(F, int, _int) X(F, long, _long) X(F, long long, _longlong) \
    X(F, unsigned int, _uint) X(F, unsigned long, _ulong) X(F, unsigned long long, _ulonglong)
#define ISOSHMEM_AMO_ALIASES(X, F) \
    X(F, int32_t, _int32) X(F, int64_t, _int64) X(F, uint32_t, _uint32) X(F, uint64_t, _uint64) \
    X(F, size_t, _size) X(F, ptrdiff_t, _ptrdiff)
#define ISOSHMEM_AMO_TYPES(X, F) ISOSHMEM_BASIC_AMO_TYPES(X, F) ISOSHMEM_AMO_ALIASES(X, F)

/* Atomic fetch, set and swap. */
#define ISOSHMEM_FLOAT_AMO_TYPES(X, F) X(F, float, _float) X(F, double, _double)
#define ISOSHMEM_BASIC_EXTENDED_AMO_TYPES(X, F) ISOSHMEM_BASIC_AMO_TYPES(X, F) ISOSHMEM_FLOAT_AMO_TYPES(X, F)
#define ISOSHMEM_EXTENDED_AMO_TYPES(X, F) ISOSHMEM_AMO_TYPES(X, F) ISOSHMEM_FLOAT_AMO_TYPES(X, F)

/* Wait and test. */
#define ISOSHMEM_BASIC_SYNC_TYPES(X, F) \
    ISOSHMEM_BASIC_AMO_TYPES(X, F) X(F, short, _short) X(F, unsigned short, _ushort)
#define ISOSHMEM_SYNC_TYPES(X, F) ISOSHMEM_BASIC_SYNC_TYPES(X, F) ISOSHMEM_AMO_ALIASES(X, F)

/* Bitwise reductions. */
#define ISOSHMEM_BASIC_INTEGER_TYPES(X, F) \
    ISOSHMEM_BASIC_SYNC_TYPES(X, F) X(F, char, _char) X(F, signed char, _schar) X(F, unsigned char, _uchar)
#define ISOSHMEM_INTEGER_TYPES(X, F) \
    ISOSHMEM_BASIC_INTEGER_TYPES(X, F) ISOSHMEM_AMO_ALIASES(X, F) \
    X(F, int8_t, _int8) X(F, int16_t, _int16) X(F, uint8_t, _uint8) X(F, uint16_t, _uint16)

/* Transfers, data-moving collectives, min and max. */
#define ISOSHMEM_REAL_TYPES(X, F) ISOSHMEM_FLOAT_AMO_TYPES(X, F) X(F, long double, _longdouble)
#define ISOSHMEM_BASIC_RMA_TYPES(X, F) ISOSHMEM_BASIC_INTEGER_TYPES(X, F) ISOSHMEM_REAL_TYPES(X, F)
#define ISOSHMEM_RMA_TYPES(X, F) ISOSHMEM_INTEGER_TYPES(X, F) ISOSHMEM_REAL_TYPES(X, F)

/* Sums, products and scans. */
#define ISOSHMEM_COMPLEX_TYPES(X, F) X(F, isoshmem_complexf_t, _complexf) X(F, isoshmem_complexd_t, _complexd)
#define ISOSHMEM_BASIC_ARITHMETIC_TYPES(X, F) ISOSHMEM_BASIC_RMA_TYPES(X, F) ISOSHMEM_COMPLEX_TYPES(X, F)
#define ISOSHMEM_ARITHMETIC_TYPES(X, F) ISOSHMEM_RMA_TYPES(X, F) ISOSHMEM_COMPLEX_TYPES(X, F)

/* The deprecated waits and reductions. */
#define ISOSHMEM_OLD_INTEGER_TYPES(X, F) \
    X(F, short, _short) X(F, int, _int) X(F, long, _long) X(F, long long, _longlong)

/* Untyped transfers, such as shmem_put64: X(F, a type of that size, bits). */
typedef struct { uint64_t isoshmem_halves[2]; } isoshmem_128_bits_t;
#define ISOSHMEM_SIZES(X, F) \
    X(F, uint8_t, 8) X(F, uint16_t, 16) X(F, uint32_t, 32) X(F, uint64_t, 64) X(F, isoshmem_128_bits_t, 128)

/* clang-format on */

#endif
