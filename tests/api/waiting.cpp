// Waiting for variables, barriers and locks.
#include "harness/catch.hpp"
#include "harness/pe.hpp"

#include <algorithm>
#include <atomic>
#include <set>
#include <thread>

using namespace isoshmem::test;
using namespace std::chrono_literals;

TEST_CASE("An empty set of variables never blocks", "[waiting]") {
    shmem_long_wait_until_all(nullptr, 0, nullptr, SHMEM_CMP_EQ, 1);
    REQUIRE(shmem_long_wait_until_any(nullptr, 0, nullptr, SHMEM_CMP_EQ, 1) == SIZE_MAX);
    REQUIRE(shmem_long_wait_until_some(nullptr, 0, nullptr, nullptr, SHMEM_CMP_EQ, 1) == 0);
    REQUIRE(shmem_long_wait_until_any_vector(nullptr, 0, nullptr, SHMEM_CMP_EQ, nullptr) == SIZE_MAX);
    REQUIRE(shmem_long_test_all(nullptr, 0, nullptr, SHMEM_CMP_EQ, 1) == 1);
    REQUIRE(shmem_long_test_any(nullptr, 0, nullptr, SHMEM_CMP_EQ, 1) == SIZE_MAX);
    REQUIRE(shmem_long_test_some(nullptr, 0, nullptr, nullptr, SHMEM_CMP_EQ, 1) == 0);
}

TEST_CASE("The any routines starve no element, even of arrays that are asked about in turn", "[waiting]") {
    constexpr std::size_t count = 8;
    const Symmetric<int> first(count);
    const Symmetric<int> second(count);
    std::set<std::size_t> waited;
    std::set<std::size_t> tested;
    for (int round = 0; round < 1000; ++round) {
        waited.insert(shmem_int_wait_until_any(first, count, nullptr, SHMEM_CMP_EQ, 0));
        tested.insert(shmem_int_test_any(second, count, nullptr, SHMEM_CMP_EQ, 0));
    }
    REQUIRE(waited.size() == count);
    REQUIRE(tested.size() == count);
}

TEST_CASE("The any and some routines block until a peer writes, and report each peer once", "[waiting]") {
    const auto pes = static_cast<std::size_t>(shmem_n_pes());
    for (const bool one_at_a_time : {true, false}) {
        const Symmetric<int> arrived(pes);
        std::this_thread::sleep_for(2ms * shmem_my_pe());
        for (int pe = 0; pe < shmem_n_pes(); ++pe) {
            shmem_int_atomic_set(arrived + shmem_my_pe(), 1, pe);
        }
        std::vector<int> seen(pes);
        std::vector<std::size_t> indices(pes);
        for (std::size_t total = 0; total < pes;) {
            std::size_t count = 1;
            if (one_at_a_time) {
                indices[0] = shmem_int_wait_until_any(arrived, pes, seen.data(), SHMEM_CMP_EQ, 1);
            } else {
                count = shmem_int_wait_until_some(arrived, pes, indices.data(), seen.data(), SHMEM_CMP_EQ, 1);
            }
            REQUIRE(count > 0);
            for (const std::size_t index : std::span(indices).first(count)) {
                REQUIRE(seen.at(index)++ == 0);
                REQUIRE(arrived[index] == 1);
            }
            total += count;
        }
    }
}

TEST_CASE("shmem_signal_wait_until returns the value that matched, and never half of one", "[waiting]") {
    constexpr std::uint64_t ones = ~std::uint64_t{0};
    const Symmetric<std::uint64_t> signal;
    for (long round = 0; round < scaled(5000); ++round) {
        shmem_signal_set(signal, 0, next_pe());
        shmem_fence();
        shmem_signal_set(signal, ones, next_pe());
        shmem_fence();
        expect(shmem_signal_wait_until(signal, SHMEM_CMP_NE, 0) == ones, "the signal is all ones");
    }
    shmem_barrier_all();
    REQUIRE(*signal == ones);
}

TEST_CASE("Spinning on a plain load, a test, or an atomic to oneself ends when a peer writes", "[waiting]") {
    for (const Segment segment : segments) {
        const Symmetric<long> flags(3, segment);
        shmem_long_p(flags, 1, next_pe());
        while (std::atomic_ref(flags[0]).load(std::memory_order_acquire) == 0) {
        }
        shmem_long_p(flags + 1, 2, next_pe());
        while (shmem_long_test(flags + 1, SHMEM_CMP_NE, 0) == 0) {
        }
        shmem_long_atomic_set(flags + 2, 3, next_pe());
        while (shmem_long_atomic_fetch(flags + 2, shmem_my_pe()) == 0) {
        }
        REQUIRE(std::vector(flags.data(), flags + 3) == std::vector{1L, 2L, 3L});
    }
}

TEST_CASE("No PE leaves a barrier before every PE's puts have arrived", "[waiting]") {
    const auto pes = static_cast<std::size_t>(shmem_n_pes());
    const Symmetric<long> rounds(pes);
    for (long round = 1; round <= scaled(1000); ++round) {
        for (int pe = 0; pe < shmem_n_pes(); ++pe) {
            shmem_long_p(rounds + shmem_my_pe(), round, pe);
        }
        shmem_barrier_all();
        REQUIRE(shmem_long_test_all(rounds, pes, nullptr, SHMEM_CMP_GE, round) == 1);
    }
}

