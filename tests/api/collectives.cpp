// Collectives at every scale of data, on teams of every shape and on active sets.
#include "api/groups.hpp"

#include <algorithm>
#include <complex>
#include <cstring>
#include <thread>

using namespace isoshmem::test;

namespace {

// Checks a sum to which the first `contributors` members contribute, both out of place and in place.
void require_sum(const Group& group, std::size_t count, std::size_t contributors,
                 int (*sum)(shmem_team_t, Word*, const Word*, std::size_t)) {
    Word first = 0;
    for (const int pe : std::span(group.members).first(contributors)) {
        first += word(pe, 0);
    }
    for (const bool in_place : {false, true}) {
        CAPTURE(in_place);
        group.prepare(count, count);
        if (in_place) {
            std::copy_n(group.source, count, group.dest);
        }
        group.finish(sum(group.team, group.dest, in_place ? group.dest : group.source, count), count);
        group.require_run(0, count, first, contributors);
        group.require_untouched(count);
    }
}

long sync_array[SHMEM_SYNC_SIZE];

} // namespace

TEST_CASE("Broadcast reaches every member, the root too", "[collectives]") {
    for_each_group_and_count([](const Group& group, std::size_t count) {
        for (const std::size_t root : {count % group.size(), group.size() - 1}) {
            group.prepare(count, count);
            group.finish(shmem_broadcast(group.team, group.dest, group.source, count, static_cast<int>(root)),
                         count);
            group.require_run(0, count, word(group.members[root], 0));
            group.require_untouched(count);
        }
    });
}

TEST_CASE("fcollect joins equal blocks in team order", "[collectives]") {
    for_each_group_and_count([](const Group& group, std::size_t count) {
        group.prepare(count, count * group.size());
        group.finish(shmem_fcollect(group.team, group.dest, group.source, count), count);
        for (std::size_t rank = 0; rank < group.size(); ++rank) {
            group.require_run(rank * count, count, word(group.members[rank], 0));
        }
        group.require_untouched(count * group.size());
    });
}

TEST_CASE("collect joins long, short and empty blocks", "[collectives]") {
    for_each_group_and_count([](const Group& group, std::size_t count) {
        const auto share = [&](std::size_t rank) {
            return std::array{count, 0UL, count / 100}[(rank + count) % 3];
        };
        const std::size_t mine = share(group.rank);
        group.prepare(mine, count * group.size());
        group.finish(shmem_collect(group.team, group.dest, mine == 0 ? nullptr : group.source, mine), mine);
        std::size_t offset = 0;
        for (std::size_t rank = 0; rank < group.size(); offset += share(rank++)) {
            group.require_run(offset, share(rank), word(group.members[rank], 0));
        }
        group.require_untouched(offset);
    });
}

TEST_CASE("alltoall transposes blocks", "[collectives]") {
    for_each_group_and_count([](const Group& group, std::size_t count) {
        const std::size_t total = count * group.size();
        group.prepare(total, total);
        group.finish(shmem_alltoall(group.team, group.dest, group.source, count), total);
        for (std::size_t rank = 0; rank < group.size(); ++rank) {
            group.require_run(rank * count, count, word(group.members[rank], group.rank * count));
        }
        group.require_untouched(total);
    });
}

TEST_CASE("alltoalls strides over elements, not blocks", "[collectives]") {
    for_each_group_and_count([](const Group& group, std::size_t limit) {
        const std::size_t count = std::min(limit, 1100UL);
        const std::size_t total = count * group.size();
        group.prepare(3 * total, 2 * total);
        group.finish(shmem_alltoalls(group.team, group.dest, group.source, 2, 3, count), 3 * total);
        std::vector<Word> expected(2 * total + 1, ~Word{0});
        for (std::size_t i = 0; i < total; ++i) {
            expected[2 * i] = word(group.members[i / count], 3 * (group.rank * count + i % count));
        }
        REQUIRE(std::equal(expected.begin(), expected.end(), group.dest));
    });
}

TEST_CASE("Reductions and scans work in place and out of place", "[collectives]") {
    for_each_group_and_count([](const Group& group, std::size_t count) {
        require_sum(group, count, group.size(), shmem_uint64_sum_reduce);
        require_sum(group, count, group.rank + 1, shmem_uint64_sum_inscan);
        require_sum(group, count, group.rank, shmem_uint64_sum_exscan);
    });
}

TEST_CASE("A collective over nothing needs no addresses", "[collectives]") {
    REQUIRE(shmem_broadcastmem(SHMEM_TEAM_WORLD, nullptr, nullptr, 0, 0) == 0);
    REQUIRE(shmem_collectmem(SHMEM_TEAM_WORLD, nullptr, nullptr, 0) == 0);
    REQUIRE(shmem_fcollectmem(SHMEM_TEAM_WORLD, nullptr, nullptr, 0) == 0);
    REQUIRE(shmem_alltoallmem(SHMEM_TEAM_WORLD, nullptr, nullptr, 0) == 0);
    REQUIRE(shmem_alltoallsmem(SHMEM_TEAM_WORLD, nullptr, nullptr, 1, 1, 0) == 0);
    REQUIRE(shmem_long_sum_reduce(SHMEM_TEAM_WORLD, nullptr, nullptr, 0) == 0);
    REQUIRE(shmem_long_sum_exscan(SHMEM_TEAM_WORLD, nullptr, nullptr, 0) == 0);
}

