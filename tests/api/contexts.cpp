// Contexts, sessions, and how the am route packs their operations into messages.
#include "harness/catch.hpp"
#include "harness/pe.hpp"
#include "harness/process.hpp"

#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <thread>

using namespace isoshmem::test;

namespace {

shmem_ctx_t default_context = SHMEM_CTX_DEFAULT;

// A PE on another node, if there is one. Every PE is some PE's choice when the nodes are of one size.
int far_pe() {
    return last_pe() - shmem_my_pe();
}

std::uint64_t messages(shmem_ctx_t ctx) {
    return shmemx_ctx_counter(ctx, SHMEMX_COUNTER_AM_MESSAGES);
}

// The messages that carry what `issue` does on a new context.
std::uint64_t messages_for(auto issue) {
    const Context ctx;
    issue(ctx);
    shmem_ctx_quiet(ctx);
    return messages(ctx);
}

} // namespace

TEST_CASE("Contexts with any options are distinct and carry operations", "[contexts]") {
    const Symmetric<long> sum;
    std::set<shmem_ctx_t> contexts{default_context};
    // More than the inline table has entries, except where each context costs a UCX worker.
    const long count = layout().nodes == 1 ? ISOSHMEM_INLINE_CONTEXTS + 88 : 24;
    for (long i = 0; i < count; ++i) {
        shmem_ctx_t ctx = SHMEM_CTX_INVALID;
        REQUIRE(shmem_ctx_create(i & (SHMEM_CTX_SERIALIZED | SHMEM_CTX_PRIVATE | SHMEM_CTX_NOSTORE), &ctx) ==
                0);
        REQUIRE(contexts.insert(ctx).second);
        shmem_ctx_long_atomic_inc(ctx, sum, next_pe());
    }
    contexts.erase(default_context);
    std::ranges::for_each(contexts, shmem_ctx_destroy);
    shmem_sync_all();
    REQUIRE(*sum == count);
}

TEST_CASE("A team's context numbers PEs as the team does", "[contexts]") {
    const Symmetric<int> slots(4);
    const Symmetric<std::uint64_t> signal;
    slots[0] = shmem_my_pe();
    const Team reversed(last_pe(), -1, shmem_n_pes());
    const Context ctx(0, reversed);
    shmem_barrier_all();

    const int target = last_pe() - next_pe();
    const int me = shmem_my_pe();
    REQUIRE(shmem_ctx_int_g(ctx, slots, target) == next_pe());
    shmem_ctx_int_iput(ctx, slots + 1, &me, 1, 1, 1, target);
    shmem_ctx_int_atomic_add(ctx, slots + 2, me, target);
    shmem_ctx_int_put_signal(ctx, slots + 3, &me, 1, signal, 1, SHMEM_SIGNAL_ADD, target);
    shmem_ctx_pe_quiet(ctx, &target, 1);
    shmem_sync_all();
    REQUIRE(std::vector(slots + 1, slots + 4) == std::vector(3, previous_pe()));
    REQUIRE(*signal == 1);
}

TEST_CASE("A context knows its team", "[contexts]") {
    const Team reversed(last_pe(), -1, shmem_n_pes());
    for (shmem_team_t team : std::array<shmem_team_t, 3>{SHMEM_TEAM_WORLD, SHMEM_TEAM_SHARED, reversed}) {
        shmem_team_t reported = SHMEM_TEAM_INVALID;
        REQUIRE(shmem_ctx_get_team(Context(0, team), &reported) == 0);
        REQUIRE(reported == team);
    }
    shmem_team_t reported = SHMEM_TEAM_INVALID;
    REQUIRE(shmem_ctx_get_team(SHMEM_CTX_DEFAULT, &reported) == 0);
    REQUIRE(reported == SHMEM_TEAM_WORLD);
}

TEST_CASE("Destroying a team completes the contexts left on it", "[contexts]") {
    const Symmetric<long> word;
    {
        const Team team(0, 1, shmem_n_pes());
        shmem_ctx_t left = SHMEM_CTX_INVALID;
        REQUIRE(shmem_team_create_ctx(team, 0, &left) == 0);
        shmem_ctx_long_p(left, word, 9, next_pe());
    }
    shmem_sync_all();
    REQUIRE(*word == 9);
}

