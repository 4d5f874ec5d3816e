// The checks of collectives over all PEs, as a team or as an active set.
#pragma once

#include "api/routines/trial.hpp"

namespace isoshmem::test {

template <class E>
struct Buffers {
    static constexpr std::size_t block = 3;

    explicit Buffers(const Subject& subject)
        : routine(subject), dest(subject.array<E>(0)), source(subject.array<E>(1)) {
        fill_samples(dest, extent, nobody);
        fill_samples(source, extent, me);
    }

    /// Runs the collective with these arguments between source and the group, once every dest is ready.
    template <class... Arguments>
    void run(const auto& collective, Arguments... arguments) const {
        shmem_sync_all();
        if constexpr (std::is_invocable_v<decltype(collective), shmem_team_t, E*, E*, Arguments...>) {
            routine.expect(collective(SHMEM_TEAM_WORLD, dest, source, arguments...) == 0);
        } else if constexpr (std::is_invocable_v<decltype(collective), E*, E*, Arguments..., int, int, int,
                                                 long*>) {
            collective(dest, source, arguments..., 0, 0, pes, sync());
        } else {
            collective(dest, source, static_cast<int>(arguments)..., 0, 0, pes, source + block, sync());
        }
    }

    /// dest must hold `elements`, `stride` apart, and be untouched elsewhere.
    void expect_dest(const std::vector<E>& elements, std::size_t stride = 1) const {
        for (std::size_t i = 0; i < extent; ++i) {
            const bool written = i % stride == 0 && i / stride < elements.size();
            routine.expect(dest[i] == (written ? elements[i / stride] : sample<E>(nobody, i)));
        }
    }

    long* sync() const { return routine.array<long>(2); }

    int me = shmem_my_pe();
    int pes = shmem_n_pes();
    std::size_t extent = 3 * block * static_cast<std::size_t>(pes) + 1;
    const Subject& routine;
    E* dest;
    E* source;
};

template <class E>
void append_samples(std::vector<E>& elements, int pe, std::size_t count, std::size_t first = 0,
                    std::size_t stride = 1) {
    for (std::size_t i = 0; i < count; ++i) {
        elements.push_back(sample<E>(pe, (first + i) * stride));
    }
}

template <class E>
void check_broadcast(const auto& broadcast) {
    const Buffers<E> data(broadcast);
    data.run(broadcast, data.block, last_pe());
    constexpr bool on_team = std::is_invocable_v<decltype(broadcast), shmem_team_t, E*, E*, std::size_t, int>;
    std::vector<E> expected;
    append_samples(expected, last_pe(), on_team || data.me != last_pe() ? data.block : 0);
    data.expect_dest(expected);
}

template <class E>
void check_gather(const auto& gather, std::size_t (*share)(int pe)) {
    const Buffers<E> data(gather);
    data.run(gather, share(data.me));
    std::vector<E> expected;
    for (int pe = 0; pe < data.pes; ++pe) {
        append_samples(expected, pe, share(pe));
    }
    data.expect_dest(expected);
}

template <class E>
void check_collect(const auto& collect) {
    check_gather<E>(collect, [](int pe) { return static_cast<std::size_t>(pe + 2) % 4; });
}

template <class E>
void check_fcollect(const auto& fcollect) {
    check_gather<E>(fcollect, [](int) { return Buffers<E>::block; });
}

template <class E>
void expect_exchanged(const Buffers<E>& data, std::size_t dst, std::size_t sst) {
    std::vector<E> expected;
    for (int pe = 0; pe < data.pes; ++pe) {
        append_samples(expected, pe, data.block, static_cast<std::size_t>(data.me) * data.block, sst);
    }
    data.expect_dest(expected, dst);
}

template <class E>
void check_alltoall(const auto& alltoall) {
    const Buffers<E> data(alltoall);
    data.run(alltoall, data.block);
    expect_exchanged(data, 1, 1);
}

template <class E>
void check_alltoalls(const auto& alltoalls) {
    const Buffers<E> data(alltoalls);
    data.run(alltoalls, std::ptrdiff_t{2}, std::ptrdiff_t{3}, data.block);
    expect_exchanged(data, 2, 3);
}

enum class Fold { bit_and, bit_or, bit_xor, max, min, sum, product };

/// Which PEs contribute to a PE's result.
enum class Over { all, up_to_me, before_me };

/// Operands whose sums and products are exact and in range, in any order, on up to 8 PEs.
template <Fold fold, class E>
E operand(int pe, std::size_t index) {
    constexpr bool arithmetic = fold == Fold::sum || fold == Fold::product;
    const int small = std::array{2, -1, 3, 1}.at((static_cast<std::size_t>(pe) + index) % 4);
    if constexpr (!std::is_arithmetic_v<E>) {
        E number{};
        __real__ number = static_cast<std::int16_t>(small);
        __imag__ number = static_cast<std::int16_t>(pe % 3 - 1);
        return number;
    } else if constexpr (fold == Fold::sum && std::is_integral_v<E>) {
        return static_cast<E>(sample<E>(pe, index) / 8);
    } else {
        return arithmetic ? static_cast<E>(small) : sample<E>(pe, index);
    }
}

template <Fold fold, class E>
E combine(E a, E b) {
    if constexpr (fold == Fold::bit_and) {
        return static_cast<E>(a & b);
    } else if constexpr (fold == Fold::bit_or) {
        return static_cast<E>(a | b);
    } else if constexpr (fold == Fold::bit_xor) {
        return static_cast<E>(a ^ b);
    } else if constexpr (fold == Fold::max) {
        return std::max(a, b);
    } else if constexpr (fold == Fold::min) {
        return std::min(a, b);
    } else if constexpr (fold == Fold::sum) {
        return static_cast<E>(a + b);
    } else if constexpr (std::is_integral_v<E>) {
        const std::uint64_t wrapped = static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b);
        return static_cast<E>(wrapped);
    } else {
        return a * b;
    }
}

template <class E, Fold fold, Over over>
void check_fold(const auto& reduce) {
    const Buffers<E> data(reduce);
    const int contributors = over == Over::all ? data.pes : data.me + (over == Over::up_to_me ? 1 : 0);
    std::vector<E> expected(data.block);
    for (std::size_t i = 0; i < data.block; ++i) {
        data.source[i] = operand<fold, E>(data.me, i);
        for (int pe = 0; pe < contributors; ++pe) {
            expected[i] =
                pe == 0 ? operand<fold, E>(0, i) : combine<fold>(expected[i], operand<fold, E>(pe, i));
        }
    }
    data.run(reduce, data.block);
    data.expect_dest(expected);
}

#define FOLDING_FAMILY(family, fold, over)                                                                   \
    template <class E>                                                                                       \
    void check##family(const auto& reduce) {                                                                 \
        check_fold<E, Fold::fold, Over::over>(reduce);                                                       \
    }
#define REDUCING_FAMILIES(op, fold)                                                                          \
    FOLDING_FAMILY(op##_reduce, fold, all) FOLDING_FAMILY(op##_to_all, fold, all)

REDUCING_FAMILIES(_and, bit_and)
REDUCING_FAMILIES(_or, bit_or)
REDUCING_FAMILIES(_xor, bit_xor)
REDUCING_FAMILIES(_max, max)
REDUCING_FAMILIES(_min, min)
REDUCING_FAMILIES(_sum, sum)
REDUCING_FAMILIES(_prod, product)
FOLDING_FAMILY(_sum_inscan, sum, up_to_me)
FOLDING_FAMILY(_sum_exscan, sum, before_me)

} // namespace isoshmem::test
