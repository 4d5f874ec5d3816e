// The checks of puts, gets and signals. Each PE writes to the next and reads from it.
#pragma once

#include "api/routines/spellings.h"
#include "api/routines/trial.hpp"

namespace isoshmem::test {

/// `blocks` runs of `block` elements, which start `dst` apart in dest and `sst` apart in source.
struct Shape {
    static constexpr std::size_t extent = 24; ///< Leaves untouched elements after every shape.

    std::size_t dst;
    std::size_t sst;
    std::size_t block;
    std::size_t blocks;
};

inline constexpr Shape single{1, 1, 1, 1};
inline constexpr Shape contiguous{1, 1, 1, CONSTANT_COUNT};
inline constexpr Shape strided{3, 2, 1, 5};
inline constexpr Shape block_strided{5, 3, 2, 4};

template <class E>
void expect_arrived(const Subject& routine, const E* dest, Shape shape, int from) {
    for (std::size_t i = 0; i < Shape::extent; ++i) {
        const std::size_t block = i / shape.dst;
        const std::size_t within = i % shape.dst;
        const bool written = block < shape.blocks && within < shape.block;
        routine.expect(
            same(dest[i], written ? sample<E>(from, block * shape.sst + within) : sample<E>(nobody, i)));
    }
}

template <class E>
struct Outgoing {
    explicit Outgoing(const Subject& subject) : routine(subject), dest(subject.array<E>(0)) {
        fill_samples(source, Shape::extent, shmem_my_pe());
        fill_samples(dest, Shape::extent, nobody);
        shmem_sync_all();
    }

    /// Spoils the source, as a program may once a blocking put has returned.
    void reuse_source() { fill_samples(source, Shape::extent, nobody); }

    void expect_delivered(Shape shape) const {
        routine.quiet();
        shmem_sync_all();
        expect_arrived(routine, dest, shape, previous_pe());
    }

    const Subject& routine;
    E* dest;
    E source[Shape::extent]{};
};

template <class E>
struct Incoming {
    explicit Incoming(const Subject& subject) : routine(subject), source(subject.array<E>(0)) {
        fill_samples(source, Shape::extent, shmem_my_pe());
        fill_samples(dest, Shape::extent, nobody);
        shmem_sync_all();
    }

    void expect_received(Shape shape) const {
        expect_arrived(routine, dest, shape, next_pe());
        shmem_sync_all();
    }

    const Subject& routine;
    E* source;
    E dest[Shape::extent]{};
};

template <class E>
void check_p(const auto& p) {
    const Outgoing<E> data(p);
    p(data.dest, data.source[0], next_pe());
    data.expect_delivered(single);
}

template <class E>
void check_put(const auto& put) {
    Outgoing<E> data(put);
    put(data.dest, data.source, contiguous.blocks, next_pe());
    data.reuse_source();
    data.expect_delivered(contiguous);
}

template <class E>
void check_put_nbi(const auto& put) {
    const Outgoing<E> data(put);
    put(data.dest, data.source, contiguous.blocks, next_pe());
    data.expect_delivered(contiguous);
}

template <class E>
void check_iput(const auto& iput) {
    Outgoing<E> data(iput);
    iput(data.dest, data.source, strided.dst, strided.sst, strided.blocks, next_pe());
    data.reuse_source();
    data.expect_delivered(strided);
}

template <class E>
void check_ibput(const auto& ibput) {
    Outgoing<E> data(ibput);
    ibput(data.dest, data.source, block_strided.dst, block_strided.sst, block_strided.block,
          block_strided.blocks, next_pe());
    data.reuse_source();
    data.expect_delivered(block_strided);
}

template <class E>
void check_g(const auto& g) {
    Incoming<E> data(g);
    data.dest[0] = g(data.source, next_pe());
    data.expect_received(single);
}

template <class E>
void check_get(const auto& get) {
    Incoming<E> data(get);
    get(data.dest, data.source, contiguous.blocks, next_pe());
    data.expect_received(contiguous);
}

template <class E>
void check_get_nbi(const auto& get) {
    Incoming<E> data(get);
    get(data.dest, data.source, contiguous.blocks, next_pe());
    get.quiet();
    data.expect_received(contiguous);
}

template <class E>
void check_iget(const auto& iget) {
    Incoming<E> data(iget);
    iget(data.dest, data.source, strided.dst, strided.sst, strided.blocks, next_pe());
    data.expect_received(strided);
}

template <class E>
void check_ibget(const auto& ibget) {
    Incoming<E> data(ibget);
    ibget(data.dest, data.source, block_strided.dst, block_strided.sst, block_strided.block,
          block_strided.blocks, next_pe());
    data.expect_received(block_strided);
}

inline constexpr std::uint64_t old_signal = 0x100000005;
inline constexpr std::uint64_t new_signal = 0x300000007;

// The payload is examined as soon as the signal shows, with no quiet or barrier before.
template <class E>
void check_put_signal(const auto& put_signal) {
    auto* const signal = put_signal.template array<std::uint64_t>(1);
    for (const int op : {SHMEM_SIGNAL_SET, SHMEM_SIGNAL_ADD}) {
        *signal = old_signal;
        const Outgoing<E> data(put_signal);
        put_signal(data.dest, data.source, contiguous.blocks, signal, new_signal, op, next_pe());
        put_signal.expect(shmem_signal_wait_until(signal, SHMEM_CMP_NE, old_signal) ==
                          (op == SHMEM_SIGNAL_SET ? new_signal : old_signal + new_signal));
        expect_arrived(put_signal, data.dest, contiguous, previous_pe());
        put_signal.quiet();
    }
}

template <class E>
void check_put_signal_nbi(const auto& put_signal) {
    check_put_signal<E>(put_signal);
}

template <class E>
void check_bare_signal(const auto& send, E expected) {
    E* const signal = send.template array<E>(1);
    *signal = old_signal;
    shmem_sync_all();
    send(signal, new_signal, next_pe());
    send.expect(shmem_signal_wait_until(signal, SHMEM_CMP_NE, old_signal) == expected);
    send.expect(shmem_signal_fetch(signal) == expected);
    send.quiet();
}

template <class E>
void check_signal_set(const auto& set) {
    check_bare_signal<E>(set, new_signal);
}

template <class E>
void check_signal_add(const auto& add) {
    check_bare_signal<E>(add, old_signal + new_signal);
}

} // namespace isoshmem::test
