// What hash tables can hold, and how it is changed: users' types, appending, the multimap, and operators.
#include "pgas/page.hpp"

namespace isoshmem::test {
namespace {

using Lists = shmem::unordered_map<int, std::vector<std::size_t>>;

/// Whether each member's numbers, which are its own plus multiples of P, are all there and in order.
bool interleaves(const std::vector<std::size_t>& list, std::size_t pes, std::size_t each) {
    std::vector<std::size_t> seen(pes);
    return list.size() == pes * each &&
           std::ranges::all_of(list, [&](std::size_t n) { return n / pes == seen[n % pes]++; });
}

TEST_CASE("users' types are keys, values and items", "[values]") {
    static_assert(!shmem::transferable<Page> && shmem::storable<std::vector<std::string>>);
    static_assert(std::is_same_v<shmem::view_t<std::vector<int>>, std::span<const int>>, "still not copied");
    on_each_team([](const shmem::team& team) {
        const std::size_t me = me_in(team);
        const std::size_t pes = size_of(team);
        shmem::unordered_map<Name, Page> pages(team);
        shmem::unordered_set<std::tuple<std::string, Name, int>> mixed(team);
        shmem::rpc calls(team);
        std::size_t right = 0;
        shmem::aggregator<std::pair<std::string, Page>> items(
            team,
            [&](const auto& item, int from) {
                right += item.first == "page" && item.second == page_for(static_cast<std::size_t>(from));
            },
            {.buffer_size = 128, .columns = 2});
        auto batch = pages.batch();
        for (std::size_t key = me; key < 60; key += pes) {
            key < 20 ? void(pages.insert(name_for(key), page_for(key)))
                     : batch.insert(name_for(key), page_for(key));
            items.push(static_cast<int>(key / pes % pes), {"page", page_for(me)});
            mixed.insert({"a", name_for(key % 5), 1});
        }
        batch.finish();
        items.finish();
        CHECK(shmem::reduce(team, right) == 60);
        CHECK(mixed.size() == 5);
        CHECK((pages.at(name_for(me + 3)) == page_for(me + 3)));
        CHECK((pages.find_async(name_for(me + 30)).get() == page_for(me + 30)));
        calls.finish();
        CHECK((pages.find_all(std::vector{name_for(7), name_for(99)}) ==
               std::vector<std::optional<Page>>{page_for(7), {}}));
        CHECK(std::ranges::all_of(pages.local(), [](const auto& entry) {
            return entry.second == page_for(static_cast<std::size_t>(entry.first.port));
        }));
        team.barrier();
        for (int i = 0; i < 100; ++i) {
            pages.visit(
                name_for(0), [](Page& page, const std::string& word) { page.words.push_back(word); },
                "a word of some length");
        }
        calls.finish();
        CHECK(pages.at(name_for(0)).words.size() == 100 * pes);
        CHECK(pages.erase_if([](const Name& name, const Page&) { return name.port < 10; }) == 10);
    });
}

struct Bag {
    std::unordered_set<int> numbers;
    double weight = 0;

