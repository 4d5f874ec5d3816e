// What transfers, atomics and signals promise beyond their result: order, completion and atomicity.
#include "harness/catch.hpp"
#include "harness/pe.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

using namespace isoshmem::test;

namespace {

std::uint64_t key(int pe, std::uint64_t round) {
    return scramble(static_cast<std::uint64_t>(pe), round);
}

// Calls send(dest, source, size, flag, round) to pass a payload and then a flag to the next PE. Whoever sees
// the flag must see the whole payload, in every pairing of segments.
void require_flag_implies_payload(auto send) {
    for (const Segment payload_segment : segments) {
        for (const Segment flag_segment : segments) {
            const Symmetric<std::byte> payload(MiB, payload_segment);
            const Symmetric<std::uint64_t> flag(1, flag_segment);
            std::uint64_t round = 0;
            for (const std::size_t size : {MiB, 8UL, 20 * KiB, MiB}) {
                CAPTURE(payload_segment, flag_segment, size);
                std::vector<std::byte> source(size);
                fill(source, key(shmem_my_pe(), ++round));
                send(payload.data(), source.data(), size, flag.data(), round);
                shmem_uint64_wait_until(flag, SHMEM_CMP_EQ, round);
                // The end arrives last, so look there first.
                const std::byte last = payload[size - 1];
                REQUIRE(holds(payload.bytes().first(size), key(previous_pe(), round)));
                REQUIRE(last == payload[size - 1]);
                shmem_barrier_all();
            }
        }
    }
}

} // namespace

TEST_CASE("A fence keeps a put ahead of a put", "[ordering]") {
    require_flag_implies_payload([](void* dest, void* source, auto size, auto* flag, auto round) {
        shmem_putmem(dest, source, size, next_pe());
        shmem_fence();
        shmem_uint64_p(flag, round, next_pe());
    });
}

TEST_CASE("A fence keeps a non-blocking put ahead of an atomic", "[ordering]") {
    require_flag_implies_payload([](void* dest, void* source, auto size, auto* flag, auto) {
        shmem_putmem_nbi(dest, source, size, next_pe());
        shmem_fence();
        shmem_uint64_atomic_inc(flag, next_pe());
    });
}

TEST_CASE("A context's fence keeps a put ahead of a signal", "[ordering]") {
    const Context ctx;
    require_flag_implies_payload([&](void* dest, void* source, auto size, auto* flag, auto round) {
        shmem_ctx_putmem(ctx, dest, source, size, next_pe());
        shmem_ctx_fence(ctx);
        shmem_ctx_signal_set(ctx, flag, round, next_pe());
    });
}

TEST_CASE("Long puts overlap, but a fence keeps the later ones on top", "[ordering]") {
    // The short puts would overtake the long ones, which take a rendezvous.
    constexpr std::size_t part = 512 * KiB;
    constexpr std::size_t parts = 6;
    for (const std::size_t later_size : {40 * KiB, 200 * KiB}) {
        const Symmetric<std::byte> dest(parts * part);
        std::vector<std::byte> first(part);
        std::vector<std::byte> later(later_size);
        fill(first, 1);
        fill(later, 2);
        for (std::size_t i = 0; i < parts; ++i) {
            shmem_putmem_nbi(dest + i * part, first.data(), part, next_pe());
        }
        shmem_fence();
        for (std::size_t i = parts; i > 0; --i) {
            shmem_putmem_nbi(dest + i * part - later_size, later.data(), later_size, next_pe());
        }
        shmem_barrier_all();
        std::ranges::copy(later, first.end() - static_cast<std::ptrdiff_t>(later_size));
        for (std::size_t i = 0; i < parts; ++i) {
            REQUIRE(std::memcmp(dest + i * part, first.data(), part) == 0);
        }
    }
}

