// Teams, contexts, windows, locks, pointers, transfers, collectives and local memory.
#include "pgas/teams.hpp"

#include <thread>

namespace isoshmem::test {
namespace {

using std::ranges::equal;

/// x -> a x + b. Composing these is associative and does not commute.
struct Affine {
    std::uint64_t a = 1;
    std::uint64_t b = 0;
    bool operator==(const Affine&) const = default;
};

Affine then(Affine first, Affine second) {
    return {first.a * second.a, first.b * second.a + second.b};
}

Affine affine_for(std::size_t member, std::size_t index) {
    return {scramble(member, index) | 1, scramble(member, index, 1)};
}

Affine composition_of(std::size_t members, std::size_t index) {
    Affine result;
    for (std::size_t member = 0; member < members; ++member) {
        result = then(result, affine_for(member, index));
    }
    return result;
}

std::vector<Affine> affines_for(std::size_t member, std::size_t count) {
    std::vector<Affine> result(count);
    for (std::size_t index = 0; index < count; ++index) {
        result[index] = affine_for(member, index);
    }
    return result;
}

TEST_CASE("teams and contexts are released with their last owner", "[foundations]") {
    const shmem::team world = shmem::team::world();
    // More than may exist at once.
    for (int round = 0; round < (layout().pes <= 2 && layout().nodes == 1 ? 4200 : 3); ++round) {
        const shmem::context on_row(world.split_2d(2).first);
    }
    const auto [row, column] = world.split_2d(2);
    CHECK(row.my_pe() == world.my_pe() % 2);
    CHECK(column.world_pe(0) == world.my_pe() % 2);
    CHECK(world.split(0, 1, 1).has_value() == (world.my_pe() == 0));
    CHECK_THROWS_AS(world.split(0, 1, world.n_pes() + 1), shmem::error);
    CHECK_THROWS_AS(world.world_pe(world.n_pes()), std::out_of_range);
}

TEST_CASE("put and get take ranges, and refuse one that is too long", "[foundations]") {
    shmem::symmetric_array<int> cells(6, -1);
    const shmem::context stream;
    const int me = shmem::my_pe();
    const std::vector<int> sent{me, me + 100};
    shmem::put(cells, sent, next_pe());
    shmem::put_nbi(std::span(cells).subspan(2), sent, next_pe(), stream);
    shmem::put(cells.on(next_pe()) + 4, std::array{me + 200});
    stream.quiet();
    shmem::barrier();
    const int from = previous_pe();
    CHECK(equal(cells, std::array{from, from + 100, from, from + 100, from + 200, -1}));

    std::vector<int> back(2);
    std::array<int, 1> last{};
    shmem::get(back, cells, next_pe());
    shmem::get_nbi(last, cells.on(next_pe()) + 4);
    shmem::quiet();
    CHECK(back == sent);
    CHECK(last[0] == me + 200);
    CHECK_THROWS_AS(shmem::put(cells, std::vector<int>(7), 0), std::length_error);
    CHECK_THROWS_AS(cells.at(6), std::out_of_range);
    CHECK(shmem::symmetric_array<int>(0).on(0) == nullptr);
}

TEST_CASE("a window lets others write a vector", "[foundations]") {
    on_each_team([](const shmem::team& team) {
        std::vector<int> inbox(size_of(team) + me_in(team), -1);
        {
            const shmem::window window(team, inbox);
            for (int member = 0; member < team.n_pes(); ++member) {
                window.on(member)[team.my_pe()] = team.my_pe();
            }
            CHECK_THROWS_AS(shmem::window(team, inbox), shmem::error);
        }
        CHECK(equal(std::span(inbox).first(size_of(team)), std::views::iota(0, team.n_pes())));
    });
}

TEST_CASE("a window reaches all of a longer range from a short or empty one", "[foundations]") {
    for (const std::size_t short_length : {0UL, 4UL}) {
        const bool is_long = shmem::my_pe() == last_pe();
        std::vector<long> words(16);
        const std::span first = std::span(words).first(is_long ? 8 : short_length);
        const std::span second = std::span(words).subspan(first.size(), 8);
        {
            const shmem::window<long> one(first);
            const shmem::window<long> other(second);
            if (shmem::my_pe() == 0) {
                one.on(last_pe())[5] = 42;
                other.on(last_pe())[1] = 43;
            }
        }
        std::vector<long> expected(16);
        expected[5] = is_long ? 42 : 0;
        expected[9] = is_long ? 43 : 0;
        CHECK(words == expected);
    }
}

TEST_CASE("locks exclude PEs and threads", "[foundations]") {
    shmem::lock first;
    shmem::lock second;
    shmem::symmetric_array<long> counter(1);
    const shmem::global_ptr<long> total = counter.on(last_pe());
    const long rounds = static_cast<long>(round_trips(100));
    const auto count = [&] {
        for (long round = 0; round < rounds; ++round) {
            const std::scoped_lock both(first, second);
            *total = *total + 1;
        }
    };
    std::thread other(count);
    count();
    other.join();
    shmem::barrier();
    CHECK(total.load() == 2 * rounds * shmem::n_pes());
}

TEST_CASE("a global pointer works on the PE that it is sent to", "[foundations]") {
    struct Node {
        int pe = 0;
        shmem::global_ptr<Node> next;
    };
    std::pmr::vector<Node> nodes(static_cast<std::size_t>(shmem::my_pe()) * 100 + 1, shmem::local_memory());
    const auto all = shmem::allgather(shmem::team::world(), shmem::global_ptr(&nodes.back()));
    nodes.back() = {shmem::my_pe(), all[static_cast<std::size_t>(next_pe())]};
    shmem::barrier();

    shmem::global_ptr<const Node> at = all[0];
    for (int pe = 0; pe < shmem::n_pes(); ++pe, at = at.member(&Node::next).load()) {
        CHECK(at.pe() == pe);
        CHECK(at.load().pe == pe);
        CHECK((at.local() != nullptr) == (layout().node_of(pe) == layout().node_of(shmem::my_pe())));
    }
    CHECK(at == shmem::global_ptr<const Node>(all[0]));

    const shmem::global_ptr<Node> start(nodes.data());
    shmem::global_ptr<Node> end = start + std::ssize(nodes);
    CHECK(start - end == -std::ssize(nodes));
    CHECK(start < end);
    CHECK((--end).local() == &nodes.back());
    CHECK_FALSE(shmem::global_ptr<Node>());
    CHECK_THROWS_AS(shmem::global_ptr(std::make_unique<int>().get()), std::invalid_argument);
    shmem::barrier();
}

TEST_CASE("atomics through pointers lose no update", "[foundations]") {
    shmem::symmetric_array<int> integers(4);
    shmem::symmetric_array<double> real(1);
    const shmem::global_ptr<int> words = integers.on(last_pe());
    const int rounds = static_cast<int>(round_trips(200));
    int tickets = 0;
    for (int round = 0; round < rounds; ++round) {
        tickets += words.fetch_add(1);
        words[1].add(-2);
        real.on(0).add(0.5);
    }
    const int bit = 1 << shmem::my_pe();
    CHECK((words[2].fetch_or(bit) & bit) == 0);
    CHECK((words[2].fetch_xor(bit) & bit) == bit);
    CHECK((words[2].fetch_xor(bit) & bit) == 0);
    int expected = 0;
    const bool won = words[3].compare_exchange(expected, bit);
    CHECK(won == (expected == 0));
    shmem::barrier();

    const shmem::team world = shmem::team::world();
    const int all = rounds * world.n_pes();
    CHECK(words[1].atomic_load() == -2 * all);
    CHECK(real.on(0).atomic_load() == all * 0.5);
    CHECK(words[2].fetch_and(~bit) >= bit);
    CHECK(shmem::reduce(world, tickets) == all * (all - 1) / 2);
    CHECK(shmem::reduce(world, won ? 1 : 0) == 1);
    CHECK(words[2].exchange(0) == 0);
}

TEST_CASE("collectives work on private memory, in the team's order", "[foundations]") {
    on_each_team([](const shmem::team& team) {
        const std::size_t me = me_in(team);
        const int root = team.n_pes() - 1;
        CHECK(shmem::reduce(team, affine_for(me, 0), then) == composition_of(size_of(team), 0));
        CHECK(shmem::exclusive_scan(team, affine_for(me, 0), {}, then) == composition_of(me, 0));
        CHECK(shmem::reduce(team, me == 0, std::logical_or{}));
        CHECK(shmem::broadcast(team, team.my_pe(), root) == root);
        CHECK_THROWS_AS(shmem::broadcast(team, 0, root + 1), std::out_of_range);

        for (const std::size_t count : {0U, 1U, 5003U}) {
            std::vector<Affine> data = affines_for(me, count);
            shmem::broadcast(team, data, root);
            CHECK(equal(data, affines_for(size_of(team) - 1, count)));
            data = affines_for(me, count);
            shmem::reduce(team, data, then);
            CHECK(equal(data, std::views::iota(std::size_t{0}, count), {}, {},
                        [&](std::size_t index) { return composition_of(size_of(team), index); }));
        }

        std::vector<Affine> joined;
        std::vector<Affine> column;
        for (std::size_t member = 0; member < size_of(team); ++member) {
            std::ranges::copy(affines_for(member, member), std::back_inserter(joined));
            column.insert(column.end(), {affine_for(member, 2 * me), affine_for(member, 2 * me + 1)});
        }
        CHECK(equal(shmem::collect(team, affines_for(me, me)), joined));
        CHECK(shmem::collect(team, affines_for(me, me), root).size() ==
              (team.my_pe() == root ? joined.size() : 0));
        std::vector<Affine> blocks = affines_for(me, 2 * size_of(team));
        shmem::alltoall(team, blocks);
        CHECK(equal(blocks, column));
        if (team.n_pes() > 1) {
            CHECK_THROWS_AS(shmem::reduce(team, std::vector<int>(me)), std::invalid_argument);
        }
    });
}

TEST_CASE("a call site is cut to fit", "[foundations]") {
    std::string text(8, '#');
    shmemx_call_site(nullptr, 0);
    shmemx_call_site(text.data(), 4);
    CHECK(text.find('\0') == 3);
    CHECK(text.ends_with("####"));
}

} // namespace
} // namespace isoshmem::test
