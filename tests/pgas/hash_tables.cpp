// The map and the set against the standard ones: alone, under contention, and while they grow.
#include "pgas/teams.hpp"

#include <map>
#include <set>

namespace isoshmem::test {
namespace {

using Number = std::uint64_t;
using Numbers = std::vector<Number>;

/// The standard hash, or one so poor that clusters wrap around their tables and outgrow a remote window.
struct AdjustableHash {
    Number values = UINT64_MAX;
    std::size_t operator()(Number key) const { return key % values; }
};

using NumberMap = shmem::unordered_map<Number, Number, AdjustableHash>;
using TextMap = shmem::unordered_map<std::string, std::string>;

/// Collective. Whether the members' local views together are the model.
template <class Map, class Model>
bool matches(const Map& map, const Model& model) {
    map.team().barrier();
    Model expected = model;
    std::erase_if(expected, [&](const auto& entry) { return map.owner(entry.first) != map.team().my_pe(); });
    const auto local = map.local();
    const bool same = Model(local.begin(), local.end()) == expected && local.size() == expected.size() &&
                      map.size() == model.size();
    map.team().barrier();
    return same;
}

/// Each member works at random on keys of its own, which share tables with everybody else's. So every result
/// can be predicted while members contend for the locks, and grow and move each other's tables.
template <class Map>
void follow_model(Map& map, Number keys, const auto& key_for, const auto& value_for) {
    using V = typename Map::mapped_type;
    const shmem::team& team = map.team();
    std::map<typename Map::key_type, V> model;
    for (Number step = 0; step < round_trips(4000); ++step) {
        for (Number member = 0; member < size_of(team); ++member) {
            const bool mine = member == me_in(team);
            const auto key = key_for(scramble(member, step) % keys * size_of(team) + member);
            const V value = value_for(scramble(member, step, 1));
            const auto found = model.find(key);
            const bool is_new = found == model.end();
            switch (scramble(member, step, 2) % 7) {
            case 0:
            case 1:
                expect(!mine || map.insert(key, value) == is_new, "insert");
                model.emplace(key, value);
                break;
            case 2:
                expect(!mine || map.insert_or_assign(key, value) == is_new, "insert_or_assign");
                model[key] = value;
                break;
            case 3:
                expect(!mine || map.insert_or_combine(key, value, std::plus{}) == is_new,
                       "insert_or_combine");
                model[key] += value;
                break;
            case 4:
                expect(!mine || map.update(key, [&](V& old) { old = std::plus{}(value, old); }) != is_new,
                       "update");
                if (!is_new) {
                    found->second = std::plus{}(value, found->second);
                }
                break;
            case 5:
                expect(!mine || map.erase(key) != is_new, "erase");
                model.erase(key);
                break;
            default:
                expect(!mine || map.find(key) == (is_new ? std::nullopt : std::optional(found->second)),
                       "find");
            }
        }
    }
    CHECK(matches(map, model));

    const auto is_odd = [](const auto& key) { return shmem::hash<typename Map::key_type>{}(key) % 2 != 0; };
    CHECK(map.erase_if([&](const auto& key, const auto&) { return is_odd(key); }) ==
          std::erase_if(model, [&](const auto& entry) { return is_odd(entry.first); }));
    map.reserve(10 * model.size());
    CHECK(std::ranges::equal(map.find_all(std::views::keys(model)), std::views::values(model)));
    CHECK(matches(map, model));
    map.clear();
    CHECK(map.empty());
    CHECK_THROWS_AS(map.at(key_for(Number{0})), std::out_of_range);
}

TEST_CASE("one-sided operations on numbers follow a std::map", "[map]") {
    on_each_team([](const shmem::team& team) {
        NumberMap spread(team);
        follow_model(spread, 2000, std::identity{}, std::identity{});
        NumberMap clustered(team, {.values = 2});
        follow_model(clustered, 150, std::identity{}, std::identity{});
    });
}

TEST_CASE("one-sided operations on strings follow a std::map", "[map]") {
    on_each_team([](const shmem::team& team) {
        TextMap map(team);
        const auto key_for = [](Number key) {
            return key == 0 ? "" : std::to_string(key) + ':' + text_for(key, 30);
        };
        follow_model(map, round_trips(1000), key_for,
                     [](Number seed) { return text_for(seed, seed % 50 == 0 ? 50'000 : 30); });
    });
}

TEST_CASE("members that race for the same keys agree on one winner, and lose no update", "[map]") {
    on_each_team([](const shmem::team& team) {
        const Number keys = round_trips(1500);
        shmem::unordered_set<Number> set(team);
        NumberMap counts(team);
        Numbers winners(2 * keys);
        for (Number key = 0; key < keys; ++key) {
            winners[key] = set.insert(key) ? 1 : 0;
            counts.insert_or_combine(key % 3, 1, std::plus{});
            expect(counts.update(key % 3, [](Number& count) { ++count; }), "a key stays");
        }
        team.barrier();
        for (Number key = 0; key < keys; ++key) {
            winners[keys + key] = set.erase(key) ? 1 : 0;
        }
        shmem::reduce(team, winners);
        CHECK(std::ranges::equal(winners, Numbers(2 * keys, 1)));
        CHECK(shmem::reduce(counts, Number{0}, std::plus{}, [](auto entry) { return entry.second; }) ==
              2 * keys * size_of(team));
    });
}

TEST_CASE("a reader never sees a value that is half written or freed", "[map]") {
    TextMap map;
    map.insert("hot", "");
    for (Number step = 0; step < round_trips(2000); ++step) {
        const Number length = scramble(step, static_cast<Number>(shmem::my_pe())) % 100;
        map.insert_or_assign("hot", std::string(length, static_cast<char>(length)));
        const std::string seen = map.at("hot");
        expect(seen == std::string(seen.size(), static_cast<char>(seen.size())),
               "a value is one that was stored");
    }
    CHECK_THROWS_AS(map.update("hot", [&](std::string&) { map.erase("hot"); }), std::logic_error);
    CHECK(map.contains("hot"));
}

TEST_CASE("a batch and one-sided operations combine into the same growing map", "[batch]") {
    on_each_team([](const shmem::team& team) {
        NumberMap map(team);
        std::map<Number, Number> model;
        const Number one_sided_every = 12'000 / round_trips(1200);
        for (const int columns : {0, 2}) {
            auto batch = map.batch(std::plus{},
                                   {.buffer_size = layout().nodes == 1 ? 512U : 16'384U, .columns = columns});
            for (Number step = 0; step < 12'000 / size_of(team); ++step) {
                for (Number member = 0; member < size_of(team); ++member) {
                    const Number key = scramble(member, step) % (1 + step * 8);
                    model[key] += step;
                    if (member == me_in(team)) {
                        step % one_sided_every == 0 ? void(map.insert_or_combine(key, step, std::plus{}))
                                                    : batch.insert(key, step);
                    }
                }
            }
            batch.finish();
            CHECK(matches(map, model));
        }
        shmem::for_each(map, [](std::pair<const Number&, Number&> entry) { entry.second = entry.first; });
        map.erase_all(Numbers{0, 0, UINT64_MAX});
        CHECK(map.find_all(Numbers{0, model.rbegin()->first}) ==
              std::vector<std::optional<Number>>{{}, model.rbegin()->first});
    });
}

TEST_CASE("a batch keeps, replaces or joins strings", "[batch]") {
    on_each_team([](const shmem::team& team) {
        TextMap map(team);
        std::map<std::string, std::string> model;
        const auto key_for = [](Number i) { return std::to_string(i) + ':' + text_for(i, 40); };
        const auto offer = [&](auto combine, Number keys, Number round) {
            auto batch = map.batch(combine);
            for (Number i = 0; i < keys; ++i) {
                const std::string value = text_for(i + round, i == 7 ? 200'000 : 40);
                if (i % size_of(team) == me_in(team)) {
                    batch.insert(key_for(i), value);
                }
                if (const auto [entry, is_new] = model.emplace(key_for(i), value); !is_new) {
                    entry->second = combine(entry->second, value);
                }
            }
            batch.finish();
            CHECK(matches(map, model));
        };
        offer(shmem::keep_old{}, 200, 0);
        offer(shmem::keep_old{}, 400, 1);
        offer(shmem::keep_new{}, 600, 2);
        offer(std::plus{}, 800, 3);
    });
}

TEST_CASE("a set of vectors follows a std::set", "[batch]") {
    using Path = std::vector<int>;
    on_each_team([](const shmem::team& team) {
        shmem::unordered_set<Path> set(team);
        std::set<Path> model;
        auto batch = set.batch();
        for (int i = 0; i < 500; ++i) {
            batch.insert(*model.insert(Path(static_cast<std::size_t>(i % 9), i)).first);
        }
        batch.finish();
        CHECK(set.size() == model.size());
        CHECK(set.erase_if([](std::span<const int> path) { return path.size() == 5; }) ==
              std::erase_if(model, [](const Path& path) { return path.size() == 5; }));
        CHECK(set.contains_all(std::vector<Path>{{}, Path(5, 5), Path(8, 8)}) ==
              std::vector{true, false, true});
        CHECK(std::ranges::all_of(set.local(), [&](std::span<const int> path) {
            return model.contains({path.begin(), path.end()});
        }));
        CHECK(shmem::reduce(set, std::size_t{0}, std::plus{}, [](auto) { return 1U; }) == model.size());
    });
}

} // namespace
} // namespace isoshmem::test
