// SHMEM_THREAD_MULTIPLE. Catch2's assertions are not thread-safe, so threads use expect().
#include "harness/catch.hpp"
#include "harness/pe.hpp"

#include <algorithm>
#include <deque>
#include <thread>

using namespace isoshmem::test;

namespace {

void in_threads(int count, auto work) {
    std::vector<std::jthread> threads;
    threads.reserve(static_cast<std::size_t>(count));
    for (int thread = 0; thread < count; ++thread) {
        threads.emplace_back(work, thread);
    }
}

} // namespace

TEST_CASE("Threads share the default context while others create and destroy their own", "[threads]") {
    constexpr int threads = 8;
    constexpr long burst = 20;
    const long rounds = scaled(200);
    const Symmetric<long> sum;
    const Symmetric<long> slots(threads, Segment::statics);
    in_threads(threads, [&](int thread) {
        const auto work = [&](shmem_ctx_t ctx, long round) {
            for (long i = 0; i < burst; ++i) {
                shmem_ctx_long_atomic_add(ctx, sum, 3, static_cast<int>((round + i) % shmem_n_pes()));
            }
            shmem_ctx_long_atomic_set(ctx, slots + thread, round, next_pe());
            shmem_ctx_quiet(ctx);
            expect(shmem_ctx_long_atomic_fetch(ctx, slots + thread, next_pe()) == round, "quiet completes");
        };
        for (long round = 0; round < rounds; ++round) {
            if (thread % 2 == 0) {
                work(SHMEM_CTX_DEFAULT, round);
            } else {
                work(Context(SHMEM_CTX_PRIVATE), round);
            }
        }
    });
    shmem_barrier_all();
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, sum, sum, 1);
    REQUIRE(*sum == 3 * burst * rounds * threads * shmem_n_pes());
}

TEST_CASE("Quiet completes what other threads issued on the context", "[threads]") {
    constexpr int threads = 4;
    constexpr std::size_t size = 100 * KiB;
    const Symmetric<std::byte> source(size);
    fill(source.bytes(), 1);
    shmem_barrier_all();
    const Context shared;
    std::vector<std::byte> copies(threads * size);
    const auto copy = [&](int thread) {
        return std::span(copies).subspan(static_cast<std::size_t>(thread) * size, size);
    };
    in_threads(threads, [&](int thread) {
        shmem_ctx_getmem_nbi(shared, copy(thread).data(), source, size, next_pe());
    });
    shmem_ctx_quiet(shared);
    for (int thread = 0; thread < threads; ++thread) {
        REQUIRE(holds(copy(thread), 1));
    }
}

TEST_CASE("Threads that are blocked do not hold up their siblings", "[threads]") {
    const Symmetric<long> released;
    const Symmetric<long> counter;
    const Team team(0, 1, shmem_n_pes());
    {
        const std::jthread waiter([&] { shmem_long_wait_until(released, SHMEM_CMP_EQ, 1); });
        // All but PE 0 enter the team's sync now. PE 0 joins only after its main thread's work.
        const std::jthread syncer([&] {
            if (shmem_my_pe() == 0) {
                shmem_long_wait_until(released, SHMEM_CMP_EQ, 1);
            }
            shmem_team_sync(team);
        });
        for (long round = 0; round < 50; ++round) {
            expect(shmem_long_atomic_fetch_inc(counter, next_pe()) == round, "atomics go on");
            shmem_barrier_all();
        }
        shmem_long_atomic_set(released, 1, next_pe());
    }
    REQUIRE(*counter == 50);
}

TEST_CASE("Threads run collectives and splits on different teams at once", "[threads]") {
    constexpr int threads = 4;
    constexpr std::size_t longest = 3000;
    const long pes = shmem_n_pes();
    const Symmetric<long> buffers(threads * longest);
    std::deque<Team> teams;
    for (int thread = 0; thread < threads; ++thread) {
        teams.emplace_back(thread % 2 == 0 ? 0 : last_pe(), thread % 2 == 0 ? 1 : -1, shmem_n_pes());
    }
    in_threads(threads, [&](int thread) {
        const auto index = static_cast<std::size_t>(thread);
        long* const data = buffers + index * longest;
        const auto sum_on = [&](shmem_team_t team, std::size_t count, long value) {
            std::fill_n(data, count, value);
            shmem_long_sum_reduce(team, data, data, count);
            expect(std::all_of(data, data + count, [&](long sum) { return sum == value * pes; }),
                   "sums are right");
        };
        for (long round = 0; round < scaled(200); ++round) {
            const std::size_t count = round % 2 == 0 ? 1 : longest;
            sum_on(teams[index], count, round * threads + thread);
            if (round % 5 == 0) {
                sum_on(Team(0, 1, shmem_n_pes(), teams[index]), count, -round);
            }
        }
    });
    REQUIRE(buffers[0] == (scaled(200) - 1) * threads * pes);
}

TEST_CASE("Quiet returns while another thread keeps sending signals", "[threads]") {
    const Symmetric<long> payload;
    const Symmetric<std::uint64_t> signal;
    std::atomic<std::uint64_t> sent = 0;
    {
        const std::jthread sender([&](const std::stop_token& stop) {
            static const long one = 1;
            for (; !stop.stop_requested(); ++sent) {
                shmem_long_put_signal_nbi(payload, &one, 1, signal, 1, SHMEM_SIGNAL_ADD, next_pe());
            }
        });
        while (sent < 100) {
            std::this_thread::yield();
        }
        shmem_quiet();
    }
    shmem_barrier_all();
    REQUIRE(shmem_uint64_g(signal, next_pe()) == sent);
}

TEST_CASE("Threads hold different locks at once", "[threads]") {
    constexpr int threads = 3;
    const long rounds = scaled(200);
    const Symmetric<long> locks(threads);
    const Symmetric<long> counters(threads);
    in_threads(threads, [&](int thread) {
        for (long round = 0; round < rounds; ++round) {
            shmem_set_lock(locks + thread);
            shmem_long_atomic_set(counters + thread, shmem_long_atomic_fetch(counters + thread, 0) + 1, 0);
            shmem_clear_lock(locks + thread);
        }
    });
    shmem_barrier_all();
    for (int thread = 0; thread < threads; ++thread) {
        REQUIRE(shmem_long_g(counters + thread, 0) == rounds * shmem_n_pes());
    }
}
