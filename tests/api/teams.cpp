// Making, asking about and destroying teams.
#include "harness/catch.hpp"
#include "harness/pe.hpp"
#include "harness/process.hpp"

#include <algorithm>
#include <climits>
#include <numeric>
#include <thread>

using namespace isoshmem::test;

namespace {

// The handles must be usable in initialisers of static data.
shmem_team_t predefined[] = {SHMEM_TEAM_WORLD, SHMEM_TEAM_SHARED};

std::vector<int> progression(int start, int stride, int size) {
    std::vector<int> pes;
    for (int pe = start; std::ssize(pes) < size; pe += stride) {
        pes.push_back(pe);
    }
    return pes;
}

// Requires the team to be these world PEs, both by its own account and by who joins a collective on it.
void require_members(shmem_team_t team, const std::vector<int>& members) {
    static int me;
    static int gathered[64];
    const auto mine = std::ranges::find(members, shmem_my_pe());
    if (mine == members.end()) {
        REQUIRE(team == SHMEM_TEAM_INVALID);
        return;
    }
    REQUIRE(shmem_team_my_pe(team) == mine - members.begin());
    REQUIRE(members_of(team) == members);
    for (int pe = 0; pe < shmem_n_pes(); ++pe) {
        const auto found = std::ranges::find(members, pe);
        REQUIRE(shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, team) ==
                (found == members.end() ? -1 : found - members.begin()));
    }
    me = shmem_my_pe();
    REQUIRE(shmem_team_sync(team) == 0);
    REQUIRE(shmem_int_fcollect(team, gathered, &me, 1) == 0);
    REQUIRE(std::vector(gathered, gathered + members.size()) == members);
}

int split_world(shmem_team_t* team) {
    return shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, shmem_n_pes(), nullptr, 0, team);
}

int contexts_of(shmem_team_t team) {
    shmem_team_config_t config{-1};
    REQUIRE(shmem_team_get_config(team, SHMEM_TEAM_NUM_CONTEXTS, &config) == 0);
    return config.num_contexts;
}

} // namespace

TEST_CASE("The predefined teams are the job and the node", "[teams]") {
    std::vector<int> node = progression(0, 1, shmem_n_pes());
    require_members(predefined[0], node);
    std::erase_if(node, [](int pe) { return layout().node_of(pe) != layout().node_of(shmem_my_pe()); });
    require_members(predefined[1], node);
    REQUIRE(shmem_team_translate_pe(SHMEM_TEAM_WORLD, shmem_n_pes(), SHMEM_TEAM_WORLD) == -1);
    REQUIRE(shmem_team_translate_pe(SHMEM_TEAM_WORLD, -1, SHMEM_TEAM_WORLD) == -1);
}

TEST_CASE("Every triplet gives its team, or the same error on all PEs if it leaves the parent", "[teams]") {
    const int pes = shmem_n_pes();
    for (const int start : {-1, 0, 1, pes - 1, pes}) {
        for (const int stride : {INT_MIN, -2, -1, 0, 1, 2, 3, INT_MAX}) {
            for (const int size : {-1, 0, 1, 2, 3, pes, pes + 1}) {
                CAPTURE(start, stride, size);
                const long end = start + long{stride} * (size - 1);
                const bool valid = size >= 1 && start >= 0 && start < pes && end >= 0 && end < pes &&
                                   (stride != 0 || size == 1);
                shmem_team_t team = SHMEM_TEAM_WORLD;
                const int status =
                    shmem_team_split_strided(SHMEM_TEAM_WORLD, start, stride, size, nullptr, 0, &team);
                REQUIRE((status == 0) == valid);
                require_members(team, progression(start, size == 1 ? 0 : stride, valid ? size : 0));
                shmem_team_destroy(team);
            }
        }
    }
}

