/* The operations that compile into the caller: p, g, atomics, short transfers of a constant size, fence and
 * quiet. Each tries the direct route, and otherwise calls the exported routine of the same name, which also
 * diagnoses bad arguments. Define SHMEM_NO_INLINE to always call. */
#ifndef ISOSHMEM_INLINE_H
#define ISOSHMEM_INLINE_H

#include "atomics.h"
#include "contexts.h"
#include "deprecated.h"
#include "inline_table.h"
#include "rma.h"

#if defined(__GNUC__) && defined(__OPTIMIZE__) && !defined(__NO_INLINE__) && !defined(SHMEM_NO_INLINE) &&    \
    !defined(__CUDACC__)

/* Keeps a program's own choice of warnings away from these bodies. */
#pragma GCC system_header

/* clang-format off */

/* Such a body is only ever inlined. The name still refers to the exported routine, and a profiling tool may
 * define it again. */
#define ISOSHMEM_INLINE extern __inline__ __attribute__((__gnu_inline__, __always_inline__, __artificial__))

#ifdef __cplusplus
extern "C" {
#endif

/* Sets *remote to pe's copy of address as mapped here, if the table has it. */
ISOSHMEM_INLINE int isoshmem_find(const volatile void* address, int pe, int atomic, char** remote) {
    const struct isoshmem_inline_table* table = &isoshmem_inline_v1;
    const unsigned entry = (unsigned)pe % ISOSHMEM_INLINE_PEERS;
    uintptr_t offset;
    const isoshmem_span_t tag = __atomic_load_n(&table->peers[entry].tag, __ATOMIC_RELAXED);
    if (__builtin_expect((uintptr_t)tag != (unsigned)pe, 0)) {
        return 0;
    }
#define ISOSHMEM_TRY_SEGMENT(segment) \
    offset = (uintptr_t)address - (uintptr_t)table->segments[segment].base; \
    if (__builtin_expect(offset < (uintptr_t)table->segments[segment].limit[atomic], 1)) { \
        *remote = table->peers[entry].mapped[segment] + offset; \
        return 1; \
    }
    ISOSHMEM_TRY_SEGMENT(0)
    ISOSHMEM_TRY_SEGMENT(1)
    ISOSHMEM_TRY_SEGMENT(2)
#undef ISOSHMEM_TRY_SEGMENT
    return 0;
}

ISOSHMEM_INLINE int isoshmem_all_direct(void) {
    return __builtin_expect(__atomic_load_n(&isoshmem_inline_v1.all_direct, __ATOMIC_RELAXED) != 0, 1);
}

ISOSHMEM_INLINE int isoshmem_is_world_context(shmem_ctx_t ctx) {
    return __builtin_expect(isoshmem_inline_v1.contexts[(uintptr_t)ctx % ISOSHMEM_INLINE_CONTEXTS] == ctx, 1);
}

/* The direct route for each family. A body returns if it has done the work. Blocking reads acquire, so that
 * what the program reads next is no older; writes are ordered by fence and quiet alone. */
#define ISOSHMEM_IF_DATA(address) if (isoshmem_find(address, pe, 0, &isoshmem_at))
#define ISOSHMEM_IF_ATOMIC(address) if (isoshmem_find(address, pe, 1, &isoshmem_at))
#define ISOSHMEM_IF_SHORT(T, address) \
    if (__builtin_constant_p(nelems) && nelems - 1 < ISOSHMEM_INLINE_BYTES / sizeof(T)) ISOSHMEM_IF_DATA(address)

#define ISOSHMEM_DIRECT_p(T) ISOSHMEM_IF_DATA(dest) { *(volatile T*)isoshmem_at = value; return; }
#define ISOSHMEM_DIRECT_g(T) ISOSHMEM_IF_DATA(source) { \
        typedef T __attribute__((__may_alias__)) isoshmem_any; \
        const T isoshmem_value = *(const volatile isoshmem_any*)isoshmem_at; \
        ISOSHMEM_THREAD_FENCE(__ATOMIC_ACQUIRE); \
        return isoshmem_value; \
    }
#define ISOSHMEM_DIRECT_put(T) ISOSHMEM_IF_SHORT(T, dest) { \
        __builtin_memmove(isoshmem_at, source, nelems * sizeof(T)); \
        __atomic_signal_fence(__ATOMIC_SEQ_CST); \
        return; \
    }
#define ISOSHMEM_DIRECT_get(T) ISOSHMEM_IF_SHORT(T, source) { \
        __builtin_memmove(dest, isoshmem_at, nelems * sizeof(T)); \
        ISOSHMEM_THREAD_FENCE(__ATOMIC_ACQUIRE); \
        return; \
    }
#define ISOSHMEM_DIRECT_put_nbi ISOSHMEM_DIRECT_put
#define ISOSHMEM_DIRECT_get_nbi ISOSHMEM_DIRECT_get