TEST_CASE("A flag that follows a long put and a fence leaves at once", "[batching]") {
    const Symmetric<long> words(1025);
    if (shmem_my_pe() == 0) {
        const Context ctx;
        const std::vector<long> data(1024);
        shmem_ctx_long_put(ctx, words, data.data(), data.size(), last_pe());
        shmem_ctx_fence(ctx);
        shmem_ctx_long_p(ctx, words + 1024, 1, last_pe());
        const std::uint64_t at_once = shmemx_ctx_counter(ctx, SHMEMX_COUNTER_AM_MESSAGES);
        shmem_ctx_quiet(ctx);
        CHECK(at_once != 0);
        CHECK(shmemx_ctx_counter(ctx, SHMEMX_COUNTER_AM_MESSAGES) == at_once);
    }
}

TEST_CASE("A signal implies its own payload", "[ordering]") {
    require_flag_implies_payload([](void* dest, void* source, auto size, auto* flag, auto round) {
        shmem_putmem_signal(dest, source, size, flag, round, SHMEM_SIGNAL_SET, next_pe());
    });
    require_flag_implies_payload([](void* dest, void* source, auto size, auto* flag, auto) {
        shmem_putmem_signal_nbi(dest, source, size, flag, 1, SHMEM_SIGNAL_ADD, next_pe());
    });
}

TEST_CASE("Quiet, pe_quiet and destroying a context each complete a put", "[ordering]") {
    // The flag goes on a context of its own, which nothing else would order after the payload.
    const Context aside;
    require_flag_implies_payload([&](void* dest, void* source, auto size, auto* flag, auto round) {
        const int target = next_pe();
        if (round == 1) {
            shmem_putmem_nbi(dest, source, size, target);
            shmem_pe_quiet(&target, 1);
        } else if (round == 4) {
            shmem_ctx_putmem_nbi(Context(), dest, source, size, target);
        } else {
            shmem_putmem_nbi(dest, source, size, target);
            shmem_quiet();
        }
        shmem_ctx_signal_set(aside, flag, round, target);
    });
}

TEST_CASE("A fence keeps an atomic ahead of a put", "[ordering]") {
    const Symmetric<long> counter;
    const Symmetric<long> flag(1, Segment::statics);
    for (long round = 1; round <= scaled(2000); ++round) {
        shmem_long_atomic_inc(counter, next_pe());
        shmem_fence();
        shmem_long_p(flag, round, next_pe());
        shmem_long_wait_until(flag, SHMEM_CMP_GE, round);
        REQUIRE(shmem_long_test(counter, SHMEM_CMP_GE, round) == 1);
    }
}

TEST_CASE("pe_quiet completes non-blocking gets and atomics", "[ordering]") {
    const Symmetric<int> owner(2);
    owner[0] = owner[1] = shmem_my_pe();
    shmem_barrier_all();
    std::vector<int> pes(static_cast<std::size_t>(shmem_n_pes()));
    std::iota(pes.begin(), pes.end(), 0);
    std::vector<int> got(pes.size(), -1);
    std::vector<int> fetched(pes.size(), -1);

    const Context ctx;
    for (std::size_t i = 0; i < pes.size(); ++i) {
        shmem_ctx_int_get_nbi(ctx, &got[i], owner, 1, pes[i]);
        shmem_ctx_int_atomic_fetch_nbi(ctx, &fetched[i], owner + 1, pes[i]);
    }
    shmem_ctx_pe_quiet(ctx, nullptr, 0);
    shmem_ctx_pe_quiet(ctx, pes.data(), pes.size());
    REQUIRE(got == pes);
    REQUIRE(fetched == pes);
}

TEST_CASE("A count of zero needs no addresses, and an empty put still signals", "[ordering]") {
    const Symmetric<std::uint64_t> signal;
    shmem_putmem(nullptr, nullptr, 0, next_pe());
    shmem_getmem(nullptr, nullptr, 0, next_pe());
    shmem_long_put_nbi(nullptr, nullptr, 0, next_pe());
    shmem_long_get_nbi(nullptr, nullptr, 0, next_pe());
    shmem_long_iput(nullptr, nullptr, 1, 1, 0, next_pe());
    shmem_long_iget(nullptr, nullptr, 1, 1, 0, next_pe());
    shmem_long_ibput(nullptr, nullptr, 2, 2, 2, 0, next_pe());
    shmem_long_ibget(nullptr, nullptr, 2, 2, 0, 2, next_pe());
    shmem_putmem_signal(nullptr, nullptr, 0, signal, 5, SHMEM_SIGNAL_SET, next_pe());
    REQUIRE(shmem_signal_wait_until(signal, SHMEM_CMP_NE, 0) == 5);
}

