// Remote calls, visits and futures.
#include "pgas/page.hpp"

namespace isoshmem::test {
namespace {

using Counts = shmem::unordered_map<std::string, long>;
using Log = std::vector<std::pair<int, std::size_t>>;

/// Direct, and through relays with buffers so small that items travel in pieces and pushes wait.
void with_each_rpc(const std::function<void(shmem::rpc&)>& test) {
    on_each_team([&](const shmem::team& team) {
        shmem::rpc calls(team, team.handle() == SHMEM_TEAM_WORLD ? shmem::aggregator_options{}
                                                                 : shmem::aggregator_options{256, 2});
        test(calls);
        calls.finish();
    });
}

int next_in(const shmem::team& team) {
    return (team.my_pe() + 1) % team.n_pes();
}

/// Goes round the team, and replies when the rest of the way has.
struct Hop {
    shmem::future<int> operator()(shmem::rpc& calls, int left) const {
        if (left == 0) {
            return shmem::make_future(0);
        }
        return calls.call(next_in(calls.team()), Hop{}, calls, left - 1).then([](int hops) {
            return hops + 1;
        });
    }
};

TEST_CASE("calls run on their PE, in order, with any arguments and results", "[rpc]") {
    with_each_rpc([](shmem::rpc& calls) {
        const shmem::team& team = calls.team();
        const int next = next_in(team);
        shmem::dist_object<Log> log(team);
        for (std::size_t i = 0; i < 50; ++i) {
            calls.post(
                next, [](Log& own, int from, std::size_t n) { own.emplace_back(from, n); }, log, team.my_pe(),
                i);
        }
        CHECK(calls.call(next, [](shmem::dist_object<Log>& own) { return own->size(); }, log).get() == 50);
        CHECK(calls.call(next, [] { return shmem::my_pe(); }).get() == team.world_pe(next));
        const std::string text = text_for(7, 3000);
        CHECK((calls
                   .call(
                       next, [](std::string_view a, const std::string& b) { return std::string(a) + b; },
                       text, "!")
                   .get() == text + "!"));
        CHECK(calls.call(
                       next, [](std::span<const int> v) { return v.last(2); }, std::vector{1, 2, 3})
                  .get() == std::vector{2, 3});
        CHECK((calls
                   .call(
                       next, [](const Page& page, char) { return std::optional(std::pair(page, 1)); },
                       page_for(3), 'x')
                   .get() == std::pair(page_for(3), 1)));
        CHECK(calls.call(next, Hop{}, calls, 7).get() == 7);
        const shmem::future<void> done = calls.call(next, [] {});
        calls.finish();
        CHECK(done.ready());
        for (std::size_t i = 0; i < 50; ++i) {
            CHECK(log->at(i) == std::pair((team.my_pe() + team.n_pes() - 1) % team.n_pes(), i));
        }
        CHECK_THROWS_AS(calls.post(team.n_pes(), [] {}), std::out_of_range);
    });
}

TEST_CASE("futures compose, and carry exceptions", "[rpc]") {
    shmem::rpc calls;
    const auto twice = [&](long n) { return calls.call(next_pe(), [](long m) { return 2 * m; }, n); };
    CHECK(twice(1).then(twice).then([](long n) { return n + 1; }).get() == 5);
    CHECK(shmem::when_all(twice(1), shmem::make_future(), shmem::make_future('c')).get() ==
          std::tuple(2L, 'c'));
    CHECK(shmem::when_all(twice(2), twice(3)).then([](long a, long b) { return a * b; }).get() == 24);
    const shmem::future<long> shared = twice(4);
    CHECK(shmem::when_all(std::vector{shared, twice(5), shared}).get() == std::vector{8L, 10L, 8L});
    CHECK(shmem::when_all(std::vector<shmem::future<void>>()).ready());

    const auto failing = calls.call(next_pe(), []() -> long { throw std::domain_error("no root"); });
    bool has_run = false;
    CHECK_THROWS_WITH(failing.then([&](long) { has_run = true; }).get(),
                      "on PE " + std::to_string(next_pe()) + ": no root");
    CHECK_FALSE(has_run);
    CHECK_THROWS_AS(shmem::when_all(twice(1), failing).get(), shmem::remote_error);
    CHECK_THROWS_AS(twice(1).then([](long) { throw std::range_error(""); }).get(), std::range_error);
    CHECK_THROWS_AS(shmem::future<int>().get(), std::logic_error);
    calls.finish();
    // Nothing has arrived since finish, so this future is not ready when `then` is called.
    CHECK_THROWS_AS(twice(1).then([&](long n) { return twice(n).get(); }).get(), std::logic_error);

    shmem::future<long> chain = twice(0);
    for (int link = 0; link < 30'000; ++link) { // too deep for recursion at -O0
        chain = chain.then([](long n) { return n + 1; });
    }
    CHECK(chain.get() == 30'000);
    calls.finish();
}

TEST_CASE("futures of any size and alignment keep their values, and outlive their rpc", "[rpc]") {
    struct alignas(128) Aligned {
        long value;
    };
    using Long = std::array<long, 100>;
    std::vector<shmem::future<long>> kept;
    for (long round = 0; round < 2; ++round) {
        shmem::rpc calls;
        for (long i = 0; i < 300; ++i) {
            const auto echo = calls.call(next_pe(), [](long n) { return n; }, i);
            const auto aligned = echo.then([](long n) { return Aligned{n}; });
            const auto address = aligned.then([](const Aligned& one) { return std::bit_cast<long>(&one); });
            const auto filled = echo.then([](long n) { return Long{n, n}; });
            kept.push_back(shmem::when_all(address, filled).then([](long at, const Long& all) {
                return at % 128 + all[0] + all[1];
            }));
            if (i % 100 == 0) {
                calls.finish();
            }
        }
        calls.finish();
    }
    for (long i = 0; const shmem::future<long>& one : kept) {
        CHECK(one.get() == 2 * (i++ % 300));
    }
}

TEST_CASE("visits to a map are atomic, beside one-sided updates", "[rpc]") {
    with_each_rpc([](shmem::rpc& calls) {
        Counts moved(calls.team());
        Counts counts = std::move(moved);
        shmem::unordered_set<long> odd(calls.team());
        const long pes = calls.team().n_pes();
        const auto key = [](long i) {
            return std::string(static_cast<std::size_t>(i % 30), 'k') + std::to_string(i);
        };
        odd.insert(1);
        for (long i = 0; i < 900; ++i) {
            counts.visit(key(i % 300), [](long& count, long n) { count += n; }, 2);
            counts.visit_if_exists(key(1000), [](long& count) { ++count; });
            if (i % 100 == 0) {
                counts[key(0)] += 10;
            }
        }
        calls.finish();
        CHECK(counts.size() == 300);

        std::vector<shmem::future<std::optional<long>>> found;
        std::vector<std::optional<long>> expected(301, 6 * pes);
        expected.front() = 96 * pes;
        expected.back().reset();
        for (long i = 0; i <= 300; ++i) {
            found.push_back(counts.find_async(key(i)));
        }
        CHECK((shmem::when_all(found).get() == expected));
        CHECK(counts.visit(key(29), [](const std::string& own, long) { return own; }).get() == key(29));
        CHECK(counts
                  .visit_if_exists(
                      key(5), [](auto own, long n, char c) { return std::tuple(own, n, c); }, 'c')
                  .get() == std::tuple(key(5), 6 * pes, 'c'));
        CHECK_FALSE(counts.visit_if_exists(key(300), [](long n) { return n; }).get().has_value());
        CHECK(shmem::when_all(odd.contains_async(1), odd.contains_async(2)).get() == std::tuple(true, false));
        // NOLINTNEXTLINE(bugprone-use-after-move): on purpose
        CHECK_THROWS_AS(moved.find_async("gone"), std::logic_error);
        calls.finish();
    });
}

TEST_CASE("visitors visit further, and push to aggregators", "[rpc]") {
    using Depths = shmem::unordered_map<int, int>;
    using Leaves = shmem::aggregator<int>;
    struct Descend {
        void operator()(int vertex, int& own, int depth, Depths& depths,
                        shmem::dist_object<Leaves*>& leaves) const {
            own = depth;
            if (depth == 8) {
                (*leaves)->push(0, vertex);
                return;
            }
            depths.visit(2 * vertex, Descend{}, depth + 1, depths, leaves);
            depths.visit(2 * vertex + 1, Descend{}, depth + 1, depths, leaves);
        }
    };
    shmem::rpc calls; // on the world, for containers on any team
    on_each_team([&](const shmem::team& team) {
        shmem::array<long> numbers(team, 10, shmem::distribution::cyclic());
        numbers.visit(
            7, [](std::size_t index, long& number, long n) { number += n * static_cast<long>(index); }, 2);
        calls.finish();
        CHECK(numbers.get_async(7).get() == 14L * team.n_pes());
        CHECK(numbers.visit(3, [](long& number) { return ++number; }).get() <= team.n_pes());
        CHECK_THROWS_AS(numbers.get_async(10), std::out_of_range);
        calls.finish();
        CHECK(numbers[3] == team.n_pes());
    });

    Depths depths;
    int count = 0;
    Leaves leaves([&](int) { ++count; });
    shmem::dist_object<Leaves*> pointer(&leaves);
    if (shmem::my_pe() == 0) {
        depths.visit(1, Descend{}, 0, depths, pointer);
    }
    calls.finish(leaves);
    CHECK(shmem::reduce(calls.team(), count) == 256);
    CHECK(depths.size() == 511);
    CHECK(depths.at(300) == 8);
}

TEST_CASE("a visit with no rpc says so", "[rpc]") {
    shmem::array<long> numbers(1);
    CHECK_THROWS_AS(numbers.get_async(0), std::logic_error);
}

} // namespace
} // namespace isoshmem::test
