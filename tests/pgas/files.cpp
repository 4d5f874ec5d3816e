// Saving and loading containers.
#include "pgas/folder.hpp"
#include "pgas/page.hpp"

#include <shmem/storage.hpp>

namespace isoshmem::test {
namespace {

/// Saves on the world, loads on a smaller team, saves there, and loads on the world again.
template <class Container>
Container after_round_trip(const Container& original,
                           const std::function<Container(const shmem::team&)>& make) {
    const Folder folder;
    shmem::save(original, folder / "one");
    if (const auto fewer = shmem::team::world().split(0, 1, (shmem::n_pes() + 1) / 2)) {
        Container between = make(*fewer);
        shmem::load(between, folder / "one");
        shmem::save(between, folder / "one");
    }
    shmem::barrier();
    Container loaded = make(shmem::team::world());
    shmem::load(loaded, folder / "one");
    CHECK(std::distance(fs::directory_iterator(folder / ""), {}) == 1);
    return loaded;
}

TEST_CASE("arrays are loaded on other numbers of PEs, in their own distribution", "[files][long]") {
    using Numbers = shmem::array<std::size_t>;
    for (const std::size_t size : {0U, 3U, 300'001U}) {
        Numbers numbers(size, shmem::distribution::cyclic());
        shmem::for_each(numbers, [](std::size_t index, std::size_t& number) { number = 3 * index; });
        Numbers loaded = after_round_trip<Numbers>(numbers, [](const shmem::team& team) {
            return Numbers(team, 5, shmem::distribution::block_cyclic(2));
        });
        bool is_right = loaded.size() == size && loaded.layout().block_size() <= 2;
        shmem::for_each(loaded, [&](std::size_t index, std::size_t number) {
            is_right = is_right && number == 3 * index;
        });
        CHECK(is_right);
    }

    using Plane = shmem::array2d<short>;
    Plane plane(7, 13, {.tile_rows = 3, .halo = 1});
    std::vector<short> elements(plane.size());
    std::iota(elements.begin(), elements.end(), short{});
    Folder::on_first([&] { plane.put({0, 0, 7, 13}, elements); });
    CHECK(after_round_trip<Plane>(plane, [](const shmem::team& team) {
              return Plane(team, 1, 1);
          }).get({0, 0, 7, 13}) == elements);
}

TEST_CASE("hash tables are loaded on other numbers of PEs", "[files]") {
    using Pages = shmem::unordered_map<Name, Page>;
    using Names = shmem::unordered_multimap<int, Name>;
    using Odd = shmem::unordered_set<long>;
    Pages pages;
    Names names;
    Odd odd;
    for (auto key = static_cast<std::size_t>(shmem::my_pe()); key < 24;
         key += static_cast<std::size_t>(shmem::n_pes())) {
        pages.insert(name_for(key), page_for(key));
        names.insert(static_cast<int>(key % 2), name_for(key));
        odd.insert(static_cast<long>(2 * key + 1));
    }
    const Pages loaded_pages = after_round_trip<Pages>(pages, [](const shmem::team& team) {
        Pages old(team);
        old.insert(name_for(99), {});
        return old;
    });
    CHECK(loaded_pages.size() == 24);
    CHECK((loaded_pages.at(name_for(23)) == page_for(23)));
    const Names loaded_names =
        after_round_trip<Names>(names, [](const shmem::team& team) { return Names(team); });
    CHECK(loaded_names.value_count() == 24);
    CHECK((loaded_names.find(1) == names.find(1)));
    CHECK(shmem::reduce(
              shmem::team::world(),
              after_round_trip<Odd>(odd, [](const shmem::team& team) { return Odd(team); }).local().size()) ==
          24);
}

TEST_CASE("the format is the documented one", "[files]") {
    const Folder folder;
    if (const auto first = shmem::team::world().split(0, 1, 1)) {
        shmem::save(shmem::array<std::int32_t>(*first, 3, shmem::distribution::block(), 5), folder / "a");
        const std::string bytes = content_of(folder / "a");
        REQUIRE(bytes.size() == 152);
        std::array<std::uint64_t, 19> words{};
        std::memcpy(words.data(), bytes.data(), bytes.size());
        const auto checksum = [&](std::size_t from, std::size_t to, std::uint64_t sum) {
            for (std::size_t i = from; i < to; ++i) {
                sum += words.at(i) + 1;
                sum = (sum ^ sum >> 30) * 0xbf58476d1ce4e5b9;
                sum = (sum ^ sum >> 27) * 0x94d049bb133111eb;
                sum ^= sum >> 31;
            }
            return sum;
        };
        CHECK(bytes.starts_with("ISOSHMEM\4\3\2\1\2\0\0\0"s));
        CHECK(std::vector(words.begin() + 2, words.begin() + 7) ==
              std::vector<std::uint64_t>{152, 3, 0, 1, 56});
        CHECK(std::vector(words.begin() + 8, words.begin() + 16) ==
              std::vector<std::uint64_t>{0, 12, 0x500000005, 5, 64, 32, checksum(8, 12, 0), 10});
        CHECK(bytes.substr(128, 16) == "array<i32>\0\0\0\0\0\0"s);
        CHECK(words[18] == 0); // structs
        CHECK(words[7] == checksum(12, 19, checksum(0, 7, 0)));
    }
}

// The struct of the files in version1/, and what a later program may make of it.
namespace saved {
struct Sample {
    long count;
    double weight;
    std::array<short, 2> range;
    short spare;
};
struct Note {
    std::string text;
    int line = 0;
    int column = 0;
    void serialize(auto& archive) { archive(text, line, column); }
};
struct Base {
    int id;
};
struct Derived : Base {
    int count;
    float weight;
};
} // namespace saved

namespace reordered {
struct Sample {
    double weight;
    long count;
    std::array<short, 2> range;
    short spare;
};
struct Note {
    std::string text;
    int line = 0;
    int column = 0;
    void serialize(auto& archive) { archive(text, column, line); }
};
struct Derived : saved::Base {
    float weight;
    int count;
};
} // namespace reordered

namespace renamed {
struct Sample {
    long total;
    double weight;
    std::array<short, 2> range;
    short spare;
};
} // namespace renamed

namespace widened {
struct Sample {
    long count;
    double weight;
    std::array<short, 2> range;
    short spare[2];
};
} // namespace widened

template <class T>
struct Outer {
    int id;
    std::optional<T> inner[2];
};

/// What loading a container of `Saved` into one of `Loaded` says.
template <class Saved, class Loaded>
void check_mismatch(const Folder& folder, const std::string& phrase) {
    shmem::save(Saved(2), folder / "a");
    Saved same(1);
    shmem::load(same, folder / "a");
    CHECK(same.size() == 2);
    Loaded other(1);
    check_refusal([&] { shmem::load(other, folder / "a"); }, folder / "a", phrase);
}

TEST_CASE("a file is not loaded into a struct with other fields", "[files]") {
    using shmem::array;
    const Folder folder;
    check_mismatch<array<saved::Sample>, array<reordered::Sample>>(
        folder,
        "holds Sample(24) { i64 count at 0; f64 weight at 8; array<i16>(4) range at 16; i16 spare at 20; }, "
        "and this program has Sample(24) { f64 weight at 0; i64 count at 8;");
    check_mismatch<array<saved::Sample>, array<renamed::Sample>>(folder, "i64 total at 0");
    check_mismatch<array<saved::Sample>, array<widened::Sample>>(folder, "i16[2] spare at 20");
    check_mismatch<array<Outer<saved::Sample>>, array<Outer<reordered::Sample>>>(folder, "holds Sample(24)");
    check_mismatch<array<saved::Derived>, array<reordered::Derived>>(folder,
                                                                     "Derived(12) { Base(4); f32; i32; }");
    check_mismatch<array<std::chrono::seconds>, array<std::chrono::milliseconds>>(folder, "1/1000");

    shmem::save(shmem::unordered_map<int, std::vector<saved::Note>>(), folder / "b");
    shmem::unordered_map<int, std::vector<reordered::Note>> notes;
    check_refusal([&] { shmem::load(notes, folder / "b"); }, folder / "b",
                  "this program has Note { string text; i32 column; i32 line; }");
}

TEST_CASE("files of version 1, which release 0.2.0 saved, are loaded", "[files]") {
    const std::string folder = VERSION1_FILES "/";
    shmem::array<saved::Sample> samples(1);
    shmem::load(samples, folder + "array.shmem");
    REQUIRE(samples.size() == 5);
    const saved::Sample last = samples[4];
    CHECK(std::tuple(last.count, last.weight, last.range[1]) == std::tuple(4, 2.0, 7));

    shmem::array2d<int> plane(1, 1);
    shmem::load(plane, folder + "array2d.shmem");
    CHECK(plane.get({0, 0, 2, 3}) == std::vector{0, 1, 2, 3, 4, 5});

    shmem::unordered_map<std::string, saved::Note> notes;
    shmem::load(notes, folder + "map.shmem");
    const saved::Note note = notes.at("a key that is too long to lie in the table");
    CHECK(std::tuple(notes.size(), note.text, note.line, note.column) == std::tuple(2U, "second", 3, 4));

    shmem::unordered_set<std::pair<int, long>> pairs;
    shmem::load(pairs, folder + "set.shmem");
    CHECK((pairs.size() == 2 && pairs.contains({1, 2}) && pairs.contains({3, 4})));

    shmem::unordered_multimap<int, std::string> words;
    shmem::load(words, folder + "multimap.shmem");
    CHECK(words.find(7) == std::vector{"one"s, "two"s});
}

/// A type whose saving fails half way, and whose loading can.
struct Fragile {
    std::string text;

    void serialize(auto& archive) {
        archive(text);
        if (is_armed && text == "bad") {
            throw std::runtime_error("it broke");
        }
    }

    static inline bool is_armed = false;
};

TEST_CASE("a bad file is refused by name, and nothing is lost", "[files]") {
    const Folder folder;
    const std::string path = folder / "saved";
    shmem::unordered_map<int, Fragile> map;
    map.insert(1, {"bad"});
    map.insert(2, {"good"});
    shmem::save(map, path);
    const std::string whole = content_of(path);
    shmem::barrier();
    map.insert(3, {"new"});

    const auto check_load = [&](const std::string& content, const std::string& phrase) {
        const std::string bad = folder.write("bad", content);
        check_refusal([&] { shmem::load(map, bad); }, bad, phrase);
    };
    check_load("", "empty");
    check_load("1 2\n", "not a file that shmem::save wrote");
    for (const std::size_t size : {std::size_t{5}, std::size_t{70}, whole.size() - 1}) {
        check_load(whole.substr(0, size), "truncated");
    }
    check_load(whole + "x", "damaged");
    for (const auto& [offset, phrase] : std::map<std::size_t, std::string>{{8, "byte order"},
                                                                           {12, "version 66"},
                                                                           {24, "damaged"},
                                                                           {55, "damaged"},
                                                                           {72, "checksum"},
                                                                           {whole.size() - 9, "damaged"}}) {
        std::string changed = whole;
        changed[offset] ^= 0x40;
        check_load(changed, phrase);
    }
    check_refusal([&] { shmem::load(map, folder / "none"); }, folder / "none", "No such file");
    shmem::unordered_set<long> other;
    check_refusal([&] { shmem::load(other, path); }, path,
                  "holds unordered_map<i32,Fragile>, and cannot be loaded into unordered_set<i64>");

    Fragile::is_armed = true;
    check_refusal([&] { shmem::load(map, path); }, path, "it broke");
    check_refusal([&] { shmem::save(map, path); }, path, "it broke");
    Fragile::is_armed = false;
    check_refusal([&] { shmem::save(map, folder / "none/x"); }, folder / "none/x", "No such file");
    check_refusal([&] { shmem::save(map, folder / ""); }, folder / "", "not a regular file");
    CHECK((content_of(path) == whole));
    CHECK(std::distance(fs::directory_iterator(folder / ""), {}) == 2);
    CHECK(map.size() == 3);
    CHECK_FALSE(shmem::detail::may_be_out_of_step);
}

} // namespace
} // namespace isoshmem::test
