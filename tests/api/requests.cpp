// Non-blocking collectives, and finer completion.
#include "api/groups.hpp"

#include <atomic>
#include <thread>

using namespace isoshmem::test;

namespace {

int by_testing(shmemx_req_h* request) {
    int status = 1;
    while (status == 1) {
        status = shmemx_req_test(request);
    }
    return status;
}

// Waits with no call of the library, so that only the agents can bring the value.
void sleep_until(Word& place, Word value) {
    while (std::atomic_ref(place).load(std::memory_order_relaxed) != value) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

} // namespace

TEST_CASE("Each collective has a non-blocking form", "[requests]") {
    for_each_group_and_count([](const Group& group, std::size_t count) {
        shmemx_req_h request = SHMEMX_REQ_INVALID;
        const auto finish = [&](int status, std::size_t source_count) {
            REQUIRE(status == 0);
            group.finish(count % 2 == 0 ? shmemx_req_wait(&request) : by_testing(&request), source_count);
            REQUIRE(request == SHMEMX_REQ_INVALID);
        };
        const std::size_t total = count * group.size();
        const std::size_t root = count % group.size();
        Word first = 0;
        for (const int pe : group.members) {
            first += word(pe, 0);
        }

        group.prepare(count, count);
        finish(shmemx_broadcast_nb(group.team, group.dest, group.source, count, static_cast<int>(root),
                                   &request),
               count);
        group.require_run(0, count, word(group.members[root], 0));

        group.prepare(count, count);
        finish(shmemx_uint64_sum_reduce_nb(group.team, group.dest, group.source, count, &request), count);
        group.require_run(0, count, first, group.size());

        group.prepare(count, total);
        finish(shmemx_fcollect_nb(group.team, group.dest, group.source, count, &request), count);
        for (std::size_t rank = 0; rank < group.size(); ++rank) {
            group.require_run(rank * count, count, word(group.members[rank], 0));
        }

        group.prepare(total, total);
        finish(shmemx_alltoall_nb(group.team, group.dest, group.source, count, &request), total);
        for (std::size_t rank = 0; rank < group.size(); ++rank) {
            group.require_run(rank * count, count, word(group.members[rank], group.rank * count));
        }
        group.require_untouched(total);
    });
}

TEST_CASE("Many requests on two teams are outstanding, among blocking calls, and end in any order",
          "[requests]") {
    const auto rounds = static_cast<std::size_t>(scaled(400));
    const auto pes = static_cast<Word>(shmem_n_pes());
    const Team reversed(last_pe(), -1, shmem_n_pes());
    const Symmetric<Word> blocking;
    std::vector<Word> values(2 * rounds);
    std::vector<shmemx_req_h> requests(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
        // Different PEs start the two teams' collectives in different orders.
        const std::size_t mine = i ^ static_cast<std::size_t>(shmem_my_pe() % 2);
        values[mine] = mine;
        shmemx_sum_reduce_nb(mine % 2 == 0 ? SHMEM_TEAM_WORLD : reversed, &values[mine], &values[mine], 1,
                             &requests[mine]);
        if (i % 50 == 49) {
            *blocking = i;
            shmem_sum_reduce(SHMEM_TEAM_WORLD, blocking.data(), blocking.data(), 1);
            REQUIRE(*blocking == i * pes);
        }
    }
    for (std::size_t i = values.size(); i-- > 0;) {
        REQUIRE(shmemx_req_wait(&requests[i]) == 0);
        REQUIRE(values[i] == i * pes);
    }
    REQUIRE(shmemx_req_wait(requests.data()) == -1);
    REQUIRE(shmemx_req_test(requests.data()) == -1);
}

TEST_CASE("Collectives finish while every PE sleeps", "[asleep]") {
    for (const std::size_t count : {1UL, 200'000UL}) {
        const Symmetric<Word> sums(count);
        std::fill_n(sums.data(), count, 1);
        Word mark = shmem_my_pe() == 0 ? 7 : 0;
        Word heard = 0;
        std::array<shmemx_req_h, 2> requests{};
        shmemx_sum_reduce_nb(SHMEM_TEAM_WORLD, sums.data(), sums.data(), count, requests.data());
        shmemx_broadcast_nb(SHMEM_TEAM_WORLD, &heard, &mark, 1, 0, &requests[1]);
        sleep_until(heard, 7);
        REQUIRE(shmemx_req_test(requests.data()) == 0); // they finish in order
        REQUIRE(static_cast<std::size_t>(std::count(sums.data(), sums + count, shmem_n_pes())) == count);
        shmemx_req_wait(&requests[1]);
    }
}

TEST_CASE("A non-blocking barrier waits for the last PE, and completes earlier puts", "[requests]") {
    constexpr std::size_t size = 300 * KiB;
    const Symmetric<std::byte> block(size);
    const Symmetric<long> have_looked;
    std::vector<std::byte> data(size);
    for (long round = 1; round <= 3; ++round) {
        fill(data, static_cast<Word>(round));
        if (shmem_my_pe() == last_pe()) {
            shmem_long_wait_until(have_looked, SHMEM_CMP_EQ, round * last_pe());
        }
        shmem_putmem_nbi(block, data.data(), size, next_pe());
        shmemx_req_h request = SHMEMX_REQ_INVALID;
        REQUIRE(shmemx_barrier_all_nb(&request) == 0);
        if (shmem_my_pe() != last_pe()) {
            REQUIRE(shmemx_req_test(&request) == 1);
            shmem_long_atomic_inc(have_looked, last_pe());
        }
        REQUIRE(shmemx_req_wait(&request) == 0);
        REQUIRE(holds(block.bytes(), static_cast<Word>(round)));
        REQUIRE((round % 2 == 0 ? shmemx_sync_all_nb(&request)
                                : shmemx_team_sync_nb(SHMEM_TEAM_WORLD, &request)) == 0);
        REQUIRE(by_testing(&request) == 0);
    }
}

TEST_CASE("A quiet can be tested, and local completion frees the sources", "[requests]") {
    for (const Segment segment : segments) {
        for (const std::size_t size : {8UL, 3 * KiB, 2 * MiB}) {
            CAPTURE(segment, size);
            const Symmetric<std::byte> block(size, segment);
            const Context ctx;
            std::vector<std::byte> data(size);
            fill(data, size);
            shmem_ctx_putmem_nbi(ctx, block, data.data(), size, next_pe());
            shmemx_ctx_local_complete(ctx);
            fill(data, 0);
            shmemx_req_h request = SHMEMX_REQ_INVALID;
            REQUIRE(shmemx_ctx_quiet_nb(ctx, &request) == 0);
            REQUIRE(by_testing(&request) == 0);
            shmem_sync_all();
            REQUIRE(holds(block.bytes(), size));

            shmem_getmem_nbi(data.data(), block, size, previous_pe());
            REQUIRE(shmemx_quiet_nb(&request) == 0);
            REQUIRE(shmemx_req_wait(&request) == 0);
            REQUIRE(holds(data, size));
        }
    }
}

TEST_CASE("Threads start and end requests on teams of their own", "[threads]") {
    const std::array teams{Team(0, 1, shmem_n_pes()), Team(last_pe(), -1, shmem_n_pes())};
    std::vector<std::jthread> threads;
    threads.reserve(teams.size());
    for (const Team& team : teams) {
        threads.emplace_back([&team] {
            for (long round = 0; round < scaled(300); ++round) {
                std::vector<long> sums(round % 10 == 0 ? 9000 : 1, round);
                shmemx_req_h request = SHMEMX_REQ_INVALID;
                shmemx_long_sum_reduce_nb(team, sums.data(), sums.data(), sums.size(), &request);
                round % 2 == 0 ? shmemx_req_wait(&request) : by_testing(&request);
                expect(sums.back() == round * shmem_n_pes(), "the sum is right");
            }
        });
    }
}