TEST_CASE("A root that runs far ahead with broadcasts overwrites nothing", "[collectives]") {
    constexpr std::size_t rounds = 400;
    for (const std::size_t count : {1UL, 300UL}) {
        const Symmetric<Word> dest(rounds * count);
        const Symmetric<Word> source(count);
        for (std::size_t round = 0; round < rounds; ++round) {
            if (shmem_my_pe() == last_pe() && round % 100 == 0) {
                std::this_thread::sleep_for(std::chrono::milliseconds(5));
            }
            for (std::size_t i = 0; i < count; ++i) {
                source[i] = word(shmem_my_pe(), round * count + i);
            }
            shmem_uint64_broadcast(SHMEM_TEAM_WORLD, dest + round * count, source, count, 0);
        }
        Group{SHMEM_TEAM_WORLD, {}, 0, dest, source}.require_run(0, rounds * count, word(0, 0));
    }
}

TEST_CASE("Different collectives on overlapping teams follow each other with no sync", "[collectives]") {
    const auto rounds = static_cast<std::size_t>(scaled(1000));
    const auto pes = static_cast<std::size_t>(shmem_n_pes());
    const Team reversed(last_pe(), -1, shmem_n_pes());
    const Symmetric<Word> results(rounds * (pes + 3));
    const Symmetric<Word> source;
    for (std::size_t round = 0; round < rounds; ++round) {
        Word* const result = results + round * (pes + 3);
        *source = round;
        shmem_uint64_sum_reduce(SHMEM_TEAM_WORLD, result, source, 1);
        shmem_uint64_sum_exscan(reversed, result + 1, source, 1);
        *source = word(shmem_my_pe(), round);
        shmem_uint64_broadcast(SHMEM_TEAM_WORLD, result + 2, source, 1, static_cast<int>(round % pes));
        shmem_uint64_collect(reversed, result + 3, source, 1);
        REQUIRE(result[0] == round * pes);
        REQUIRE(result[1] == round * static_cast<Word>(shmem_team_my_pe(reversed)));
        REQUIRE(result[2] == word(static_cast<int>(round % pes), round));
        REQUIRE(result[3] == word(last_pe(), round));
        REQUIRE(result[2 + pes] == word(0, round));
    }
}

TEST_CASE("std::complex can be summed, multiplied and scanned", "[collectives]") {
    using Complex = std::complex<double>;
    const Symmetric<Complex> z(6);
    z[0] = {1, 1};
    shmem_barrier_all();
    shmem_sum_reduce(SHMEM_TEAM_WORLD, z + 1, z.data(), 1);
    shmem_complexd_prod_reduce(SHMEM_TEAM_WORLD, z + 2, z.data(), 1);
    shmem_sum_inscan(SHMEM_TEAM_WORLD, z + 3, z.data(), 1);
    shmem_complexd_sum_to_all(z + 4, z.data(), 1, 0, 0, shmem_n_pes(), z + 5, sync_array);
    Complex product = 1;
    for (int pe = 0; pe < shmem_n_pes(); ++pe) {
        product *= z[0];
    }
    REQUIRE(z[1] == z[0] * static_cast<double>(shmem_n_pes()));
    REQUIRE(z[2] == product);
    REQUIRE(z[3] == z[0] * static_cast<double>(shmem_my_pe() + 1));
    REQUIRE(z[4] == z[1]);

    const Symmetric<std::complex<float>> w;
    *w = {1, -2};
    shmem_sum_exscan(SHMEM_TEAM_WORLD, w.data(), w.data(), 1);
    REQUIRE(*w == std::complex<float>(1, -2) * static_cast<float>(shmem_my_pe()));
}

TEST_CASE("Disjoint active sets run barriers back to back on one pSync", "[collectives]") {
    const int start = shmem_my_pe() % 2;
    const int size = (shmem_n_pes() - start + 1) / 2;
    const int neighbour = start + 2 * ((shmem_my_pe() / 2 + 1) % size);
    const Symmetric<long> round_seen;
    for (long round = 1; round <= scaled(600); ++round) {
        shmem_long_p(round_seen, round, neighbour);
        if (round % 2 == 0) {
            shmem_barrier(start, 1, size, sync_array);
        } else {
            shmem_quiet();
            shmem_sync(start, 1, size, sync_array);
        }
        REQUIRE(shmem_long_test(round_seen, SHMEM_CMP_GE, round) == 1);
    }
    REQUIRE(std::ranges::count(sync_array, SHMEM_SYNC_VALUE) == SHMEM_SYNC_SIZE);
}

TEST_CASE("Active sets count the root within the set, work in place and leave pWrk alone", "[collectives]") {
    const int pes = shmem_n_pes();
    for (const std::size_t count : {1UL, 5000UL}) {
        const Symmetric<long> data(count);
        const Symmetric<long> work;
        // Every set with a stride of 1 or 2 that ends as late as it can, so that PEs are in different ones.
        for (int log_stride = 0; log_stride <= 1; ++log_stride) {
            for (int start = 0; start < pes; ++start) {
                const int stride = 1 << log_stride;
                const int size = (pes - start + stride - 1) / stride;
                if (shmem_my_pe() < start || (shmem_my_pe() - start) % stride != 0) {
                    continue;
                }
                CAPTURE(count, start, stride, size);
                std::fill_n(data.data(), count, shmem_my_pe());
                shmem_barrier(start, log_stride, size, sync_array);
                shmem_broadcast64(data, data, count, size - 1, start, log_stride, size, sync_array);
                shmem_barrier(start, log_stride, size, sync_array);
                shmem_long_sum_to_all(data, data, static_cast<int>(count), start, log_stride, size, work,
                                      sync_array);
                const long expected = long{size} * (start + stride * (size - 1));
                REQUIRE(static_cast<std::size_t>(std::count(data.data(), data + count, expected)) == count);
                REQUIRE(*work == 0);
            }
        }
    }
    REQUIRE(std::ranges::count(sync_array, SHMEM_SYNC_VALUE) == SHMEM_SYNC_SIZE);
}
