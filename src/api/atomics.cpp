#include "api/start.hpp"

#include <shmem/atomics.h>
#include <shmem/deprecated.h>
#include <shmem/extensions/more_atomics.h>

#include <bit>

namespace isoshmem::api {
namespace {

/// One atomic call.
template <AtomicKind kind, class Word, Mode mode>
struct AtomicCall {
    static constexpr OperationKind operation = OperationKind::atomic;

    template <Route route>
    [[gnu::always_inline]] static bool try_start(Context& context, int pe, void* result, const void* target,
                                                 Word operand, Word comparand) {
        return context.segments().try_locate(
            target, sizeof(Word), [&](Location at) __attribute__((always_inline)) {
                return at.offset % sizeof(Word) == 0 &&
                       try_atomic<route>(context, {pe, at, {kind, sizeof(Word), operand, comparand}, result},
                                         mode);
            });
    }

    static Segment check_and_start(Context& context, int pe, void* result, const void* target, Word operand,
                                   Word comparand) {
        const Location at = context.segments().locate_word(kind == AtomicKind::fetch ? "source" : "dest",
                                                           target, sizeof(Word), pe);
        // It is built where it is used, since a copy would wait for the stores of its fields.
        const auto described = [&] {
            return Atomic{pe, at, {kind, sizeof(Word), operand, comparand}, result};
        };
        if (!is_put_off(context, [&] { return Operation::of(mode, described()); })) {
            atomic(context, described(), mode);
        }
        return at.segment;
    }
};

/// The three forms of an operation. They take the arguments of the C routine, after the context.
template <AtomicKind kind, class T, Extremum extremum = Extremum{}>
struct Forms {
    using Word = std::conditional_t<sizeof(T) == sizeof(std::uint32_t), std::uint32_t, std::uint64_t>;

    template <Mode mode>
    static void start(shmem_ctx_t ctx, T* result, const T* target, T cond, T value, int pe) {
        api::start<AtomicCall<kind, Word, mode>>(
            ctx, pe, static_cast<void*>(result), static_cast<const void*>(target), std::bit_cast<Word>(value),
            kind == AtomicKind::min_or_max ? Word(extremum) : std::bit_cast<Word>(cond));
    }

    template <Mode mode>
    static void start(shmem_ctx_t ctx, T* result, const T* target, T value, int pe) {
        start<mode>(ctx, result, target, T{}, value, pe);
    }

    // An increment is an add that names no operand.
    template <Mode mode>
    static void start(shmem_ctx_t ctx, T* result, const T* target, int pe) {
        start<mode>(ctx, result, target, kind == AtomicKind::add ? T{1} : T{}, pe);
    }

    static constexpr auto plain = [](shmem_ctx_t ctx, const T* target, auto... values_and_pe) {
        start<Mode::non_blocking>(ctx, nullptr, target, values_and_pe...);
    };

    static constexpr auto fetching = [](shmem_ctx_t ctx, const T* target, auto... values_and_pe) {
        T old{};
        start<Mode::blocking>(ctx, &old, target, values_and_pe...);
        return old;
    };