TEST_CASE("SHMEM_CTX_INVALID is ignored where the specification says so", "[contexts]") {
    const int pe = 0;
    shmem_ctx_fence(SHMEM_CTX_INVALID);
    shmem_ctx_quiet(SHMEM_CTX_INVALID);
    shmem_ctx_pe_quiet(SHMEM_CTX_INVALID, &pe, 1);
    shmem_ctx_session_start(SHMEM_CTX_INVALID, SHMEM_CTX_SESSION_BATCH, nullptr, 0);
    shmem_ctx_session_stop(SHMEM_CTX_INVALID);
    shmem_ctx_destroy(SHMEM_CTX_INVALID);
    shmem_team_t team = SHMEM_TEAM_WORLD;
    REQUIRE(shmem_ctx_get_team(SHMEM_CTX_INVALID, &team) != 0);
    REQUIRE(team == SHMEM_TEAM_INVALID);
}

TEST_CASE("Sessions change no result, however they are started and stopped", "[contexts]") {
    const Symmetric<std::uint64_t> signal;
    const Context ctx;
    const shmem_ctx_session_config_t config{100};
    shmem_ctx_session_stop(ctx);
    shmem_ctx_session_start(ctx, 0, &config, SHMEM_CTX_SESSION_TOTAL_OPS);
    shmem_ctx_session_start(ctx, SHMEM_CTX_SESSION_BATCH, nullptr, 0);
    for (int i = 0; i < 250; ++i) {
        shmem_ctx_signal_add(ctx, signal, 1, next_pe());
    }
    // A batch that is never filled, stopped or completed must still leave.
    REQUIRE(shmem_signal_wait_until(signal, SHMEM_CMP_GE, 250) == 250);
    shmem_ctx_session_stop(ctx);
    shmem_ctx_session_stop(ctx);
}

TEST_CASE("The counters attribute each operation to its route and context", "[contexts]") {
    const Symmetric<long> words(2);
    const Context busy;
    const Context idle;
    shmem_ctx_long_p(busy, words, 1, far_pe());
    shmem_ctx_long_atomic_inc(busy, words + 1, far_pe());
    shmem_ctx_quiet(busy);
    const std::array routes{shmemx_data_route(words, far_pe()), shmemx_atomic_route(words, far_pe())};
    for (const auto& [counter, route] : {std::pair(SHMEMX_COUNTER_AM_OPERATIONS, SHMEMX_ROUTE_AM),
                                         std::pair(SHMEMX_COUNTER_RMA_OPERATIONS, SHMEMX_ROUTE_RMA)}) {
        REQUIRE(shmemx_ctx_counter(busy, counter) ==
                static_cast<std::uint64_t>(std::ranges::count(routes, route)));
        REQUIRE(shmemx_ctx_counter(idle, counter) == 0);
    }
}

TEST_CASE("Quiet on one context does not wait for another whose target is stopped", "[contexts]") {
    const Symmetric<int> pid;
    const Symmetric<long> words(2);
    *pid = getpid();
    shmem_barrier_all();
    // With three PEs or more, PE 1 is a second target. With two, PE 0 is its own.
    if (shmem_my_pe() == 0 && shmem_n_pes() > 1) {
        const int running = shmem_n_pes() > 2 ? 1 : 0;
        const Context stuck;
        const Context free;
        const long one = 1;
        // Connecting takes both sides.
        shmem_ctx_long_g(stuck, words, last_pe());
        // The default context must owe the target nothing when it stops.
        const int target_pid = shmem_int_g(pid, last_pe());
        shmem_quiet();
        {
            const Stopped target(target_pid);
            shmem_ctx_long_put_nbi(stuck, words, &one, 1, last_pe());
            shmem_ctx_long_p(free, words + 1, 2, running);
            shmem_ctx_quiet(free);
            shmem_quiet();
            REQUIRE(shmem_ctx_long_g(free, words + 1, running) == 2);
        }
        shmem_ctx_quiet(stuck);
        REQUIRE(shmem_long_g(words, last_pe()) == 1);
    }
}

// The agent sends a batch that has waited too long, so a descheduled PE sends a few more messages than the
// fewest possible. The limits below leave room for that.

TEST_CASE("Small operations to one PE share messages", "[batching]") {
    constexpr long count = 10'000;
    const Symmetric<long> words(count);
    const Symmetric<long> sum;
    std::vector<long> expected(count);
    std::iota(expected.begin(), expected.end(), 0);
    const auto require_batched = [](auto operation) {
        const std::uint64_t sent = messages_for([&](shmem_ctx_t ctx) {
            for (long i = 0; i < count; ++i) {
                operation(ctx, i);
            }
        });
        REQUIRE(sent > 0);
        REQUIRE(sent < count / 20);
        shmem_barrier_all();
    };

    require_batched([&](shmem_ctx_t ctx, long i) { shmem_ctx_long_p(ctx, words + i, i, far_pe()); });
    require_batched([&](shmem_ctx_t ctx, long) { shmem_ctx_long_atomic_inc(ctx, sum, far_pe()); });
    REQUIRE(*sum == count);

    std::vector<long> got(count);
    require_batched([&](shmem_ctx_t ctx, long i) {
        shmem_ctx_long_get_nbi(ctx, got.data() + i, words + i, 1, far_pe());
    });
    REQUIRE(got == expected);

    std::vector<long> fetched(count);
    require_batched([&](shmem_ctx_t ctx, long i) {
        shmem_ctx_long_atomic_fetch_inc_nbi(ctx, fetched.data() + i, words + i, far_pe());
    });
    REQUIRE(fetched == expected);
}

