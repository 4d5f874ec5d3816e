// Sequences, sorting by a key, and top_k, against a serial model.
#include "pgas/page.hpp"

namespace isoshmem::test {
namespace {

using Row = std::pair<std::string, int>;

/// Member 0 has many, member 1 none, and the others a few.
std::vector<Row> rows_of(std::size_t member) {
    const std::size_t count = member == 0 ? 3000 : member == 1 ? 0 : 100;
    std::vector<Row> rows;
    rows.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
        rows.emplace_back(text_for(scramble(member, i) % 50, 40),
                          static_cast<int>(scramble(i, member) % 300));
    }
    return rows;
}

std::vector<Row> all_rows(const shmem::team& team) {
    std::vector<Row> rows;
    for (std::size_t member = 0; member < size_of(team); ++member) {
        std::ranges::copy(rows_of(member), std::back_inserter(rows));
    }
    return rows;
}

TEST_CASE("a sequence is sorted stably by a key, and ends up spread evenly", "[sequence]") {
    on_each_team([](const shmem::team& team) {
        shmem::sequence<Row> rows(team, rows_of(me_in(team)));
        std::vector<Row> model = all_rows(team);
        CHECK(rows.size() == model.size());
        CHECK((rows.collect() == model));
        shmem::sort(rows, std::greater{}, &Row::second);
        std::ranges::stable_sort(model, std::greater{}, &Row::second);
        CHECK(std::ranges::equal(rows.local(),
                                 std::span(model).subspan(rows.first_index(), rows.local().size())));
        CHECK(rows.local().size() <= model.size() / size_of(team) * 5 / 4);
        shmem::sort(rows, std::less{}, &Row::first);
        std::ranges::stable_sort(model, std::less{}, &Row::first);
        CHECK((rows.collect(0) == (team.my_pe() == 0 ? model : std::vector<Row>())));

        shmem::sequence<std::string> none(team, {});
        shmem::sort(none);
        CHECK(none.size() == 0);
    });
}

TEST_CASE("serialized values are sorted, and numbers become an array", "[sequence]") {
    const auto number = static_cast<std::size_t>(shmem::n_pes() - shmem::my_pe());
    shmem::sequence<std::set<std::size_t>> sets({{number, 100}, {number + 50}});
    shmem::sort(sets);
    CHECK(sets.collect().front() == std::set<std::size_t>{1, 100});

    auto numbers = shmem::sequence<double>({std::nan(""), -static_cast<double>(number)})
                       .to_array(shmem::distribution::cyclic());
    shmem::sort(numbers, std::less{}, [](double x) { return x * x; });
    CHECK(numbers[0].load() == -1);
    CHECK(std::isnan(numbers[numbers.size() - 1].load()));
    CHECK(shmem::top_k(numbers, 1) == std::vector{-1.0});
    CHECK(shmem::top_k(numbers, 1, std::greater{}) == std::vector{-1.0 * shmem::n_pes()});
}

TEST_CASE("top_k gives the greatest elements of any container", "[sequence]") {
    on_each_team([](const shmem::team& team) {
        shmem::sequence<Row> rows(team, rows_of(me_in(team)));
        for (const std::size_t k : {0U, 1U, 70U, 100'000U}) {
            std::vector<Row> model = all_rows(team);
            std::ranges::stable_sort(model, std::greater{}, &Row::second);
            model.resize(std::min(k, model.size()));
            CHECK((shmem::top_k(rows, k, std::less{}, &Row::second) == model));
        }
        shmem::unordered_map<std::string, int> counts(team);
        counts.insert("a key that is too long for its slot " + std::to_string(team.my_pe()), -team.my_pe());
        CHECK(shmem::top_k(counts, 1, std::less{}, &Row::second) ==
              std::vector<Row>{{"a key that is too long for its slot 0", 0}});
    });
}

} // namespace
} // namespace isoshmem::test
