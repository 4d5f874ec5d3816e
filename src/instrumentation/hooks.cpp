// What code that was compiled with -fsanitize=thread calls, for `oshcc --races`. It takes the place of
// ThreadSanitizer's runtime, and is linked statically, so that each of the many calls is a direct one.
//
// It must not need the C++ library, since C and Fortran programs link it too.
#include "diagnostics/races/hooks.hpp"

namespace {

using isoshmem::races::Hooks;
using enum isoshmem::races::ProgramAccess;

// For each depth of the call stack, a hash of the return addresses down to there.
struct Callers {
    std::uint64_t hashes[256];
    std::uint8_t depth;
};

constinit thread_local Callers callers{};

[[gnu::noinline, gnu::cold]] void notify(const volatile void* address, std::size_t size,
                                         isoshmem::races::ProgramAccess access, const void* site) {
    if (const Hooks::Notify detector = isoshmem_races_v1.notify) {
        detector(address, size, access, site, callers.hashes[callers.depth] | 1);
    }
}

[[gnu::always_inline]] inline bool is_watched(const volatile void* address) {
    return isoshmem_races_v1.marks(Hooks::granule_of(address)).load(std::memory_order_relaxed) != 0;
}

/// Once this is inlined, the return address is the hook's.
[[gnu::always_inline]] inline void before(const volatile void* address, std::size_t size,
                                          isoshmem::races::ProgramAccess access) {
    if (is_watched(address)) [[unlikely]] {
        notify(address, size, access, __builtin_return_address(0));
    }
}

/// A range may begin and end outside a buffer that it covers.
[[gnu::always_inline]] inline void before_range(const void* address, std::size_t size,
                                                isoshmem::races::ProgramAccess access) {
    const auto* const start = static_cast<const char*>(address);
    bool watched = size != 0 && is_watched(start + size - 1);
    for (std::size_t at = 0; at < size && !watched; at += std::size_t{1} << Hooks::granule_bits) {
        watched = is_watched(start + at);
    }
    if (watched) {
        notify(address, size, access, __builtin_return_address(0));
    }
}

} // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the compiler and the linker choose
// the names, and the macros' arguments are types

#define ISOSHMEM_HOOK(name, size, access)                                                                    \
    void __tsan_##name##size(const void* address) {                                                          \
        before(address, size, access);                                                                       \
    }

#define ISOSHMEM_ACCESS_HOOKS(size)                                                                          \
    ISOSHMEM_HOOK(read, size, load)                                                                          \
    ISOSHMEM_HOOK(write, size, store)                                                                        \
    ISOSHMEM_HOOK(unaligned_read, size, load)                                                                \
    ISOSHMEM_HOOK(unaligned_write, size, store)                                                              \
    ISOSHMEM_HOOK(volatile_read, size, flag_load)                                                            \
    ISOSHMEM_HOOK(volatile_write, size, volatile_store)                                                      \
    ISOSHMEM_HOOK(unaligned_volatile_read, size, flag_load)                                                  \
    ISOSHMEM_HOOK(unaligned_volatile_write, size, volatile_store)

// The hook performs an atomic operation. The strongest order serves for whichever was asked for.
#define ISOSHMEM_UPDATE_HOOK(bits, T, name, builtin)                                                         \
    T __tsan_atomic##bits##_##name(volatile T* address, T value, int) {                                      \
        before(address, sizeof(T), atomic_update);                                                           \
        return builtin(address, value, __ATOMIC_SEQ_CST);                                                    \
    }

#define ISOSHMEM_COMPARE_HOOK(bits, T, name)                                                                 \
    int __tsan_atomic##bits##_##name(volatile T* address, T* expected, T value, int, int) {                  \
        before(address, sizeof(T), atomic_update);                                                           \
        return __atomic_compare_exchange_n(address, expected, value, false, __ATOMIC_SEQ_CST,                \
                                           __ATOMIC_SEQ_CST);                                                \
    }