TEST_CASE("A strided transfer or a put with a signal is one message", "[batching]") {
    constexpr std::size_t count = 1024;
    const Symmetric<long> remote(2 * count);
    const Symmetric<std::uint64_t> signal;
    std::vector<long> local(count, 5);
    REQUIRE(messages_for([&](shmem_ctx_t ctx) {
                shmem_ctx_long_iput(ctx, remote, local.data(), 2, 1, count, far_pe());
            }) == 1);
    REQUIRE(messages_for([&](shmem_ctx_t ctx) {
                shmem_ctx_long_iget(ctx, local.data(), remote, 1, 2, count, far_pe());
            }) == 1);
    REQUIRE(messages_for([&](shmem_ctx_t ctx) {
                shmem_ctx_long_put_signal(ctx, remote, local.data(), count, signal, 1, SHMEM_SIGNAL_SET,
                                          far_pe());
            }) == 1);
}

TEST_CASE("Each flag behind the halos and a fence leaves at once", "[batching]") {
    constexpr std::size_t halo = 512;
    const Symmetric<long> halos(2 * halo);
    const Symmetric<long> flags(2);
    const std::vector<long> edge(halo);
    const Context ctx;
    for (std::size_t side = 0; side < 2; ++side) {
        shmem_ctx_long_put(ctx, halos + side * halo, edge.data(), halo, far_pe());
    }
    shmem_ctx_fence(ctx);
    for (std::size_t side = 0; side < 2; ++side) {
        const std::uint64_t before = messages(ctx);
        shmem_ctx_long_p(ctx, flags + side, 1, far_pe());
        CHECK(messages(ctx) > before);
    }
    shmem_ctx_quiet(ctx);
    shmem_barrier_all();
}

TEST_CASE("Lone puts stop waiting for the agent, except in a batching session", "[batching]") {
    constexpr int count = 100;
    const Symmetric<long> flag;
    const Symmetric<std::uint64_t> signal;
    const Context ctx;
    const bool after_signal = GENERATE(false, true);
    const auto sent_within_the_call = [&] {
        int sent = 0;
        for (int i = 0; i < count; ++i) {
            if (after_signal) {
                shmem_ctx_signal_add(ctx, signal, 1, far_pe());
            }
            const std::uint64_t before = messages(ctx);
            shmem_ctx_long_p(ctx, flag, i, far_pe());
            sent += messages(ctx) > before ? 1 : 0;
            do {
                std::this_thread::sleep_for(std::chrono::microseconds(100));
            } while (messages(ctx) == before);
        }
        shmem_ctx_quiet(ctx);
        return sent;
    };

    REQUIRE(sent_within_the_call() > count / 2);
    shmem_ctx_session_start(ctx, SHMEM_CTX_SESSION_BATCH, nullptr, 0);
    REQUIRE(sent_within_the_call() < count / 2);
    shmem_ctx_session_stop(ctx);
    shmem_barrier_all();
    REQUIRE(*flag == count - 1);
}

TEST_CASE("Signals leave at once, except in a batching session", "[batching]") {
    constexpr std::uint64_t count = 1000;
    const Symmetric<std::uint64_t> signal;
    const Context ctx;
    const auto require_sent_at_once = [&] {
        const std::uint64_t before = messages(ctx);
        shmem_ctx_signal_add(ctx, signal, 1, far_pe());
        REQUIRE(messages(ctx) == before + 1);
        shmem_ctx_quiet(ctx);
    };

    require_sent_at_once();
    shmem_ctx_session_start(ctx, SHMEM_CTX_SESSION_BATCH, nullptr, 0);
    // A second start adds to the options of the first.
    shmem_ctx_session_start(ctx, 0, nullptr, 0);
    for (std::uint64_t i = 0; i < count; ++i) {
        shmem_ctx_signal_add(ctx, signal, 1, far_pe());
    }
    shmem_ctx_session_stop(ctx);
    shmem_ctx_quiet(ctx);
    REQUIRE(messages(ctx) < count / 10);
    require_sent_at_once();

    shmem_barrier_all();
    REQUIRE(*signal == count + 2);
}