    static constexpr auto nbi = [](shmem_ctx_t ctx, T* fetch, const T* target, auto... values_and_pe) {
        start<Mode::non_blocking>(ctx, required("fetch", fetch), target, values_and_pe...);
    };
};

using enum AtomicKind;

template <class T>
using Add = Forms<std::is_integral_v<T> ? add : float_add, T>;

template <class T>
using Min = Forms<min_or_max, T,
                  std::is_floating_point_v<T> ? Extremum::float_min
                  : std::is_signed_v<T>       ? Extremum::signed_min
                                              : Extremum::unsigned_min>;

template <class T>
using Max = Forms<min_or_max, T,
                  std::is_floating_point_v<T> ? Extremum::float_max
                  : std::is_signed_v<T>       ? Extremum::signed_max
                                              : Extremum::unsigned_max>;

// clang-format off
template <class T> constexpr auto shmem_atomic_fetch = Forms<fetch, T>::fetching;
template <class T> constexpr auto shmem_atomic_fetch_nbi = Forms<fetch, T>::nbi;
template <class T> constexpr auto shmem_atomic_set = Forms<swap, T>::plain;
template <class T> constexpr auto shmem_atomic_swap = Forms<swap, T>::fetching;
template <class T> constexpr auto shmem_atomic_swap_nbi = Forms<swap, T>::nbi;
template <class T> constexpr auto shmem_atomic_compare_swap = Forms<compare_swap, T>::fetching;
template <class T> constexpr auto shmem_atomic_compare_swap_nbi = Forms<compare_swap, T>::nbi;
template <class T> constexpr auto shmem_atomic_inc = Forms<add, T>::plain;
template <class T> constexpr auto shmem_atomic_fetch_inc = Forms<add, T>::fetching;
template <class T> constexpr auto shmem_atomic_fetch_inc_nbi = Forms<add, T>::nbi;
template <class T> constexpr auto shmem_atomic_add = Add<T>::plain;
template <class T> constexpr auto shmem_atomic_fetch_add = Add<T>::fetching;
template <class T> constexpr auto shmem_atomic_fetch_add_nbi = Add<T>::nbi;
template <class T> constexpr auto shmem_atomic_and = Forms<bit_and, T>::plain;
template <class T> constexpr auto shmem_atomic_fetch_and = Forms<bit_and, T>::fetching;
template <class T> constexpr auto shmem_atomic_fetch_and_nbi = Forms<bit_and, T>::nbi;
template <class T> constexpr auto shmem_atomic_or = Forms<bit_or, T>::plain;
template <class T> constexpr auto shmem_atomic_fetch_or = Forms<bit_or, T>::fetching;
template <class T> constexpr auto shmem_atomic_fetch_or_nbi = Forms<bit_or, T>::nbi;
template <class T> constexpr auto shmem_atomic_xor = Forms<bit_xor, T>::plain;
template <class T> constexpr auto shmem_atomic_fetch_xor = Forms<bit_xor, T>::fetching;
template <class T> constexpr auto shmem_atomic_fetch_xor_nbi = Forms<bit_xor, T>::nbi;
template <class T> constexpr auto shmem_atomic_min = Min<T>::plain;
template <class T> constexpr auto shmem_atomic_fetch_min = Min<T>::fetching;
template <class T> constexpr auto shmem_atomic_fetch_min_nbi = Min<T>::nbi;
template <class T> constexpr auto shmem_atomic_max = Max<T>::plain;
template <class T> constexpr auto shmem_atomic_fetch_max = Max<T>::fetching;
template <class T> constexpr auto shmem_atomic_fetch_max_nbi = Max<T>::nbi;

template <class T> constexpr auto shmem_fetch = shmem_atomic_fetch<T>;
template <class T> constexpr auto shmem_set = shmem_atomic_set<T>;
template <class T> constexpr auto shmem_swap = shmem_atomic_swap<T>;
template <class T> constexpr auto shmem_cswap = shmem_atomic_compare_swap<T>;
template <class T> constexpr auto shmem_finc = shmem_atomic_fetch_inc<T>;
template <class T> constexpr auto shmem_inc = shmem_atomic_inc<T>;
template <class T> constexpr auto shmem_fadd = shmem_atomic_fetch_add<T>;
template <class T> constexpr auto shmem_add = shmem_atomic_add<T>;
// clang-format on

} // namespace
} // namespace isoshmem::api

ISOSHMEM_AMO_TABLE(ISOSHMEM_DEFINE_WITH_CTX)
ISOSHMEM_OLD_AMO_TABLE(ISOSHMEM_DEFINE_ON_DEFAULT_CTX)
ISOSHMEM_MORE_AMO_TABLE(ISOSHMEM_DEFINE_EXTENSION_WITH_CTX)
