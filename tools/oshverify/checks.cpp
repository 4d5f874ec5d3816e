#include "oshverify/checks.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <thread>

namespace isoshmem::oshverify {
namespace {

using namespace std::chrono_literals;

// Each holds the number of the latest trial, which only grows.
long flag;
long consumed;
std::uint64_t signal_word;
long counter;

/// Runs trial(number) on every PE in turns of 20, for 2,000 trials or about a second. A trial returns whether
/// the guarantee held.
Check repeat(Check check, const std::function<bool(long number)>& trial) {
    static long number = 0;
    constexpr long most_trials = 2000;
    constexpr long turn = 20;
    const Clock::time_point end = Clock::now() + 1s;
    long trials = 0;
    long failures = 0;
    do {
        for (long i = 0; i < turn; ++i, ++trials) {
            failures += trial(++number) ? 0 : 1;
        }
    } while (trials < most_trials && sum_of_all(Clock::now() > end ? 1 : 0) == 0);
    shmem_barrier_all();
    check.trials = sum_of_all(trials);
    check.failures = sum_of_all(failures);
    return check;
}

// Mostly short, since different sizes take different paths through UCX and the NIC.
std::size_t words_in(long number) {
    constexpr std::array<std::size_t, 8> sizes{1, 2, 8, 16, 1, 100, 4, 4096};
    return sizes.at(static_cast<std::size_t>(number) % sizes.size());
}

/// `send` passes the data to the target and then tells it so, and `await` waits to be told.
bool data_precedes_notice(const Job& job, long number, const auto& send, const auto& await) {
    const std::vector<long> data(words_in(number), number);
    send(data);
    await();
    const bool has_arrived = std::all_of(job.block, job.block + data.size(),
                                         [&](long& word) { return std::atomic_ref(word).load() == number; });
    shmem_quiet();
    shmem_long_p(&consumed, number, job.source());
    shmem_long_wait_until(&consumed, SHMEM_CMP_GE, number);
    return has_arrived;
}

bool data_comes_back(const Job& job, long number) {
    const std::size_t words = number % 64 == 0 ? Job::block_words : words_in(number);
    std::vector<long> sent(words);
    std::vector<long> fetched(words);
    std::ranges::generate(sent, [next = number * job.n_pes + job.me]() mutable { return next -= 7919; });
    shmem_long_put(job.block, sent.data(), words, job.target());
    shmem_quiet();
    shmem_long_get(fetched.data(), job.block, words, job.target());
    return fetched == sent;
}

// Each counter gets adds from its own PE and from another node, which are performed in different places.
bool no_add_is_lost(const Job& job) {
    constexpr long adds = 20;
    const long before = counter;
    shmem_sync_all();
    for (long i = 0; i < adds; ++i) {
        shmem_long_atomic_fetch_inc(&counter, i % 2 == job.me % 2 ? job.me : job.target());
        shmem_long_atomic_inc(&counter, i % 2 == job.me % 2 ? job.target() : job.me);
    }
    shmem_barrier_all();
    return counter == before + 2 * adds;
}

// Without calling the library. A PE that has once waited in vain does not wait again.
bool arrives_unaided(long& word, long number) {
    static bool has_failed = false;
    for (const Clock::time_point end = Clock::now() + 10s;
         !has_failed && std::atomic_ref(word).load() < number;) {
        has_failed = Clock::now() > end;
        std::this_thread::yield();
    }
    return !has_failed;
}

// The PEs take turns as initiators, since a PE that is in a call could be helping.
bool target_needs_no_call(const Job& job, long number) {
    const auto initiates = [&](int pe) { return pe / job.shift % 2 == number % 2; };
    bool holds = true;
    if (initiates(job.me) && !initiates(job.target())) {
        shmem_long_atomic_fetch_inc(&counter, job.target());
        shmem_long_g(job.block, job.target());
        shmem_long_p(&flag, number, job.target());
        holds = arrives_unaided(consumed, number);
    } else if (!initiates(job.me) && initiates(job.source())) {
        holds = arrives_unaided(flag, number);
        shmem_long_p(&consumed, number, job.source());
    }
    shmem_barrier_all();
    return holds;
}

} // namespace

std::vector<Check> run_checks(const Job& job) {
    const int target = job.target();
    shmem_ctx_t other = SHMEM_CTX_DEFAULT;
    if (shmem_ctx_create(0, &other) != 0) {
        other = SHMEM_CTX_DEFAULT;
    }
    const auto flag_after = [&](void (*order)(), shmem_ctx_t ctx) {
        return [&job, target, order, ctx](long number) {
            const auto send = [&](const std::vector<long>& data) {
                shmem_long_put_nbi(job.block, data.data(), data.size(), target);
                order();
                shmem_ctx_long_p(ctx, &flag, number, target);
            };
            return data_precedes_notice(job, number, send,
                                        [&] { shmem_long_wait_until(&flag, SHMEM_CMP_GE, number); });
        };
    };
    const auto signal_follows = [&](long number) {
        const auto value = static_cast<std::uint64_t>(number);
        const auto send = [&](const std::vector<long>& data) {
            shmem_long_put_signal_nbi(job.block, data.data(), data.size(), &signal_word, value,
                                      SHMEM_SIGNAL_SET, target);
        };
        return data_precedes_notice(job, number, send,
                                    [&] { shmem_signal_wait_until(&signal_word, SHMEM_CMP_GE, value); });
    };
    constexpr const char* ordering_remedy =
        "Set SHMEM_NIC_FENCE=off, and leave SHMEM_READ_BACK at auto. If it still fails, set "
        "SHMEM_TRANSPORT=am. Please report either as a bug.";
    return {
        repeat({"data", "what is put comes back unchanged",
                "Leave SHMEM_READ_BACK at auto, and set SHMEM_REGISTRATION_CACHE=off. If it still fails, "
                "check the NIC's firmware and the cables."},
               [&](long number) { return data_comes_back(job, number); }),
        repeat({"fence", "a put after a fence does not overtake one before it", ordering_remedy},
               flag_after(shmem_fence, SHMEM_CTX_DEFAULT)),
        repeat({"quiet", "a put is visible after quiet", ordering_remedy}, flag_after(shmem_quiet, other)),
        repeat({"signal", "a signal does not overtake its data", ordering_remedy}, signal_follows),
        repeat({"atomics", "adds from two nodes to one word lose no update",
                "Set SHMEM_ATOMICS=cpu, so that one processor applies them all."},
               [&](long) { return no_add_is_lost(job); }),
        repeat({"progress", "operations complete while both ends make no call",
                "The progress thread gets no CPU time or no events. Leave a core free on each node, or try "
                "SHMEM_TRANSPORT=am."},
               [&](long number) { return target_needs_no_call(job, number); }),
    };
}

} // namespace isoshmem::oshverify