TEST_CASE("A split numbers PEs as its parent does, and outlives it", "[teams]") {
    const int half = (shmem_n_pes() + 1) / 2;
    shmem_team_t child = SHMEM_TEAM_INVALID;
    {
        const Team reversed(last_pe(), -1, shmem_n_pes());
        REQUIRE(shmem_team_split_strided(reversed, 0, 2, half, nullptr, 0, &child) == 0);
    }
    require_members(child, progression(last_pe(), -2, half));
    if (child != SHMEM_TEAM_INVALID) {
        const Team grandchild(half - 1, -1, half, child);
        require_members(grandchild, progression(last_pe() - 2 * (half - 1), 2, half));
        REQUIRE(shmem_team_translate_pe(child, 0, grandchild) == half - 1);
    }
    shmem_team_destroy(child);

    std::vector<int> node = members_of(SHMEM_TEAM_SHARED);
    const int local_pes = static_cast<int>(node.size());
    const Team reversed_node(local_pes - 1, -1, local_pes, SHMEM_TEAM_SHARED);
    std::ranges::reverse(node);
    require_members(reversed_node, node);
}

TEST_CASE("A 2-D split gives rows and columns, with a short last row or a clamped width", "[teams]") {
    const int pes = shmem_n_pes();
    for (const int xrange : {1, 2, 3, pes, pes + 5, INT_MAX}) {
        CAPTURE(xrange);
        const int width = std::min(xrange, pes);
        const int x = shmem_my_pe() % width;
        const int y = shmem_my_pe() / width;
        const shmem_team_config_t row_config{y + 1};
        shmem_team_t row = SHMEM_TEAM_INVALID;
        shmem_team_t column = SHMEM_TEAM_INVALID;
        REQUIRE(shmem_team_split_2d(SHMEM_TEAM_WORLD, xrange, &row_config, SHMEM_TEAM_NUM_CONTEXTS, &row,
                                    nullptr, 0, &column) == 0);
        require_members(row, progression(y * width, 1, std::min(width, pes - y * width)));
        require_members(column, progression(x, width, (pes - x + width - 1) / width));
        REQUIRE(contexts_of(row) == y + 1);
        REQUIRE(contexts_of(column) == 0);
        shmem_team_destroy(row);
        shmem_team_destroy(column);
    }
}

TEST_CASE("A failed 2-D split gives no team", "[teams]") {
    for (const auto& [parent, xrange] : {std::pair(SHMEM_TEAM_WORLD, 0), std::pair(SHMEM_TEAM_WORLD, -1),
                                         std::pair(SHMEM_TEAM_INVALID, 1)}) {
        shmem_team_t row = SHMEM_TEAM_WORLD;
        shmem_team_t column = SHMEM_TEAM_WORLD;
        REQUIRE(shmem_team_split_2d(parent, xrange, nullptr, 0, &row, nullptr, 0, &column) != 0);
        REQUIRE(row == SHMEM_TEAM_INVALID);
        REQUIRE(column == SHMEM_TEAM_INVALID);
    }
}

TEST_CASE("A team's configuration is read and reported only as far as the mask says", "[teams]") {
    shmem_team_config_t config{3};
    for (const long mask : {0L, SHMEM_TEAM_NUM_CONTEXTS}) {
        shmem_team_t team = SHMEM_TEAM_INVALID;
        REQUIRE(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, shmem_n_pes(), &config, mask, &team) == 0);
        REQUIRE(contexts_of(team) == (mask == 0 ? 0 : 3));
        REQUIRE(shmem_team_get_config(team, 0, nullptr) == 0);
        REQUIRE(shmem_team_get_config(team, 0, &config) == 0);
        REQUIRE(config.num_contexts == 3);
        shmem_team_destroy(team);
    }
}

TEST_CASE("SHMEM_TEAM_INVALID gives the results that the specification lists", "[teams]") {
    REQUIRE(shmem_team_my_pe(SHMEM_TEAM_INVALID) == -1);
    REQUIRE(shmem_team_n_pes(SHMEM_TEAM_INVALID) == -1);
    REQUIRE(shmem_team_translate_pe(SHMEM_TEAM_INVALID, 0, SHMEM_TEAM_WORLD) == -1);
    REQUIRE(shmem_team_translate_pe(SHMEM_TEAM_WORLD, 0, SHMEM_TEAM_INVALID) == -1);
    shmem_team_config_t config{};
    REQUIRE(shmem_team_get_config(SHMEM_TEAM_INVALID, SHMEM_TEAM_NUM_CONTEXTS, &config) != 0);
    shmem_team_t team = SHMEM_TEAM_WORLD;
    REQUIRE(shmem_team_split_strided(SHMEM_TEAM_INVALID, 0, 1, 1, nullptr, 0, &team) != 0);
    REQUIRE(team == SHMEM_TEAM_INVALID);
    shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;
    REQUIRE(shmem_team_create_ctx(SHMEM_TEAM_INVALID, 0, &ctx) != 0);
    REQUIRE(ctx == SHMEM_CTX_INVALID);
    shmem_team_destroy(SHMEM_TEAM_INVALID);
}

