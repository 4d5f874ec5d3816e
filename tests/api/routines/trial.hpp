// What the checks of the typed routines have in common.
//
// Each family of routines, such as _put, has one check, a template called check_put. It is given a routine as
// a function pointer, so that the same check serves every type and every way to spell the call.
#pragma once

#include "harness/pe.hpp"

#include <algorithm>
#include <type_traits>

namespace isoshmem::test {

/// Where routines are tried: a few symmetric arrays, and a context for the routines that take one.
struct Trial {
    static constexpr std::size_t arrays = 3;
    static constexpr std::size_t array_bytes = 8 * KiB;

    std::byte* memory;
    shmem_ctx_t ctx;
};

/// The part of a routine under test that does not depend on its signature.
class Subject {
public:
    Subject(const Trial& trial, const char* name, shmem_ctx_t ctx) : trial_(trial), name_(name), ctx_(ctx) {}

    template <class E>
    E* array(std::size_t index) const {
        return reinterpret_cast<E*>(trial_.memory + index * Trial::array_bytes);
    }

    shmem_ctx_t ctx() const { return ctx_; }

    /// Completes the operations of the routine's own context, and no other.
    void quiet() const { shmem_ctx_quiet(ctx_); }

    void expect(bool holds, std::source_location where = std::source_location::current()) const {
        test::expect(holds, name_, where);
    }

private:
    Trial trial_;
    const char* name_;
    shmem_ctx_t ctx_;
};

template <class Signature>
class Routine;

/// A routine, with the context already supplied if it takes one.
template <class Result, class... Parameters>
class Routine<Result(Parameters...)> : public Subject {
public:
    Routine(const Trial& trial, const char* name, Result (*plain)(Parameters...))
        : Subject(trial, name, SHMEM_CTX_DEFAULT), plain_(plain) {}
    Routine(const Trial& trial, const char* name, Result (*with_ctx)(shmem_ctx_t, Parameters...),
            shmem_ctx_t ctx)
        : Subject(trial, name, ctx), with_ctx_(with_ctx) {}

    Result operator()(Parameters... arguments) const {
        return plain_ != nullptr ? plain_(arguments...) : with_ctx_(ctx(), arguments...);
    }

private:
    Result (*plain_)(Parameters...) = nullptr;
    Result (*with_ctx_)(shmem_ctx_t, Parameters...) = nullptr;
};

/// A value that uses the whole width of E, of either sign, and differs by PE and index.
template <class E>
E sample(int pe, std::size_t index) {
    const std::uint64_t bits = scramble(static_cast<std::uint64_t>(pe), index);
    if constexpr (std::is_same_v<E, isoshmem_128_bits_t>) {
        return {{bits, ~bits}};
    } else if constexpr (std::is_integral_v<E>) {
        return static_cast<E>(bits);
    } else {
        return static_cast<E>(static_cast<long double>(static_cast<std::int64_t>(bits)) / 3);
    }
}

/// A PE number for sample() that stands for memory which a routine must leave alone.
inline constexpr int nobody = -1;

template <class E>
void fill_samples(E* elements, std::size_t count, int pe) {
    for (std::size_t i = 0; i < count; ++i) {
        elements[i] = sample<E>(pe, i);
    }
}

template <class E>
bool same(const E& a, const E& b) {
    if constexpr (std::is_same_v<E, isoshmem_128_bits_t>) {
        return a.isoshmem_halves[0] == b.isoshmem_halves[0] && a.isoshmem_halves[1] == b.isoshmem_halves[1];
    } else {
        return a == b;
    }
}

} // namespace isoshmem::test