TEST_CASE("One call may take its source from one segment and its dest from the other", "[ordering]") {
    constexpr std::size_t size = 300 * KiB;
    const Symmetric<std::byte> on_heap(size, Segment::heap);
    const Symmetric<std::byte> in_statics(size, Segment::statics);
    fill(on_heap.bytes(), key(shmem_my_pe(), 0));
    shmem_putmem(in_statics, on_heap, size, next_pe());
    shmem_barrier_all();
    REQUIRE(holds(in_statics.bytes(), key(previous_pe(), 0)));
    shmem_getmem(on_heap, in_statics, size, shmem_my_pe());
    REQUIRE(holds(on_heap.bytes(), key(previous_pe(), 0)));
}

TEST_CASE("Tickets from one counter are neither lost nor drawn twice, by its owner either", "[ordering]") {
    // Most are drawn without blocking, which keeps the number the same on the slowest route.
    const std::size_t each = layout().network == Network::rma ? 5'000 : 50'000;
    const std::size_t total = each * static_cast<std::size_t>(shmem_n_pes());
    const Symmetric<std::size_t> counter;
    std::vector<std::size_t> tickets(each);
    for (std::size_t i = 0; i < each; ++i) {
        if (i % 100 == 0) {
            tickets[i] = shmem_size_atomic_fetch_inc(counter, 0);
        } else {
            shmem_size_atomic_fetch_add_nbi(&tickets[i], counter, 1, 0);
        }
    }
    shmem_quiet();

    const Symmetric<unsigned char> draws(total);
    for (const std::size_t ticket : tickets) {
        expect(ticket < total, "a ticket is within range");
        ++draws[ticket];
    }
    shmem_uchar_sum_reduce(SHMEM_TEAM_WORLD, draws, draws, total);
    REQUIRE(static_cast<std::size_t>(std::count(draws.data(), draws + total, 1)) == total);
}

TEST_CASE("Different atomics on different contexts are atomic together", "[ordering]") {
    const Team reversed(last_pe(), -1, shmem_n_pes());
    const Context on_reversed(0, reversed);
    const long rounds = scaled(1000);
    for (const Segment segment : segments) {
        const Symmetric<long> sum(1, segment);
        for (long round = 0; round < rounds; ++round) {
            shmem_ctx_long_atomic_add(on_reversed, sum, 2, last_pe());
            long seen = 0;
            for (long guess = -1; seen != guess;) {
                guess = seen;
                seen = shmem_long_atomic_compare_swap(sum, guess, guess + 1, 0);
            }
        }
        shmem_ctx_quiet(on_reversed);
        shmem_barrier_all();
        REQUIRE(shmem_long_atomic_fetch(sum, 0) == 3 * rounds * shmem_n_pes());
    }
}

TEST_CASE("Signals added by all PEs, with and without a payload, add up", "[ordering]") {
    constexpr std::uint64_t rounds = 500;
    const auto pes = static_cast<std::size_t>(shmem_n_pes());
    const Symmetric<std::uint64_t> signal;
    const Symmetric<std::uint64_t> slots(pes);
    for (std::uint64_t round = 0; round < rounds; ++round) {
        shmem_uint64_put_signal(slots + shmem_my_pe(), &round, 1, signal, 1, SHMEM_SIGNAL_ADD, 0);
        shmem_signal_add(signal, 2, 0);
    }
    shmem_barrier_all();
    REQUIRE(shmem_signal_fetch(signal) == (shmem_my_pe() == 0 ? 3 * rounds * pes : 0));
}