TEST_CASE("shmem_team_ptr numbers PEs as the team does", "[teams]") {
    const Symmetric<long> word;
    const Team reversed(last_pe(), -1, shmem_n_pes());
    for (int pe = 0; pe < shmem_n_pes(); ++pe) {
        REQUIRE(shmem_team_ptr(reversed, word, pe) == shmem_ptr(word, last_pe() - pe));
    }
}

TEST_CASE("Teams stay apart when PEs belong to different numbers of them", "[teams]") {
    std::vector<std::pair<shmem_team_t, std::vector<int>>> alive(6, {SHMEM_TEAM_INVALID, {}});
    for (std::uint64_t step = 0; step < 60; ++step) {
        const auto below = [&](int bound, std::uint64_t salt) {
            return static_cast<int>(scramble(step, salt) % static_cast<std::uint64_t>(bound));
        };
        auto& [team, members] = alive[scramble(step) % alive.size()];
        require_members(team, members);
        shmem_team_destroy(team);
        const int start = below(shmem_n_pes(), 1);
        const int size = 1 + below(shmem_n_pes() - start, 2);
        REQUIRE(shmem_team_split_strided(SHMEM_TEAM_WORLD, start, 1, size, nullptr, 0, &team) == 0);
        members = progression(start, 1, size);
    }
    for (const auto& [team, members] : alive) {
        require_members(team, members);
        shmem_team_destroy(team);
    }
}

TEST_CASE("1,024 teams work at once", "[team-limits]") {
    std::vector<shmem_team_t> teams(1024);
    for (shmem_team_t& team : teams) {
        REQUIRE(split_world(&team) == 0);
    }
    for (shmem_team_t team : teams) {
        require_members(team, progression(0, 1, shmem_n_pes()));
    }
    std::ranges::for_each(teams, shmem_team_destroy);
}

TEST_CASE("When one PE has 4,096 teams, all get the same error and can go on", "[team-limits]") {
    // Only PE 0 is a member, so only PE 0 has a reason of its own to refuse.
    std::vector<shmem_team_t> teams;
    shmem_team_t team = SHMEM_TEAM_INVALID;
    while (teams.size() <= 4096 &&
           shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 1, nullptr, 0, &team) == 0) {
        teams.push_back(team);
    }
    REQUIRE(teams.size() + std::size(predefined) >= 4096);
    REQUIRE(teams.size() <= 4096);
    REQUIRE(split_world(&team) != 0);
    REQUIRE(team == SHMEM_TEAM_INVALID);

    // Room for one team is not enough for a row and a column, and the attempt must not use it up.
    shmem_team_destroy(teams.back());
    shmem_team_t row = SHMEM_TEAM_WORLD;
    shmem_team_t column = SHMEM_TEAM_WORLD;
    REQUIRE(shmem_team_split_2d(SHMEM_TEAM_WORLD, 1, nullptr, 0, &row, nullptr, 0, &column) != 0);
    REQUIRE(row == SHMEM_TEAM_INVALID);
    REQUIRE(column == SHMEM_TEAM_INVALID);
    REQUIRE(split_world(&teams.back()) == 0);
    require_members(teams.back(), progression(0, 1, shmem_n_pes()));
    std::ranges::for_each(teams, shmem_team_destroy);
}

TEST_CASE("Creating and destroying 10,000 teams leaves memory flat", "[team-limits]") {
    const auto churn = [](int count) {
        for (int i = 0; i < count; ++i) {
            const Team team(0, 1, shmem_n_pes());
            const Context ctx(0, team);
            expect(shmem_team_sync(team) == 0, "a new team can synchronise");
        }
    };
    churn(500);
    // The first heartbeat has UCX set up its buffers for active messages, once.
    std::this_thread::sleep_for(std::chrono::milliseconds(layout().nodes > 1 ? 2500 : 0));
    churn(10);
    const std::size_t before = private_resident_bytes();
    churn(10'000);
    if (!sanitized) {
        REQUIRE(private_resident_bytes() < before + MiB / 2);
    }
}
