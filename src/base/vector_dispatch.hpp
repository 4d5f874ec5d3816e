// Chooses vector instructions at run time, so that one build suits every CPU of its architecture.
#pragma once

namespace isoshmem {

/// Compiles `kernel`, which must be always_inline, for the baseline and for wider vectors. `best()` gives the
/// version for this CPU. Unlike target_clones, this works for templates in Clang and under sanitizers.
template <auto kernel>
struct Vectorised;

template <class Result, class... Args, Result (*kernel)(Args...)>
struct Vectorised<kernel> {
    static Result baseline(Args... args) { return kernel(args...); }

#if defined(__x86_64__)
    [[gnu::target("avx2")]] static Result avx2(Args... args) { return kernel(args...); }

    static auto best() { return __builtin_cpu_supports("avx2") ? avx2 : baseline; }
#else
    static auto best() { return baseline; }
#endif
};

} // namespace isoshmem
