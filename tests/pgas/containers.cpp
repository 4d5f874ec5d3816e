// The array and its algorithms, the queue and the Bloom filter, against standard containers.
#include "pgas/teams.hpp"

#include <deque>

namespace isoshmem::test {
namespace {

using Number = std::uint64_t;
using Numbers = std::vector<Number>;
using std::ranges::equal;

Numbers random_numbers(Number seed, std::size_t count, Number limit) {
    Numbers numbers(count);
    std::ranges::generate(numbers, [&, i = Number{0}]() mutable { return scramble(seed, ++i) % limit; });
    return numbers;
}

void with_each_array(const std::function<void(shmem::array<Number>&)>& test) {
    using shmem::distribution;
    on_each_team([&](const shmem::team& team) {
        for (const auto& [size, how] : {std::pair(1001U, distribution::block()),
                                        {1001U, distribution::cyclic()},
                                        {1001U, distribution::block_cyclic(7)},
                                        {2U, distribution::block()}}) {
            shmem::array<Number> array(team, size, how);
            CAPTURE(team.n_pes(), size, array.layout().block_size());
            test(array);
        }
    });
}

void assign(shmem::array<Number>& array, const Numbers& model) {
    shmem::for_each(array, [&](std::size_t index, Number& element) { element = model[index]; });
}

/// Collective. Looks both from afar and through the local view.
bool matches(const shmem::array<Number>& array, const Numbers& model) {
    array.team().barrier();
    Numbers copy(array.size());
    array.get(0, copy);
    const bool locally = equal(array.local(), std::views::iota(std::size_t{0}, array.local().size()), {}, {},
                               [&](std::size_t i) { return model.at(array.global_index(i)); });
    array.team().barrier();
    return copy == model && locally;
}

TEST_CASE("elements and ranges of an array follow a vector", "[array]") {
    with_each_array([](shmem::array<Number>& array) {
        const shmem::team& team = array.team();
        const std::size_t size = array.size();
        Numbers model(size);
        for (Number step = 0; step < 6; ++step) {
            const std::size_t first = scramble(step, 1) % size;
            const Numbers values = random_numbers(
                step, scramble(step, 2) % (step < 3 ? size - first + 1 : std::min<Number>(size - first, 9)),
                1000);
            std::ranges::copy(values, &model[first]);
            model[size - 1 - first] = model[first] + step;
            if (me_in(team) == step % size_of(team)) {
                array.put(first, values);
                Numbers back(values.size());
                array.get(first, back);
                CHECK(equal(back, values));
                array[size - 1 - first] = array.at(first) + step;
            }
            team.barrier();
        }
        // All members hit the same elements.
        for (const Number index : random_numbers(7, round_trips(200), size)) {
            index % 2 == 0 ? array[index].add(3) : void(array.pointer_to(index).fetch_add(3));
            model[index] += 3 * size_of(team);
        }
        CHECK_THROWS_AS(array.at(size), std::out_of_range);
        CHECK_THROWS_AS(array.put(size - 1, Numbers(2)), std::out_of_range);
        CHECK(matches(array, model));
    });
}

TEST_CASE("gather and scatter follow a vector", "[array]") {
    with_each_array([](shmem::array<Number>& array) {
        const shmem::team& team = array.team();
        const auto indices_of = [&](Number member) {
            return random_numbers(member, member == 1 ? 0 : 3000, array.size());
        };
        Numbers model(array.size());
        for (Number member = 0; member < size_of(team); ++member) {
            for (const Number index : indices_of(member)) {
                model[index] += index + member + 1;
            }
        }
        const Numbers indices = indices_of(me_in(team));
        array.scatter_add(indices, indices);
        array.scatter_add(indices, me_in(team) + 1);
        CHECK(equal(array.gather(indices), indices, {}, {}, [&](Number index) { return model[index]; }));

        // One member's mistake is every member's exception, and the valid updates still count.
        const std::vector<int> spoiled{team.my_pe() == 0 ? -1 : 0, 0};
        CHECK_THROWS_AS(array.scatter_add(spoiled, 1), std::out_of_range);
        model[0] += 2 * size_of(team) - 1;
        CHECK_THROWS_AS(array.gather(spoiled), std::out_of_range);
        CHECK_THROWS_AS(array.scatter_add(spoiled, Numbers(team.my_pe() == 0 ? 1 : 2)),
                        std::invalid_argument);
        CHECK(matches(array, model));
    });
}

// An array that needs them would not fit in a test.
TEST_CASE("bulk operations work with 64-bit offsets", "[array]") {
    const shmem::team world = shmem::team::world();
    const shmem::partition layout(size_of(world), world.n_pes(), shmem::distribution::cyclic());
    const shmem::detail::team_block block(world, {"test", sizeof(Number)},
                                          [](std::byte* mine) { new (mine) Number{}; });
    shmem::detail::bulk_access<Number> bulk("test", block, layout);
    Numbers all(size_of(world));
    std::iota(all.begin(), all.end(), 0);
    Numbers values(all.size());
    bulk.add_to_each<std::uint64_t>(all, 1);
    bulk.scatter<std::uint64_t>(all, all.data(), std::plus{});
    bulk.gather<std::uint64_t>(all, values.data());
    CHECK(equal(values, all, {}, {}, [&](Number index) { return (index + 1) * all.size(); }));
}

TEST_CASE("sort and reduce agree with the standard algorithms", "[array]") {
    with_each_array([](shmem::array<Number>& array) {
        for (const Number distinct : {Number{3}, Number{1} << 40}) {
            Numbers model = random_numbers(distinct, array.size(), distinct);
            assign(array, model);
            CHECK(shmem::reduce(array, Number{5}) == std::reduce(model.begin(), model.end(), Number{5}));
            shmem::sort(array);
            std::ranges::sort(model);
            CHECK(matches(array, model));
            shmem::sort(array, std::greater{});
            std::ranges::reverse(model);
            CHECK(matches(array, model));
        }
    });
    shmem::array<Number> empty(0);
    shmem::sort(empty);
    CHECK(shmem::reduce(empty, Number{5}) == 5);
}

TEST_CASE("sort spreads equal and presorted elements evenly", "[array]") {
    const shmem::team world = shmem::team::world();
    constexpr std::size_t each = 4096;
    for (const Numbers& mine : {Numbers(each, 7), Numbers(each, me_in(world))}) {
        Numbers cuts =
            shmem::detail::cuts_by_sampling<Number>(world, mine, each * size_of(world), std::less{});
        shmem::reduce(world, cuts);
        CHECK(cuts[me_in(world) + 1] - cuts[me_in(world)] <= each + each / 4);
    }
}

TEST_CASE("a constructor fails on all members alike, and containers move", "[array]") {
    const std::size_t pes = size_of(shmem::team::world());
    CHECK_THROWS_AS(shmem::array<Number>(5, shmem::distribution::block_cyclic(0)), std::invalid_argument);
    CHECK_THROWS_AS(shmem::queue<Number>(shmem::n_pes(), 5), std::out_of_range);
    CHECK_THROWS_AS(shmem::queue<Number>(0, 0), std::invalid_argument);
    CHECK_THROWS_AS(shmem::bloom_filter<Number>(5, 1.0), std::invalid_argument);
    if (pes > 1) {
        CHECK_THROWS_AS(shmem::array<Number>(shmem::my_pe() == last_pe() ? 5 : 6), std::invalid_argument);
    }
    shmem::array<Number> kept(3);
    kept = shmem::array<Number>(pes, shmem::distribution::block(), 9);
    const shmem::array<Number> moved = std::move(kept);
    CHECK(matches(moved, Numbers(pes, 9)));
}

TEST_CASE("a member may use a container that all others have destroyed", "[array]") {
    shmem::symmetric_array<int> leavers(1);
    const std::size_t pes = size_of(shmem::team::world());
    std::optional array = shmem::array<Number>(pes, shmem::distribution::block(), 9);
    if (shmem::my_pe() == 0) {
        shmem_int_wait_until(leavers.data(), SHMEM_CMP_EQ, last_pe());
        Numbers copy(pes);
        array->get(0, copy);
        CHECK(equal(copy, Numbers(pes, 9)));
    } else {
        array.reset();
        const std::pmr::vector<Number> successor(9, 1, shmem::local_memory()); // would reuse a freed block
        leavers.on(0).add(1);
    }
}

TEST_CASE("a queue follows a deque, full and empty", "[queue]") {
    on_each_team([](const shmem::team& team) {
        constexpr std::size_t capacity = 11;
        shmem::queue<Number> queue(team, team.n_pes() - 1, capacity);
        std::deque<Number> model;
        for (Number step = 0; step < 60; ++step) {
            const bool my_turn = me_in(team) == step % size_of(team);
            Numbers values = random_numbers(step, scramble(step) % 9, 1000);
            if (scramble(step, 1) % 2 == 0) {
                const bool fits = model.size() + values.size() <= capacity;
                CHECK((!my_turn || queue.try_push(values) == fits));
                model.insert(model.end(), values.begin(), fits ? values.end() : values.begin());
            } else {
                const auto end = model.begin() + std::min(std::ssize(values), std::ssize(model));
                CHECK((!my_turn || equal(std::span(values).first(queue.pop(values)),
                                         std::ranges::subrange(model.begin(), end))));
                model.erase(model.begin(), end);
            }
            team.barrier();
        }
        CHECK_THROWS_AS(queue.push(Numbers(capacity - model.size() + 1)), shmem::queue_full);
        CHECK(queue.size() == model.size());
        CHECK(equal(queue.local(), team.my_pe() == queue.host() ? model : std::deque<Number>()));
    });
}

TEST_CASE("under contention a queue delivers each element once, in its producer's order", "[queue]") {
    on_each_team([](const shmem::team& team) {
        const Number each = round_trips(3000);
        shmem::queue<std::pair<Number, Number>> queue(team, 0, 7);
        shmem::array<Number> total(team, 1);
        Numbers next(size_of(team));
        Numbers seen(size_of(team) * each);
        std::array<std::pair<Number, Number>, 3> items;
        for (Number pushed = 0, turn = 0; total[0].atomic_load() != seen.size(); ++turn) {
            const Number count = std::min(each - pushed, 1 + scramble(me_in(team), turn) % items.size());
            items = {{{me_in(team), pushed}, {me_in(team), pushed + 1}, {me_in(team), pushed + 2}}};
            pushed += queue.try_push(std::span(items).first(count)) ? count : 0;
            const auto popped =
                std::span(items).first(queue.pop(std::span(items).first(1 + turn % items.size())));
            for (const auto& [producer, number] : popped) {
                expect(number >= std::exchange(next.at(producer), number + 1),
                       "a producer's elements stay in order");
                ++seen.at(producer * each + number);
            }
            total[0].add(popped.size());
        }
        shmem::reduce(team, seen);
        CHECK(equal(seen, Numbers(seen.size(), 1)));
        CHECK_FALSE(queue.pop().has_value());
    });
}

TEST_CASE("a Bloom filter misses no key, and both ways of inserting set the same bits", "[bloom]") {
    on_each_team([](const shmem::team& team) {
        const Number count = round_trips(1000);
        std::vector<std::string> keys(count);
        for (Number i = 0; i < count; ++i) {
            keys[i] = "key " + std::to_string(i);
        }
        shmem::bloom_filter<std::string> singly(team, count, 1e-9);
        shmem::bloom_filter<std::string> in_bulk(team, count, 1e-9);
        Numbers was_new;
        for (const std::string& key : keys) {
            was_new.push_back(singly.insert(key) ? 1 : 0);
        }
        in_bulk.insert_all(team.my_pe() == 0 ? keys : std::vector<std::string>());
        shmem::reduce(team, was_new);
        CHECK(std::ranges::count(was_new, 0) == 0);
        CHECK(equal(singly.local(), in_bulk.local()));
        CHECK(std::ranges::all_of(keys, [&](const std::string& key) { return in_bulk.contains(key); }));
        CHECK_FALSE(singly.insert(keys[0]));
        singly.clear();
        CHECK_FALSE(singly.contains(keys[0]));
    });
}

TEST_CASE("a Bloom filter keeps to its rate in little memory", "[bloom-rate]") {
    constexpr Number keys = 20'000;
    constexpr Number strangers = 200'000;
    for (const double rate : {0.1, 0.01, 0.001}) {
        shmem::bloom_filter<Number> filter(keys, rate);
        filter.insert_all(std::views::iota(Number{0}, keys));
        const auto found = std::ranges::count_if(std::views::iota(keys, keys + strangers),
                                                 [&](Number key) { return filter.contains(key); });
        CAPTURE(rate);
        CHECK(static_cast<double>(found) <= rate * strangers);
        CHECK(static_cast<double>(filter.bit_count()) <= 1.6 * 1.44 * std::log2(1 / rate) * keys);
    }
}

} // namespace
} // namespace isoshmem::test