/* An atomic computes isoshmem_old and then drops it, returns it or stores it. */
#define ISOSHMEM_AMO(T, address, step, finish) ISOSHMEM_IF_ATOMIC(address) { \
        T* const isoshmem_target = (T*)isoshmem_at; \
        T isoshmem_old; \
        step; \
        finish; \
    }
#define ISOSHMEM_RETURN_OLD return isoshmem_old
#define ISOSHMEM_STORE_OLD *fetch = isoshmem_old; return
#define ISOSHMEM_LOAD __atomic_load(isoshmem_target, &isoshmem_old, __ATOMIC_ACQUIRE)
#define ISOSHMEM_SWAP __atomic_exchange(isoshmem_target, &value, &isoshmem_old, __ATOMIC_ACQUIRE)
#define ISOSHMEM_COMPARE_SWAP isoshmem_old = cond; \
    __atomic_compare_exchange_n(isoshmem_target, &isoshmem_old, value, 0, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE)
#define ISOSHMEM_UPDATE(T, builtin, operand) \
    ISOSHMEM_IF_ATOMIC(dest) { builtin((T*)isoshmem_at, operand, __ATOMIC_RELAXED); return; }
#define ISOSHMEM_FETCH(T, builtin, operand, finish) \
    ISOSHMEM_AMO(T, dest, isoshmem_old = builtin(isoshmem_target, operand, __ATOMIC_ACQUIRE), finish)

#define ISOSHMEM_DIRECT_atomic_set(T) \
    ISOSHMEM_IF_ATOMIC(dest) { __atomic_store((T*)isoshmem_at, &value, __ATOMIC_RELAXED); return; }
#define ISOSHMEM_DIRECT_atomic_fetch(T) ISOSHMEM_AMO(T, source, ISOSHMEM_LOAD, ISOSHMEM_RETURN_OLD)
#define ISOSHMEM_DIRECT_atomic_fetch_nbi(T) ISOSHMEM_AMO(T, source, ISOSHMEM_LOAD, ISOSHMEM_STORE_OLD)
#define ISOSHMEM_DIRECT_atomic_swap(T) ISOSHMEM_AMO(T, dest, ISOSHMEM_SWAP, ISOSHMEM_RETURN_OLD)
#define ISOSHMEM_DIRECT_atomic_swap_nbi(T) ISOSHMEM_AMO(T, dest, ISOSHMEM_SWAP, ISOSHMEM_STORE_OLD)
#define ISOSHMEM_DIRECT_atomic_compare_swap(T) ISOSHMEM_AMO(T, dest, ISOSHMEM_COMPARE_SWAP, ISOSHMEM_RETURN_OLD)
#define ISOSHMEM_DIRECT_atomic_compare_swap_nbi(T) ISOSHMEM_AMO(T, dest, ISOSHMEM_COMPARE_SWAP, ISOSHMEM_STORE_OLD)
#define ISOSHMEM_DIRECT_atomic_inc(T) ISOSHMEM_UPDATE(T, __atomic_fetch_add, 1)
#define ISOSHMEM_DIRECT_atomic_add(T) ISOSHMEM_UPDATE(T, __atomic_fetch_add, value)
#define ISOSHMEM_DIRECT_atomic_and(T) ISOSHMEM_UPDATE(T, __atomic_fetch_and, value)
#define ISOSHMEM_DIRECT_atomic_or(T) ISOSHMEM_UPDATE(T, __atomic_fetch_or, value)
#define ISOSHMEM_DIRECT_atomic_xor(T) ISOSHMEM_UPDATE(T, __atomic_fetch_xor, value)
#define ISOSHMEM_DIRECT_atomic_fetch_inc(T) ISOSHMEM_FETCH(T, __atomic_fetch_add, 1, ISOSHMEM_RETURN_OLD)
#define ISOSHMEM_DIRECT_atomic_fetch_add(T) ISOSHMEM_FETCH(T, __atomic_fetch_add, value, ISOSHMEM_RETURN_OLD)
#define ISOSHMEM_DIRECT_atomic_fetch_and(T) ISOSHMEM_FETCH(T, __atomic_fetch_and, value, ISOSHMEM_RETURN_OLD)
#define ISOSHMEM_DIRECT_atomic_fetch_or(T) ISOSHMEM_FETCH(T, __atomic_fetch_or, value, ISOSHMEM_RETURN_OLD)
#define ISOSHMEM_DIRECT_atomic_fetch_xor(T) ISOSHMEM_FETCH(T, __atomic_fetch_xor, value, ISOSHMEM_RETURN_OLD)
#define ISOSHMEM_DIRECT_atomic_fetch_inc_nbi(T) ISOSHMEM_FETCH(T, __atomic_fetch_add, 1, ISOSHMEM_STORE_OLD)
#define ISOSHMEM_DIRECT_atomic_fetch_add_nbi(T) ISOSHMEM_FETCH(T, __atomic_fetch_add, value, ISOSHMEM_STORE_OLD)
#define ISOSHMEM_DIRECT_atomic_fetch_and_nbi(T) ISOSHMEM_FETCH(T, __atomic_fetch_and, value, ISOSHMEM_STORE_OLD)
#define ISOSHMEM_DIRECT_atomic_fetch_or_nbi(T) ISOSHMEM_FETCH(T, __atomic_fetch_or, value, ISOSHMEM_STORE_OLD)
#define ISOSHMEM_DIRECT_atomic_fetch_xor_nbi(T) ISOSHMEM_FETCH(T, __atomic_fetch_xor, value, ISOSHMEM_STORE_OLD)