#define ISOSHMEM_ATOMIC_HOOKS(bits, T)                                                                       \
    T __tsan_atomic##bits##_load(const volatile T* address, int) {                                           \
        before(address, sizeof(T), flag_load);                                                               \
        return __atomic_load_n(address, __ATOMIC_SEQ_CST);                                                   \
    }                                                                                                        \
    void __tsan_atomic##bits##_store(volatile T* address, T value, int) {                                    \
        before(address, sizeof(T), atomic_store);                                                            \
        __atomic_store_n(address, value, __ATOMIC_SEQ_CST);                                                  \
    }                                                                                                        \
    T __tsan_atomic##bits##_compare_exchange_val(volatile T* address, T expected, T value, int, int) {       \
        before(address, sizeof(T), atomic_update);                                                           \
        __atomic_compare_exchange_n(address, &expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);   \
        return expected;                                                                                     \
    }                                                                                                        \
    ISOSHMEM_COMPARE_HOOK(bits, T, compare_exchange_strong)                                                  \
    ISOSHMEM_COMPARE_HOOK(bits, T, compare_exchange_weak)                                                    \
    ISOSHMEM_UPDATE_HOOK(bits, T, exchange, __atomic_exchange_n)                                             \
    ISOSHMEM_UPDATE_HOOK(bits, T, fetch_add, __atomic_fetch_add)                                             \
    ISOSHMEM_UPDATE_HOOK(bits, T, fetch_sub, __atomic_fetch_sub)                                             \
    ISOSHMEM_UPDATE_HOOK(bits, T, fetch_and, __atomic_fetch_and)                                             \
    ISOSHMEM_UPDATE_HOOK(bits, T, fetch_or, __atomic_fetch_or)                                               \
    ISOSHMEM_UPDATE_HOOK(bits, T, fetch_xor, __atomic_fetch_xor)                                             \
    ISOSHMEM_UPDATE_HOOK(bits, T, fetch_nand, __atomic_fetch_nand)

// The linker's --wrap sends the program's calls here, and leaves those of shared libraries alone. Clang calls
// the second name, and _FORTIFY_SOURCE the third.
#define ISOSHMEM_MEMORY_HOOKS(name, Second, check_second)                                                    \
    [[gnu::visibility("default")]] void* __real_##name(void*, Second, std::size_t);                          \
    [[gnu::visibility("default")]] void* __real___##name##_chk(void*, Second, std::size_t, std::size_t);     \
    void* __wrap_##name(void* dest, Second second, std::size_t size) {                                       \
        check_second;                                                                                        \
        before_range(dest, size, store);                                                                     \
        return __real_##name(dest, second, size);                                                            \
    }                                                                                                        \
    [[gnu::alias("__wrap_" #name)]] void* __tsan_##name(void*, Second, std::size_t);                         \
    void* __wrap___##name##_chk(void* dest, Second second, std::size_t size, std::size_t room) {             \
        check_second;                                                                                        \
        before_range(dest, size, store);                                                                     \
        return __real___##name##_chk(dest, second, size, room);                                              \
    }

// Each binary has its own, so that a shared library's calls are direct too.
#pragma GCC visibility push(hidden)
extern "C" {

ISOSHMEM_ACCESS_HOOKS(1)
ISOSHMEM_ACCESS_HOOKS(2)
ISOSHMEM_ACCESS_HOOKS(4)
ISOSHMEM_ACCESS_HOOKS(8)
ISOSHMEM_ACCESS_HOOKS(16)

ISOSHMEM_ATOMIC_HOOKS(8, std::uint8_t)
ISOSHMEM_ATOMIC_HOOKS(16, std::uint16_t)
ISOSHMEM_ATOMIC_HOOKS(32, std::uint32_t)
ISOSHMEM_ATOMIC_HOOKS(64, std::uint64_t)

ISOSHMEM_MEMORY_HOOKS(memcpy, const void*, before_range(second, size, load))
ISOSHMEM_MEMORY_HOOKS(memmove, const void*, before_range(second, size, load))
ISOSHMEM_MEMORY_HOOKS(memset, int, void())

void __tsan_init() {
    isoshmem_races_v1.is_instrumented = true;
}

void __tsan_read_range(const void* address, std::size_t size) {
    before_range(address, size, load);
}

void __tsan_write_range(const void* address, std::size_t size) {
    before_range(address, size, store);
}

void __tsan_vptr_read(const void* address) {
    before(address, sizeof address, load);
}

void __tsan_vptr_update(const void* address, const void*) {
    before(address, sizeof address, store);
}

void __tsan_func_entry(const void* return_address) {
    const std::uint64_t above = callers.hashes[callers.depth];
    callers.hashes[++callers.depth] =
        (above + reinterpret_cast<std::uintptr_t>(return_address)) * 0x9e3779b97f4a7c15;
}

void __tsan_func_exit() {
    --callers.depth;
}

void __tsan_atomic_thread_fence(int) {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

void __tsan_atomic_signal_fence(int) {}

// Clang puts these around code that it does not instrument.
void __tsan_ignore_thread_begin() {}
void __tsan_ignore_thread_end() {}

} // extern "C"
#pragma GCC visibility pop

// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)
