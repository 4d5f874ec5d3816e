// Delivery, order, termination and memory of the aggregator, with and without relays.
#include "pgas/teams.hpp"

namespace isoshmem::test {
namespace {

using Number = std::uint64_t;

/// Small buffers make every test cross many of them, and wait for credits.
void with_each_routing(const std::function<void(const shmem::team&, shmem::aggregator_options)>& test) {
    on_each_team([&](const shmem::team& team) {
        for (const int columns : {0, 2, 3}) {
            if (columns < team.n_pes()) {
                CAPTURE(team.n_pes(), columns);
                test(team, {.buffer_size = 256, .columns = columns});
            }
        }
    });
}

int member_for(Number choice, const shmem::team& team) {
    return static_cast<int>(scramble(choice) % size_of(team));
}

TEST_CASE("items arrive once, in order, in the round that pushed them", "[aggregator]") {
    with_each_routing([](const shmem::team& team, shmem::aggregator_options options) {
        std::vector<std::vector<Number>> arrived(size_of(team));
        shmem::aggregator<Number> items(
            team, [&](Number item, int from) { arrived.at(static_cast<std::size_t>(from)).push_back(item); },
            options);
        const auto items_of = [](std::size_t member, Number round) {
            const Number count = round == 1 ? 0 : scramble(member, round) % round_trips(10'000);
            return std::views::iota(Number{0}, count) |
                   std::views::transform([=](Number i) { return scramble(member, round, i); });
        };
        for (Number round = 0; round < 4; ++round) {
            for (const Number item : items_of(me_in(team), round)) {
                items.push(member_for(item, team), item);
            }
            items.finish();
            for (std::size_t from = 0; from < size_of(team); ++from) {
                std::vector<Number> expected;
                std::ranges::copy_if(items_of(from, round), std::back_inserter(expected),
                                     [&](Number item) { return member_for(item, team) == team.my_pe(); });
                CHECK(std::ranges::equal(std::exchange(arrived[from], {}), expected));
            }
        }
        CHECK_THROWS_AS(items.push(team.n_pes(), 0), std::out_of_range);
        CHECK_THROWS_AS(items.push(-1, 0), std::out_of_range);
    });
}

TEST_CASE("items of any size arrive whole", "[aggregator]") {
    using Item = std::tuple<char, std::string, Number, std::vector<Number>>;
    with_each_routing([](const shmem::team& team, shmem::aggregator_options options) {
        const auto text_of = [](Number key) { return text_for(key, key % 16 == 0 ? 3000 : 40); };
        Number unmatched = 0;
        shmem::aggregator<Item> items(
            team,
            [&](const shmem::view_t<Item>& item) {
                const auto& [letter, text, key, copies] = item;
                expect(letter == 'x' && text == text_of(key) &&
                           std::ranges::equal(copies, std::vector(key % 5, key)),
                       "an item is as it was pushed");
                unmatched -= key;
            },
            options);
        for (Number i = 0; i < round_trips(1500); ++i) {
            const Number key = scramble(me_in(team), i);
            items.push(member_for(key, team), {'x', text_of(key), key, std::vector(key % 5, key)});
            unmatched += key;
        }
        items.finish();
        CHECK(shmem::reduce(team, unmatched) == 0);
    });
}

TEST_CASE("finish waits for what handlers push, to any depth and across aggregators", "[aggregator]") {
    using Step = std::pair<int, Number>; // levels to go, and a seed
    with_each_routing([](const shmem::team& team, shmem::aggregator_options options) {
        long handled = 0;
        shmem::aggregator<Step> tree(
            team,
            [&](Step step) {
                ++handled;
                for (Number child = 0; step.first > 0 && child < 2; ++child) {
                    tree.push(member_for(step.second + child, team),
                              {step.first - 1, scramble(step.second, child)});
                }
            },
            options);
        tree.push(0, {8, me_in(team)});
        tree.finish();
        CHECK(shmem::reduce(team, std::exchange(handled, 0)) == 511L * team.n_pes());

        // A single item goes back and forth, so that nearly every wave finds all PEs idle.
        std::optional<shmem::aggregator<Number>> pong;
        const auto pass_on = [&](shmem::aggregator<Number>& next, Number left) {
            ++handled;
            if (left > 0) {
                next.push(member_for(left, team), left - 1);
            }
        };
        shmem::aggregator<Number> ping(team, [&](Number left) { pass_on(pong.value(), left); }, options);
        auto& other = pong.emplace(team, [&](Number left) { pass_on(ping, left); }, options);
        const Number hops = round_trips(400);
        if (team.my_pe() == team.n_pes() - 1) {
            ping.push(0, hops);
        }
        shmem::finish(ping, other);
        CHECK(shmem::reduce(team, handled) == static_cast<long>(hops) + 1);
    });
}

TEST_CASE("a flood of requests to one PE, each with many replies, takes bounded memory", "[aggregator]") {
    with_each_routing([](const shmem::team& team, shmem::aggregator_options options) {
        constexpr Number replies_each = 8;
        Number answers = 0;
        std::size_t most = 0;
        shmem::aggregator<Number> replies(team, [&](Number) { ++answers; }, options);
        shmem::aggregator<Number> requests(
            team,
            [&](Number, int from) {
                for (Number i = 0; i < replies_each; ++i) {
                    replies.push(from, i);
                }
                most = std::max(most, requests.memory() + replies.memory());
            },
            options);
        const std::size_t idle = requests.memory() + replies.memory();
        const Number count = round_trips(10'000);
        for (Number i = 0; i < count; ++i) {
            requests.push(0, i);
            most = std::max(most, requests.memory() + replies.memory());
        }
        requests.finish();
        replies.finish();
        CHECK(answers == count * replies_each);
        // Beyond the rings: a private buffer for each link, and the replies to one buffer of requests.
        CHECK(most <= idle + idle / 4 + 2 * replies_each * options.buffer_size);
        CHECK(requests.messages() < count);
    });
}

TEST_CASE("poll delivers a reply without a finish", "[aggregator]") {
    with_each_routing([](const shmem::team& team, shmem::aggregator_options options) {
        int answer = -1;
        shmem::aggregator<Number> calls(
            team,
            [&](Number is_reply, int from) {
                CHECK_THROWS_AS(calls.finish(), std::logic_error);
                is_reply != 0 ? void(answer = from) : calls.push(from, 1);
            },
            options);
        const int asked = team.n_pes() - 1 - team.my_pe();
        calls.push(asked, 0);
        while (answer < 0) {
            calls.poll();
        }
        CHECK(answer == asked);
        calls.finish();
    });
    CHECK_THROWS_AS(shmem::aggregator<Number>([](Number) {}, {.buffer_size = 1}), std::invalid_argument);
}

TEST_CASE("a large team uses relays unasked", "[relays]") {
    const int pes = shmem::n_pes();
    int sum = 0;
    const auto add = [&](Number item, int from) { sum += static_cast<int>(item) == from ? from : -1000; };
    shmem::aggregator<Number> chosen(add, {.buffer_size = 64});
    for (int pe = 0; pe < pes; ++pe) {
        chosen.push(pe, static_cast<Number>(shmem::my_pe()));
    }
    chosen.finish();
    CHECK(sum == pes * (pes - 1) / 2);
    CHECK(chosen.memory() < shmem::aggregator<Number>(add, {.buffer_size = 64, .columns = pes}).memory());
}

} // namespace
} // namespace isoshmem::test
