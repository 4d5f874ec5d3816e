// Programs that need the network to move while a PE does something else. PE 0 acts on the last PE.
#include "harness/process.hpp"
#include "scenarios/programs/scenario.hpp"

#include <unistd.h>

#include <atomic>
#include <future>
#include <thread>

using namespace isoshmem::test;
using namespace std::chrono_literals;

namespace {

// Returns when the flag is set, having made no call to the library. If it needed one, it would never return.
void await_outside_library(long& flag, bool sleeping) {
    while (std::atomic_ref(flag).load(std::memory_order_acquire) == 0) {
        std::this_thread::sleep_for(sleeping ? 20ms : 0ms);
    }
}

// Issues `count` operations with no quiet, and checks that memory levels off.
void flood(long count, auto operation) {
    const std::size_t before = private_resident_bytes();
    shmem_barrier_all();
    if (shmem_my_pe() == 0) {
        for (long i = 0; i < count; ++i) {
            operation(i);
        }
    } else {
        shmem_sync_all();
    }
    expect(sanitized || private_resident_bytes() < before + 64 * MiB, "memory levels off");
    if (shmem_my_pe() == 0) {
        shmem_quiet();
        shmem_sync_all();
    }
}

} // namespace

SCENARIO(target_makes_no_call) {
    const Job job;
    for (const Segment segment : segments) {
        for (const bool sleeping : {false, true}) {
            const Symmetric<std::byte> data(MiB, segment);
            const Symmetric<long> words(2, segment);
            if (shmem_my_pe() == 0) {
                // Long enough for the target's agent to have gone to sleep.
                std::this_thread::sleep_for(50ms);
                std::vector<std::byte> copy(MiB);
                fill(data.bytes(), 1);
                shmem_putmem(data, data, MiB, last_pe());
                shmem_long_atomic_add(words, 4, last_pe());
                shmem_quiet();
                shmem_getmem(copy.data(), data, MiB, last_pe());
                expect(holds(copy, 1), "a put and a get complete");
                expect(shmem_long_atomic_fetch_inc(words, last_pe()) == 4, "atomics complete");
                shmem_long_p(words + 1, 1, last_pe());
            } else if (shmem_my_pe() == last_pe()) {
                await_outside_library(words[1], sleeping);
            }
        }
    }
}

SCENARIO(lone_put_arrives) {
    const Job job;
    constexpr long rounds = 50;
    const Symmetric<long> flags(rounds);
    const auto begin = std::chrono::steady_clock::now();
    for (long round = 0; round < rounds; ++round) {
        if (shmem_my_pe() == 0) {
            shmem_long_p(flags + round, 1, last_pe());
            await_outside_library(flags[round], false);
        } else if (shmem_my_pe() == last_pe()) {
            await_outside_library(flags[round], false);
            shmem_long_atomic_inc(flags + round, 0);
        }
    }
    // About a millisecond each is the aim.
    expect(std::chrono::steady_clock::now() - begin < 2 * rounds * 100ms, "lone operations leave promptly");
}

// The thread that waits for the gets takes the agent's ticks. It must send the batches of both contexts, and
// leave the agent to go on once it makes no more calls.
SCENARIO(lone_put_leaves_a_busy_pe) {
    const Job job;
    constexpr long rounds = 20;
    const Symmetric<long> flags(2 * rounds);
    const Context other;
    const int neighbour = 1;
    for (long round = 0; round < rounds; ++round) {
        long* const flag = flags + 2 * round;
        if (shmem_my_pe() == 0) {
            shmem_ctx_long_p(round % 2 == 0 ? SHMEM_CTX_DEFAULT : shmem_ctx_t(other), flag, 1, last_pe());
            while (std::atomic_ref(*flag).load(std::memory_order_acquire) == 0) {
                shmem_long_g(flag, neighbour);
            }
            await_outside_library(flag[1], false);
        } else if (shmem_my_pe() == last_pe()) {
            shmem_long_wait_until(flag, SHMEM_CMP_NE, 0);
            shmem_long_atomic_swap(flag, 1, 0);
            expect(shmem_long_atomic_swap(flag + 1, 1, 0) == 0, "a PE that has stopped calling is served");
        }
    }
}