#define ISOSHMEM_DIRECT_fetch ISOSHMEM_DIRECT_atomic_fetch
#define ISOSHMEM_DIRECT_set ISOSHMEM_DIRECT_atomic_set
#define ISOSHMEM_DIRECT_swap ISOSHMEM_DIRECT_atomic_swap
#define ISOSHMEM_DIRECT_cswap ISOSHMEM_DIRECT_atomic_compare_swap
#define ISOSHMEM_DIRECT_finc ISOSHMEM_DIRECT_atomic_fetch_inc
#define ISOSHMEM_DIRECT_inc ISOSHMEM_DIRECT_atomic_inc
#define ISOSHMEM_DIRECT_fadd ISOSHMEM_DIRECT_atomic_fetch_add
#define ISOSHMEM_DIRECT_add ISOSHMEM_DIRECT_atomic_add

/* GCC refuses a fence under ThreadSanitizer, which does not see other processes anyway. */
#ifdef __SANITIZE_THREAD__
#define ISOSHMEM_THREAD_FENCE(order) __sync_synchronize()
#else
#define ISOSHMEM_THREAD_FENCE(order) __atomic_thread_fence(order)
#endif

/* Calls the exported routine. The empty asm hides which, or the compiler would take the call for recursion. */
#define ISOSHMEM_CALL(result, name, parameters, arguments) { \
        result (*isoshmem_exported) parameters = name; \
        __asm__("" : "+r"(isoshmem_exported)); \
        return isoshmem_exported arguments; \
    }

#define ISOSHMEM_INLINE_IF(condition, direct, result, name, parameters, arguments) \
    ISOSHMEM_INLINE result name parameters { \
        char* isoshmem_at __attribute__((__unused__)); \
        if (condition) { direct } \
        ISOSHMEM_CALL(result, name, parameters, arguments) \
    }

#define ISOSHMEM_INLINE_ROW(result, stem, family, T, parameters, arguments) \
    ISOSHMEM_INLINE_IF(1, ISOSHMEM_DIRECT##family(T), result, shmem##stem, parameters, arguments)

#define ISOSHMEM_INLINE_ROW_WITH_CTX(result, stem, family, T, parameters, arguments) \
    ISOSHMEM_INLINE_ROW(result, stem, family, T, parameters, arguments) \
    ISOSHMEM_INLINE_IF(isoshmem_is_world_context(ctx), ISOSHMEM_DIRECT##family(T), result, shmem_ctx##stem, \
                       (shmem_ctx_t ctx, ISOSHMEM_UNPACK parameters), (ctx, ISOSHMEM_UNPACK arguments))

ISOSHMEM_UNSTRIDED_RMA_TABLE(ISOSHMEM_INLINE_ROW_WITH_CTX)
ISOSHMEM_AMO_TABLE(ISOSHMEM_INLINE_ROW_WITH_CTX)
#ifndef SHMEM_DEPRECATION_WARNINGS
ISOSHMEM_OLD_AMO_TABLE(ISOSHMEM_INLINE_ROW)
#endif

/* Fence keeps earlier stores ahead of later ones; quiet keeps them ahead of later loads as well. */
#define ISOSHMEM_INLINE_ORDERING(stem, order) \
    ISOSHMEM_INLINE_IF(isoshmem_all_direct(), \
                       ISOSHMEM_THREAD_FENCE(order); return;, void, shmem##stem, (void), ()) \
    ISOSHMEM_INLINE_IF(isoshmem_all_direct() && isoshmem_is_world_context(ctx), \
                       ISOSHMEM_THREAD_FENCE(order); return;, void, shmem_ctx##stem, (shmem_ctx_t ctx), (ctx))

ISOSHMEM_INLINE_ORDERING(_fence, __ATOMIC_RELEASE)
ISOSHMEM_INLINE_ORDERING(_quiet, __ATOMIC_SEQ_CST)

#ifdef __cplusplus
}
#endif

/* clang-format on */

#endif
#endif
