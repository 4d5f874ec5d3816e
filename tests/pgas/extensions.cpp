// The C++ forms of the non-blocking and uneven collectives, the further atomics and the indexed operations.
#include "pgas/teams.hpp"

namespace isoshmem::test {
namespace {

using Longs = std::vector<long>;

TEST_CASE("several non-blocking collectives are outstanding at once", "[extensions]") {
    on_each_team([](const shmem::team& team) {
        const long me = team.my_pe();
        const long pes = team.n_pes();
        Longs sums(3000, me + 1);
        Longs bits{1L << me};
        std::vector<double> greatest(1);
        const std::vector<double> own{static_cast<double>(me)};
        Longs news(5000, me);
        const Longs pair{me, -me};
        Longs pairs(2 * size_of(team));
        Longs leaving(size_of(team));
        std::iota(leaving.begin(), leaving.end(), 100 * me);
        Longs arriving(size_of(team));
        {
            std::vector<shmem::request> requests;
            requests.push_back(shmem::reduce_nb(team, sums));
            requests.push_back(shmem::reduce_nb(team, bits, std::bit_or{}));
            requests.push_back(shmem::reduce_nb(team, greatest, own, std::ranges::max));
            requests.push_back(shmem::broadcast_nb(team, news, team.n_pes() - 1));
            requests.push_back(shmem::allgather_nb(team, pairs, pair));
            requests.push_back(shmem::alltoall_nb(team, arriving, leaving));
            while (!requests.front().test()) {
            }
            CHECK(requests.front().test());
        } // the destructors wait
        CHECK(sums == Longs(3000, pes * (pes + 1) / 2));
        CHECK(bits[0] == (1L << pes) - 1);
        CHECK(greatest[0] == static_cast<double>(pes - 1));
        CHECK(news == Longs(5000, pes - 1));
        for (std::size_t member = 0; member < size_of(team); ++member) {
            CHECK(pairs[2 * member + 1] == -static_cast<long>(member));
            CHECK(arriving[member] == 100 * static_cast<long>(member) + me);
        }
        CHECK_THROWS_AS(shmem::allgather_nb(team, news, pair), std::length_error);
        CHECK_THROWS_AS(shmem::broadcast_nb(team, news, -1), std::out_of_range);
    });
}

TEST_CASE("maxloc and minloc keep the least index of equal values", "[extensions]") {
    on_each_team([](const shmem::team& team) {
        using Found = shmem::value_index<float>;
        const Found own{static_cast<float>(team.my_pe() % 2), 100 - team.my_pe()};
        const int last_odd = team.n_pes() / 2 * 2 - 1;
        const Found least{0, 100 - (team.n_pes() - 1) / 2 * 2};
        const Found greatest = last_odd < 0 ? least : Found{1, 100 - last_odd};
        CHECK(shmem::reduce(team, own, shmem::maxloc{}) == greatest);
        CHECK(shmem::reduce(team, own, shmem::minloc{}) == least);
        std::array high{own};
        std::array low{own};
        shmem::request request = shmem::reduce_nb(team, high, shmem::maxloc{});
        request = shmem::reduce_nb(team, low, shmem::minloc{});
        CHECK(high[0] == greatest);
        request.wait();
        CHECK(low[0] == least);
    });
}

TEST_CASE("alltoallv and reduce_scatter give members unequal shares", "[extensions]") {
    on_each_team([](const shmem::team& team) {
        using Triple = std::array<std::uint16_t, 3>;
        const auto count_for = [](std::size_t from, std::size_t to) { return (from + 2 * to) % 3 * 700; };
        const auto value_for = [](std::size_t from, std::size_t to) {
            return Triple{static_cast<std::uint16_t>(from), static_cast<std::uint16_t>(to), 7};
        };
        std::vector<Triple> source;
        std::vector<std::size_t> counts;
        shmem::received<Triple> expected;
        for (std::size_t other = 0; other < size_of(team); ++other) {
            counts.push_back(count_for(me_in(team), other));
            source.insert(source.end(), counts.back(), value_for(me_in(team), other));
            expected.counts.push_back(count_for(other, me_in(team)));
            expected.values.insert(expected.values.end(), expected.counts.back(),
                                   value_for(other, me_in(team)));
        }
        const auto [values, received_counts] = shmem::alltoallv(team, source, counts);
        CHECK((values == expected.values));
        CHECK(received_counts == expected.counts);
        ++counts[0];
        CHECK_THROWS_AS(shmem::alltoallv(team, source, counts), std::invalid_argument);

        std::iota(counts.begin(), counts.end(), 0);
        Longs terms(size_of(team) * (size_of(team) - 1) / 2);
        std::iota(terms.begin(), terms.end(), team.my_pe());
        Longs least(me_in(team));
        std::iota(least.begin(), least.end(), team.my_pe() * (team.my_pe() - 1) / 2);
        CHECK(shmem::reduce_scatter(team, terms, counts, std::ranges::min) == least);
        CHECK(shmem::reduce_scatter(team, Longs(terms.size(), 2), counts) ==
              Longs(me_in(team), 2L * team.n_pes()));
    });
}

TEST_CASE("a team splits by color and key, and carries a container", "[extensions]") {
    const shmem::team world = shmem::team::world();
    const int me = world.my_pe();
    const auto color_of = [](int pe) { return pe % 4 == 3 ? -1 : static_cast<int>(pe % 4 == 2); };
    const std::optional<shmem::team> part = world.split_color(color_of(me), -me);
    CHECK(part.has_value() == (color_of(me) >= 0));
    if (part) {
        std::vector<int> expected;
        for (int pe = world.n_pes(); pe-- > 0;) {
            if (color_of(pe) == color_of(me)) {
                expected.push_back(pe);
            }
        }
        shmem::array<int> numbers(*part, expected.size());
        numbers.local()[0] = me;
        part->barrier();
        CHECK(numbers.get_indexed(std::views::iota(0, part->n_pes())) == expected);
    }
}

TEST_CASE("completion can be tested, and be local", "[extensions]") {
    shmem::symmetric_array<long> inbox(20'000);
    Longs message(inbox.size(), shmem::my_pe());
    shmem::put_nbi(inbox, message, next_pe());
    shmem::local_complete();
    std::ranges::fill(message, -1);
    for (shmem::request quiet = shmem::quiet_nb(); !quiet.test();) {
    }
    shmem::sync_nb().wait();
    CHECK(std::ranges::count(inbox, previous_pe()) == std::ssize(inbox));
    shmem::barrier();
    shmem::put_nbi(inbox, message, next_pe());
    shmem::barrier_nb().wait();
    CHECK(std::ranges::count(inbox, -1) == std::ssize(inbox));
}

TEMPLATE_TEST_CASE("min, max and add are atomic", "[extensions]", int, std::uint64_t, double) {
    const auto number = [](int n) { return static_cast<TestType>(n); };
    const int shift = std::is_signed_v<TestType> ? -50 : 0;
    shmem::array<TestType> words(5, shmem::distribution::cyclic(), number(20 + shift));
    const int me = shmem::my_pe();
    words[0].min(number(10 + me + shift));
    words[1].max(number(100 + me + shift));
    const bool lowered = words[2].fetch_min(number(3 + shift)) == number(20 + shift);
    const bool raised = words[3].fetch_max(number(70 + shift)) == number(20 + shift);
    for (int i = 0; i < 20; ++i) {
        words[4].fetch_add(1);
    }
    shmem::barrier();
    CHECK(shmem::reduce(words.team(), int{lowered} + 100 * int{raised}) == 101);
    const int pes = shmem::n_pes();
    CHECK(words.get_indexed(std::array{0, 1, 2, 3, 4}) ==
          std::vector{number(10 + shift), number(99 + pes + shift), number(3 + shift), number(70 + shift),
                      number(20 + 20 * pes + shift)});
}

TEST_CASE("indexed operations reach scattered elements with no help", "[extensions]") {
    on_each_team([](const shmem::team& team) {
        const shmem::array<char> skew(team, 64,
                                      shmem::distribution::block_cyclic(64)); // moves one member's blocks
        using Odd = std::array<char, 3>;
        const std::size_t size = 100 * size_of(team);
        shmem::array<Odd> odd(team, size, shmem::distribution::block_cyclic(7));
        shmem::array<float> sums(team, size, shmem::distribution::cyclic());
        std::vector<std::size_t> indices;
        std::vector<Odd> values;
        for (std::size_t i = me_in(team); i < size; i += size_of(team)) {
            indices.push_back(size - 1 - i);
            values.push_back({static_cast<char>(i), 1, static_cast<char>(i >> 8)});
        }
        odd.put_indexed(indices, values);
        CHECK((odd.get_indexed(indices) == values));
        CHECK((odd[indices[5]].load() == values[5]));

        sums.add_indexed(std::views::iota(std::size_t{0}, size), std::vector<float>(size, 0.5));
        CHECK_THROWS_AS(sums.add_indexed(std::array{0, -1}, std::vector<float>(2, 1)), std::out_of_range);
        CHECK_THROWS_AS(sums.put_indexed(indices, std::vector<float>(1)), std::invalid_argument);
        team.barrier();
        const std::size_t count = team.my_pe() == 0 ? 70'000 : 0; // more than one stretch
        const auto many = std::views::iota(std::size_t{0}, count) |
                          std::views::transform([=](std::size_t i) { return i % size; });
        CHECK((sums.get_indexed(many) == std::vector<float>(count, 0.5F * static_cast<float>(team.n_pes()))));
    });
}

} // namespace
} // namespace isoshmem::test