    void serialize(auto& archive) { archive(numbers, weight); }
    bool operator==(const Bag&) const = default;
};

TEST_CASE("equal keys are one key, whatever their archives", "[values]") {
    const Bag one{{1, 2, 3, 40}, 0.0};
    const Bag same{{40, 3, 2, 1}, -0.0};
    REQUIRE(shmem::serializer<Bag>::save(one) != shmem::serializer<Bag>::save(same));
    shmem::unordered_set<Bag> bags;
    bags.insert(one);
    CHECK(bags.contains(same));
    CHECK(shmem::hash<Bag>{}(one) != shmem::hash<Bag>{}({{1, 2, 3}, 0.0}));
}

TEST_CASE("every way of appending keeps each member's order", "[values]") {
    on_each_team([](const shmem::team& team) {
        const std::size_t pes = size_of(team);
        Lists lists(team);
        shmem::rpc calls(team);
        auto batch = lists.batch(shmem::concatenate{});
        const std::size_t few = 20;
        for (std::size_t i = 0; i < 600; ++i) {
            const std::size_t n = me_in(team) + i * pes;
            batch.insert(1, std::span(&n, 1));
            lists.visit(2, [](auto& list, std::size_t m) { list.push_back(m); }, n);
            if (i < few) {
                i % 2 == 0 ? lists[0].push_back(n) : void(lists.append(0, std::span(&n, 1)));
            }
        }
        batch.finish();
        for (std::size_t i = 0; i < 600; ++i) {
            lists.visit(
                3, [](std::vector<std::size_t>& list, std::size_t m) { list.push_back(m); },
                me_in(team) + i * pes);
        }
        calls.finish();
        for (const int key : {0, 1, 2, 3}) {
            CHECK(interleaves(lists.at(key), pes, key == 0 ? few : 600));
        }
    });
}

TEST_CASE("a sequence_ref changes a string where it lies", "[values]") {
    shmem::unordered_map<int, std::string> texts;
    shmem::rpc calls;
    const int key = shmem::my_pe();
    texts[key] = "short";
    texts[key] += ", and then too long to lie in the table";
    const auto change = [](shmem::sequence_ref<std::string>& text) {
        text += text.view();
        text.resize(text.size() / 2 + 3);
        text[0] = 'S';
        const std::string whole(text);
        text.resize(6);
        text.pop_back();
        text.resize(7, '!');
        return whole;
    };
    CHECK(texts.visit(key, change).get() == "Short, and then too long to lie in the tablesho");
    CHECK(texts.visit(key, [](std::string_view text) { return text; }).get() == "Short!!");
    calls.finish();
}

TEST_CASE("appending moves a value only when its room doubles", "[values][long]") {
    Lists lists;
    shmem::rpc calls;
    shmem::dist_object<std::set<const void*>> places;
    for (int i = shmem::my_pe(); i < 40'000; i += shmem::n_pes()) {
        lists.visit(
            0,
            [](auto& list, std::set<const void*>& seen) {
                const void* const before = list.data();
                list.push_back(seen.size());
                if (list.data() != before) {
                    seen.insert(list.data() + list.size());
                }
            },
            places);
    }
    calls.finish();
    CHECK(lists.at(0).size() == 40'000);
    CHECK(places->size() <= 16);
}

TEST_CASE("a multimap keeps every value of a key", "[values]") {
    on_each_team([](const shmem::team& team) {
        const std::size_t pes = size_of(team);
        shmem::unordered_multimap<std::string, std::size_t> numbers(team);
        shmem::unordered_multimap<int, Name> names(team);
        shmem::rpc calls(team);
        auto batch = numbers.batch();
        for (std::size_t i = 0; i < 500; ++i) {
            batch.insert("batch", me_in(team) + i * pes);
            numbers.insert_async("async", me_in(team) + i * pes);
        }
        batch.finish();
        calls.finish();
        CHECK(names.insert(team.my_pe(), name_for(1)));
        CHECK_FALSE(names.insert(team.my_pe(), name_for(2)));
        names.insert_async(team.my_pe(), name_for(3));
        CHECK((names.find_async(team.my_pe()).get() == std::vector{name_for(1), name_for(2), name_for(3)}));
        CHECK(names
                  .visit_if_exists(
                      team.my_pe(),
                      [](int key, auto values, int n) { return key + n + (*values.begin()).port; }, 10)
                  .get() == team.my_pe() + 11);
        CHECK(numbers
                  .visit_if_exists("async", [](std::span<const std::size_t> values) { return values.size(); })
                  .get() == 500 * pes);
        calls.finish();
        CHECK(interleaves(numbers.find("batch"), pes, 500));
        CHECK(interleaves(numbers.find("async"), pes, 500));
        CHECK(numbers.find("none").empty());
        CHECK(std::tuple(numbers.count("batch"), numbers.count("none"), names.count(0)) ==
              std::tuple(500 * pes, 0U, 3U));
        CHECK(numbers.key_count() == 2);
        CHECK(numbers.value_count() == 1000 * pes);
        CHECK(names.value_count() == 3 * pes);
        CHECK(shmem::reduce(team, int{numbers.erase("batch")}) == 1);
        CHECK_FALSE(numbers.contains("batch"));
    });
}

TEST_CASE("compound assignments are atomic on references and on map[key]", "[values]") {
    const long pes = shmem::n_pes();
    shmem::array<long> numbers(6, shmem::distribution::cyclic(), 1);
    shmem::array<float> real(1);
    shmem::unordered_map<std::string, long> counts;
    const auto change = [&](const auto& element) {
        element(0) += 5;
        element(0) -= 2;
        element(1) *= 2;
        element(2) |= 2L << shmem::my_pe();
        element(3) <<= 1;
        --element(4);
        return element(5)++;
    };
    const std::array<std::string, 6> keys{"a", "b", "c", "d", "e", std::string(50, 'f')};
    for (const std::string& key : keys) {
        counts.insert(key, 1);
    }
    CHECK(shmem::reduce(numbers.team(), change([&](std::size_t i) { return numbers[i]; })) ==
          pes * (pes + 1) / 2);
    CHECK(shmem::reduce(numbers.team(), change([&](std::size_t i) { return counts[keys.at(i)]; })) ==
          pes * (pes + 1) / 2);
    real[0] -= 0.5F;
    shmem::barrier();
    const std::array expected{1 + 3 * pes, 1L << pes, (2L << pes) - 1, 1L << pes, 1 - pes, 1 + pes};
    for (std::size_t i = 0; i < keys.size(); ++i) {
        CHECK(numbers[i] == expected.at(i));
        CHECK(counts[keys.at(i)] == expected.at(i));
    }
    CHECK(real[0] == -0.5F * static_cast<float>(pes));

    const std::string own = std::to_string(shmem::my_pe());
    CHECK(counts[own] == 0);
    CHECK(counts.contains(own));
    counts[own] = counts["a"];
    CHECK((counts[own] ^= 1) == (expected[0] ^ 1));
    shmem::array<int> next(2, shmem::distribution::block(), 1);
    CHECK(next[next[0]] == 1); // a global_ref is an index too
}

} // namespace
} // namespace isoshmem::test
