// The uneven exchange, reduce-scatter, reductions with a location, and the split by colour.
#include "api/groups.hpp"

#include <numeric>

using namespace isoshmem::test;

TEST_CASE("alltoallv works out what each member receives", "[uneven]") {
    for_each_group_and_count([](const Group& group, std::size_t most) {
        const auto count = [&](std::size_t from, std::size_t to) {
            return std::array{most, 0UL, most / 50, most / 2}[scramble(from, to, most) % 4];
        };
        // The blocks lie in the source backwards, with gaps.
        const auto offset = [&](std::size_t to) { return (group.size() - 1 - to) * most; };
        std::vector<std::size_t> source_counts;
        std::vector<std::size_t> source_offsets;
        std::size_t total = 0;
        for (std::size_t rank = 0; rank < group.size(); ++rank) {
            source_counts.push_back(count(group.rank, rank));
            source_offsets.push_back(offset(rank));
            total += count(rank, group.rank);
        }
        std::vector<std::size_t> dest_counts(group.size());
        std::vector<std::size_t> dest_offsets(group.size());
        group.prepare(most * group.size(), total);
        group.finish(shmemx_uint64_alltoallv(group.team, group.dest, total, dest_counts.data(),
                                             dest_offsets.data(), group.source, source_counts.data(),
                                             source_offsets.data()),
                     most * group.size());
        for (std::size_t rank = 0, next = 0; rank < group.size(); next += dest_counts[rank++]) {
            REQUIRE(dest_counts[rank] == count(rank, group.rank));
            REQUIRE(dest_offsets[rank] == next);
            group.require_run(next, dest_counts[rank], word(group.members[rank], offset(group.rank)));
        }
        group.require_untouched(total);
    });
}

TEST_CASE("alltoallv takes the same buffer and arrays for both sides", "[uneven]") {
    for_each_group_and_count([](const Group& group, std::size_t most) {
        const auto count = [&](std::size_t from, std::size_t to) { return most / (1 + (from + 2 * to) % 3); };
        std::vector<std::size_t> lengths;
        std::vector<std::size_t> offsets;
        for (std::size_t rank = 0; rank < group.size(); ++rank) {
            lengths.push_back(count(group.rank, rank));
            offsets.push_back(rank * most);
        }
        const std::size_t capacity = most * group.size();
        group.prepare(capacity, 0);
        std::copy_n(group.source, capacity, group.dest);
        shmemx_uint64_alltoallv(group.team, group.dest, capacity, lengths.data(), offsets.data(), group.dest,
                                lengths.data(), offsets.data());
        for (std::size_t rank = 0; rank < group.size(); ++rank) {
            REQUIRE(lengths[rank] == count(rank, group.rank));
            group.require_run(offsets[rank], lengths[rank], word(group.members[rank], group.rank * most));
        }
    });
}

TEST_CASE("reduce_scatter gives each member its part of the result", "[uneven]") {
    for_each_group_and_count([](const Group& group, std::size_t most) {
        std::vector<std::size_t> parts;
        Word first = 0;
        for (std::size_t rank = 0; rank < group.size(); ++rank) {
            parts.push_back(std::array{most, most / 3, 0UL}[(rank + most) % 3]);
            first += word(group.members[rank], 0);
        }
        const std::size_t before = std::reduce(parts.data(), parts.data() + group.rank);
        const std::size_t total = std::reduce(parts.begin(), parts.end());
        group.prepare(total, most);
        group.finish(shmemx_sum_reduce_scatter(group.team, group.dest, group.source, parts.data()), total);
        group.require_run(0, parts[group.rank], first + before * group.size(), group.size());
        group.require_untouched(parts[group.rank]);
    });
}

TEST_CASE("maxloc and minloc keep the least index of equal values", "[uneven]") {
    const auto entry = [](int pe, std::size_t i) {
        return shmemx_double_loc_t{static_cast<double>(scramble(static_cast<Word>(pe), i) % 3) - 1,
                                   100L - pe};
    };
    for (const std::size_t count : {1UL, 5000UL}) {
        std::vector<shmemx_double_loc_t> greatest(count);
        std::vector<shmemx_double_loc_t> least(count);
        for (std::size_t i = 0; i < count; ++i) {
            least[i] = entry(shmem_my_pe(), i);
        }
        REQUIRE(shmemx_double_maxloc_reduce(SHMEM_TEAM_WORLD, greatest.data(), least.data(), count) == 0);
        REQUIRE(shmemx_minloc_reduce(SHMEM_TEAM_WORLD, least.data(), least.data(), count) == 0);
        for (std::size_t i = 0; i < count; ++i) {
            shmemx_double_loc_t high = entry(0, i);
            shmemx_double_loc_t low = high;
            for (int pe = 1; pe < shmem_n_pes(); ++pe) {
                high = entry(pe, i).value >= high.value ? entry(pe, i) : high;
                low = entry(pe, i).value <= low.value ? entry(pe, i) : low;
            }
            expect(greatest[i].value == high.value && greatest[i].index == high.index, "maxloc");
            expect(least[i].value == low.value && least[i].index == low.index, "minloc");
        }
    }
}

TEST_CASE("A split by colour orders by key, and its teams work like others", "[uneven]") {
    const auto color = [](int pe) {
        return pe == 2 ? -1 : static_cast<int>(scramble(static_cast<Word>(pe)) % 2);
    };
    const auto key = [](int pe) { return -(pe % 3); };
    const int me = shmem_my_pe();
    shmem_team_t team = SHMEM_TEAM_WORLD;
    REQUIRE(shmemx_team_split_color(SHMEM_TEAM_WORLD, color(me), key(me), &team) == 0);
    const Symmetric<long> word_of_team(2);
    REQUIRE((team == SHMEM_TEAM_INVALID) == (color(me) < 0));
    if (team == SHMEM_TEAM_INVALID) {
        return;
    }
    std::vector<int> expected;
    for (int pe = 0; pe < shmem_n_pes(); ++pe) {
        if (color(pe) == color(me)) {
            expected.push_back(pe);
        }
    }
    std::ranges::stable_sort(expected, {}, key);
    REQUIRE(members_of(team) == expected);
    const int size = shmem_team_n_pes(team);
    const int rank = shmem_team_my_pe(team);
    REQUIRE(shmem_team_translate_pe(SHMEM_TEAM_WORLD, me, team) == rank);
    {
        const Context ctx(0, team);
        shmem_ctx_long_p(ctx, word_of_team, me, (rank + 1) % size);
    }
    shmem_team_sync(team);
    REQUIRE(*word_of_team == expected[static_cast<std::size_t>((rank + size - 1) % size)]);
    shmem_long_sum_reduce(team, word_of_team + 1, word_of_team, 1);
    REQUIRE(word_of_team[1] == std::reduce(expected.begin(), expected.end()));
    {
        const Team reversed(size - 1, -1, size, team);
        std::ranges::reverse(expected);
        REQUIRE(members_of(reversed) == expected);
    }
    shmem_team_destroy(team);
}