TEST_CASE("Each form of sync publishes a PE's own stores", "[waiting]") {
    const Symmetric<long> round_here;
    for (long round = 1; round <= scaled(900); ++round) {
        std::atomic_ref(*round_here).store(round, std::memory_order_relaxed);
        if (round % 3 == 0) {
            shmem_sync_all();
        } else {
            REQUIRE((round % 3 == 1 ? shmem_team_sync(SHMEM_TEAM_WORLD) : shmem_sync(SHMEM_TEAM_WORLD)) == 0);
        }
        REQUIRE(shmem_long_g(round_here, next_pe()) >= round);
    }
}

TEST_CASE("A lock excludes other PEs, and its release completes the holder's puts", "[waiting]") {
    const long rounds = scaled(500);
    for (const Segment segment : segments) {
        const Symmetric<long> lock(1, segment);
        const Symmetric<long> counter;
        for (long round = 0; round < rounds; ++round) {
            if (round % 4 != 0 || shmem_test_lock(lock) != 0) {
                shmem_set_lock(lock);
            }
            shmem_long_p(counter, shmem_long_g(counter, last_pe()) + 1, last_pe());
            shmem_clear_lock(lock);
        }
        shmem_barrier_all();
        REQUIRE(shmem_long_g(counter, last_pe()) == rounds * shmem_n_pes());
    }
}

TEST_CASE("shmem_test_lock takes a free lock and only that", "[waiting]") {
    const Symmetric<long> locks(2);
    for (int holder = 0; holder < shmem_n_pes(); ++holder) {
        if (shmem_my_pe() == holder) {
            REQUIRE(shmem_test_lock(locks) == 0);
            REQUIRE(shmem_test_lock(locks + 1) == 0);
            shmem_clear_lock(locks + 1);
        }
        shmem_barrier_all();
        if (shmem_my_pe() != holder) {
            REQUIRE(shmem_test_lock(locks) == 1);
        }
        shmem_barrier_all();
        if (shmem_my_pe() == holder) {
            shmem_clear_lock(locks);
        }
        shmem_barrier_all();
    }
}

TEST_CASE("A lock goes to PEs in the order in which they asked", "[waiting]") {
    // Nothing shows that a PE has joined the queue, so each gives the one before it ample time.
    constexpr auto time_to_join = 150ms;
    const int contenders = std::min(shmem_n_pes(), 4);
    const int place = last_pe() - shmem_my_pe();
    const Symmetric<long> lock;
    const Symmetric<int> my_turn_to_ask;
    const Symmetric<int> grants;
    if (place >= contenders) {
        return;
    }

    if (place == 0) {
        shmem_set_lock(lock);
        REQUIRE(shmem_int_atomic_fetch_inc(grants, 0) == 0);
        for (int later = 1; later < contenders; ++later) {
            shmem_int_atomic_set(my_turn_to_ask, 1, last_pe() - later);
            shmem_quiet();
            std::this_thread::sleep_for(time_to_join);
        }
        // The holder asks again at once, and must go to the back.
        shmem_clear_lock(lock);
    } else {
        shmem_int_wait_until(my_turn_to_ask, SHMEM_CMP_EQ, 1);
    }
    shmem_set_lock(lock);
    REQUIRE(shmem_int_atomic_fetch_inc(grants, 0) == (place == 0 ? contenders : place));
    shmem_clear_lock(lock);
}

TEST_CASE("Waits and locks take the volatile variables of OpenSHMEM 1.3", "[waiting]") {
    const Symmetric<long> longs(3);
    const Symmetric<short> shorts(1);
    volatile long* const lock = longs + 0;
    volatile long* const arrived = longs + 1;
    volatile short* const flag = shorts + 0;
    long* const count = longs + 2;
    const int pes = shmem_n_pes();
    const int next = (shmem_my_pe() + 1) % pes;

    REQUIRE(shmem_test(flag, SHMEM_CMP_NE, 0) == 0);
    shmem_barrier_all();
    shmem_short_p(shorts + 0, 7, next);
    shmem_short_wait(flag, 0);
    REQUIRE(shmem_test(flag, SHMEM_CMP_EQ, 7) == 1);

    shmem_set_lock(lock);
    shmem_long_p(count, shmem_long_g(count, 0) + 1, 0);
    shmem_clear_lock(lock);
    while (shmem_test_lock(lock) != 0) {
    }
    shmem_long_p(count, shmem_long_g(count, 0) + 1, 0);
    shmem_clear_lock(lock);

    for (int pe = 0; pe < pes; ++pe) {
        shmem_long_atomic_inc(longs + 1, pe);
    }
    shmem_wait(arrived, 0);
    shmem_wait_until(arrived, SHMEM_CMP_GE, 1);
    shmem_long_wait_until(arrived, SHMEM_CMP_EQ, pes);
    REQUIRE(shmem_long_g(count, 0) == 2L * pes);
    shmem_barrier_all();
}