// PE 0 is in the library all the time, but on a context whose worker no request reaches.
SCENARIO(busy_context_holds_up_no_request) {
    const Job job;
    constexpr long rounds = 20;
    const Symmetric<long> flags(rounds);
    const Context own;
    const auto begin = std::chrono::steady_clock::now();
    for (long round = 0; round < rounds; ++round) {
        if (shmem_my_pe() == 0) {
            for (int gets = 0; gets < 200; ++gets) {
                shmem_long_g(flags, last_pe()); // so that the agent leaves the network to this thread
            }
            shmem_long_atomic_swap(flags + round, 1, last_pe());
            while (std::atomic_ref(flags[round]).load(std::memory_order_acquire) == 0) {
                shmem_ctx_long_atomic_fetch(own, flags, last_pe());
            }
        } else if (shmem_my_pe() == last_pe()) {
            shmem_long_wait_until(flags + round, SHMEM_CMP_NE, 0);
            shmem_long_g(flags, 0);
            shmem_long_atomic_swap(flags + round, 1, 0);
        }
    }
    expect(std::chrono::steady_clock::now() - begin < rounds * 300ms, "no request waits for a heartbeat");
}

SCENARIO(idle_pes_rest) {
    const Job job;
    auto before = cpu_time();
    std::this_thread::sleep_for(1s);
    expect(cpu_time() - before < 50ms, "an idle agent sleeps");

    before = cpu_time();
    if (shmem_my_pe() == 0) {
        std::this_thread::sleep_for(1s);
    }
    shmem_barrier_all();
    expect(cpu_time() - before < 400ms, "a long wait sleeps");
}

// The argument is the number of operations in each flood.
SCENARIO(back_pressure) {
    const Job job;
    const long count = std::stol(argument());
    const Symmetric<long> sum;
    const Symmetric<long> slots(1000);
    const Symmetric<int> pid;
    *pid = getpid();
    const auto add = [&](long) { shmem_long_atomic_add(sum, 3, last_pe()); };
    const long seven = 7;

    flood(count, add);
    flood(count, [&](long i) { shmem_long_put_nbi(slots + i % 1000, &seven, 1, last_pe()); });

    std::future<void> pause;
    flood(count, [&](long i) {
        if (i == 0) {
            pause = std::async(std::launch::async, [target = shmem_int_g(pid, last_pe())] {
                const Stopped stopped(target);
                std::this_thread::sleep_for(1s);
            });
        }
        add(i);
    });
    expect(shmem_long_g(sum, last_pe()) == count * 2 * 3, "the sum is exact");
    expect(shmem_long_g(slots + 999, last_pe()) == seven, "the puts arrive");
}

SCENARIO(one_node_needs_no_network) {
    const int threads_before = thread_count();
    const Job job;
    expect(!has_mapped("libucp"), "UCX is not loaded");
    // The PMIx client has a thread, another sleeps until a global exit, and ThreadSanitizer starts one along
    // with the first.
    expect(thread_count() <= threads_before + (sanitized ? 3 : 2), "there is no agent");
}

SCENARIO(more_pes_than_cores) {
    const Job job;
    const Symmetric<long> lock;
    const Symmetric<long> turns;
    // Spinning through each time slice would take minutes.
    const auto deadline = std::chrono::steady_clock::now() + 20s;
    for (int round = 0; round < 1000; ++round) {
        shmem_barrier_all();
    }
    for (int round = 0; round < 64; ++round) {
        shmem_set_lock(lock);
        shmem_long_p(turns, shmem_long_g(turns, 0) + 1, 0);
        shmem_clear_lock(lock);
    }
    shmem_barrier_all();
    expect(shmem_long_g(turns, 0) == 64L * shmem_n_pes(), "every PE had its turns");
    expect(std::chrono::steady_clock::now() < deadline, "waiting PEs give way");
}
