/* OpenSHMEM 1.3's waits and locks took pointers to volatile. Passing one now is a warning in C but would be
 * an error in C++, for which this header is.
 *
 * Overloading the routines themselves would make their addresses ambiguous. So a macro turns each call to a
 * second name, which is overloaded. That name has the routine's symbol, so a tool can still define it.
 * pshmem.h takes the macros away again. */
#ifndef ISOSHMEM_VOLATILE_H
#define ISOSHMEM_VOLATILE_H

#include "overloads.h"

/* clang-format off */

#define ISOSHMEM_VOLATILE_FORM(result, stem, T, parameters, arguments) \
    ISOSHMEM_EXPORT result isoshmem##stem(T* ISOSHMEM_UNPACK parameters) __asm__("shmem" #stem); \
    extern "C++" template <class = void> \
    inline __attribute__((__always_inline__)) result isoshmem##stem(volatile T* ISOSHMEM_UNPACK parameters) { \
        return shmem##stem(const_cast<T*> ISOSHMEM_UNPACK arguments); \
    }

#define ISOSHMEM_VOLATILE_WAIT(result, stem, family, T, parameters, arguments) \
    ISOSHMEM_VOLATILE_FORM(ISOSHMEM_DEPRECATED void, stem, T, (ivar, T cmp_value), ((ivar), cmp_value))

#define ISOSHMEM_VOLATILE_WAIT_UNTIL(unused, T, N) \
    ISOSHMEM_VOLATILE_FORM(void, N##_wait_until, T, (ivar, int cmp, T cmp_value), ((ivar), cmp, cmp_value))

/* The type-generic names are overloaded in any case. */
#define ISOSHMEM_VOLATILE_GENERIC(result, name, family, T) \
    ISOSHMEM_OVERLOAD_OF(name, result, family, (volatile T* ivar, int cmp, T cmp_value), \
                         (const_cast<T*>(ivar), cmp, cmp_value))
#define ISOSHMEM_VOLATILE_GENERICS(unused, T, N) \
    ISOSHMEM_VOLATILE_GENERIC(void, shmem##N##_wait_until, _wait_until, T) \
    ISOSHMEM_VOLATILE_GENERIC(int, shmem##N##_test, _test, T)

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
ISOSHMEM_OLD_SYNC_TABLE(ISOSHMEM_VOLATILE_WAIT)
#pragma GCC diagnostic pop
ISOSHMEM_OLD_INTEGER_TYPES(ISOSHMEM_VOLATILE_WAIT_UNTIL, )
ISOSHMEM_VOLATILE_FORM(void, _set_lock, long, (lock), ((lock)))
ISOSHMEM_VOLATILE_FORM(int, _test_lock, long, (lock), ((lock)))
ISOSHMEM_VOLATILE_FORM(void, _clear_lock, long, (lock), ((lock)))

extern "C++" {
ISOSHMEM_BASIC_SYNC_TYPES(ISOSHMEM_VOLATILE_GENERICS, )
}

#define shmem_set_lock(...) isoshmem_set_lock(__VA_ARGS__)
#define shmem_test_lock(...) isoshmem_test_lock(__VA_ARGS__)
#define shmem_clear_lock(...) isoshmem_clear_lock(__VA_ARGS__)
#define shmem_wait(...) isoshmem_wait(__VA_ARGS__)
#define shmem_short_wait(...) isoshmem_short_wait(__VA_ARGS__)
#define shmem_int_wait(...) isoshmem_int_wait(__VA_ARGS__)
#define shmem_long_wait(...) isoshmem_long_wait(__VA_ARGS__)
#define shmem_longlong_wait(...) isoshmem_longlong_wait(__VA_ARGS__)
#define shmem_short_wait_until(...) isoshmem_short_wait_until(__VA_ARGS__)
#define shmem_int_wait_until(...) isoshmem_int_wait_until(__VA_ARGS__)
#define shmem_long_wait_until(...) isoshmem_long_wait_until(__VA_ARGS__)
#define shmem_longlong_wait_until(...) isoshmem_longlong_wait_until(__VA_ARGS__)

/* clang-format on */

#endif
