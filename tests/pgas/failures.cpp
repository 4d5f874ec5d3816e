// Programs that run out of memory, outlive finalize or throw. The argument names one.
#include "harness/pe.hpp"

#include <shmem/pgas.hpp>
#include <shmem/storage.hpp>

#include <filesystem>
#include <iostream>
#include <map>

namespace isoshmem::test {
namespace {

using Number = std::uint64_t;
using Map = shmem::unordered_map<Number, std::string>;

template <class Exception>
bool throws(const auto& act) {
    try {
        act();
        return false;
    } catch (const Exception&) {
        return true;
    }
}

/// One of each, with some content.
struct Everything {
    Everything() {
        map.insert(static_cast<Number>(shmem::my_pe()), std::string(100, 'x'));
        shmem::barrier();
    }

    shmem::team row = shmem::team::world().split_2d(2).first;
    shmem::context context{row};
    std::array<int, 10> owned{};
    shmem::window<int> window{row, owned};
    shmem::lock lock;
    shmem::symmetric_array<int> symmetric{10};
    std::pmr::vector<int> local{10, shmem::local_memory()};
    shmem::array<int> array{row, 10};
    shmem::queue<int> queue{0, 10};
    shmem::bloom_filter<int> filter{10};
    Map map;
    shmem::aggregator<int> aggregator{[](int) {}};
};

// Run with 16 MiB of local memory.
int exhaustion() {
    const shmem::runtime runtime;
    const auto value_for = [](Number key) { return std::string(key % 8000, static_cast<char>(key)); };
    const auto is_intact = [&](const auto& entry) { return entry.second == value_for(entry.first); };
    const auto pes = static_cast<Number>(shmem::n_pes());
    const auto me = static_cast<Number>(shmem::my_pe());

    expect(throws<shmem::out_of_memory>([] { shmem::queue<char>(last_pe(), GiB); }),
           "one PE's shortage is all PEs'");
    expect(throws<shmem::out_of_memory>([] { shmem::array<int>(SIZE_MAX); }), "a size that overflows");
    expect(throws<shmem::out_of_memory>([] { shmem::symmetric_array<char>(SIZE_MAX / 4); }), "a full heap");
    expect(throws<std::bad_alloc>([] { std::pmr::vector<char>(GiB, shmem::local_memory()); }),
           "a full resource");
    for (int round = 0; round < 5; ++round) {
        const shmem::array<char> most_of_it(10 * MiB * pes); // fits only if the last round's is free again
    }

    Map map;
    {
        auto batch = map.batch();
        for (Number key = me; key < 100; key += pes) {
            batch.insert(key, value_for(key));
        }
        batch.finish();
        for (Number i = 0; i < 4000; ++i) {
            batch.insert(7999 + 8000 * (i * pes + me), value_for(7999 + 8000 * (i * pes + me)));
        }
        expect(throws<shmem::out_of_memory>([&] { batch.finish(); }), "a batch reports what it left out");
    }
    expect(std::ranges::all_of(map.local(), is_intact), "what was stored is whole");
    expect(throws<shmem::out_of_memory>([&] { map.reserve(GiB); }), "reserve fails on all");
    expect(throws<shmem::out_of_memory>([&] { map.insert_or_assign(5, std::string(20 * MiB, 'x')); }),
           "assign fails");
    const std::size_t size = map.size();
    shmem::barrier();
    expect(throws<shmem::out_of_memory>([&] { map.insert(100, std::string(20 * MiB, 'x')); }),
           "insert fails");
    shmem::barrier();
    expect(map.size() == size && !map.contains(100), "a failed insert leaves nothing");
    for (Number key = 0; key < 100; ++key) {
        expect(map.at(key) == value_for(key), "earlier elements survive");
    }

    // Blocks that other PEs give up come back: twice the memory goes through one key.
    map.clear();
    for (int round = 0; round < 128; ++round) {
        map.insert_or_assign(0, std::string(MiB / 4, 'x'));
    }
    return 0;
}

// Without reserve, so that it is growth which fails.
int table_cannot_grow() {
    const shmem::runtime runtime;
    using Wide = std::array<Number, 128>;
    shmem::unordered_map<Number, Wide> map;
    Number stored = 0;
    if (shmem::my_pe() == 0) {
        while (!throws<shmem::out_of_memory>([&] { map.insert(stored, Wide{stored}); })) {
            ++stored;
        }
        expect(stored > 100 && map.size() == stored, "the insert that failed is not counted");
        for (Number key = 0; key < stored; ++key) {
            expect(map.at(key)[0] == key, "no element is lost");
        }
    }
    return 0;
}

/// Takes all that is left of this PE's local memory, while it exists.
class Ballast {
public:
    Ballast() {
        shmem::barrier();
        for (std::size_t size = MiB; size >= 16; size -= size > 256 ? size / 8 : 16) {
            while (shmem::detail::local_block block = shmem::detail::allocate_local(size, 16)) {
                blocks_.push_back(std::move(block));
            }
        }
        shmem::barrier();
    }

private:
    std::vector<shmem::detail::local_block> blocks_;
};

// One PE inserts, so the others' tables and long strings lie in its memory, and they have no room for them.
int completely_full() {
    const shmem::runtime runtime;
    const shmem::team world = shmem::team::world();
    constexpr Number size = 300;
    const auto text_of = [](Number key) { return std::string(20 + key, static_cast<char>(key)); };
    Map texts;
    shmem::unordered_map<std::string, Number> numbers;
    shmem::array<Number> array(size, shmem::distribution::cyclic(), 7);
    for (Number key = 0; shmem::my_pe() == 0 && key < size; ++key) {
        texts.insert(key, text_of(key));
        numbers.insert(text_of(key), key);
    }
    const std::string path = std::filesystem::temp_directory_path() /
                             ("pgas-full-" + std::to_string(shmem::broadcast(world, getpid(), 0)));
    {
        const Ballast ballast;
        shmem::save(texts, path);
        shmem::save(array, path + "-array");
        const auto is_whole = [&](const auto& entry) {
            return entry.second == text_of(entry.first) ? 1U : 0U;
        };
        const auto view = texts.local();
        expect(shmem::reduce(texts, Number{0}, std::plus{}, is_whole) == size, "every entry is seen");
        expect(std::ranges::all_of(view, is_whole), "an earlier view stays valid");
        shmem::for_each(numbers, [](auto entry) { entry.second += entry.first.size(); });
        for (Number key = 0; key < size; ++key) {
            expect(numbers.at(text_of(key)) == 2 * key + 20, "a change through local() reaches the table");
        }
        expect(texts.erase_if([&](Number key, std::string_view text) {
            return key % 3 != 0 && text == text_of(key);
        }) == size / 3 * 2,
               "erase_if needs no room");
        expect(shmem::reduce(texts, Number{0}, std::plus{}, is_whole) == size / 3, "the rest is whole");
    }
    shmem::load(texts, path);
    shmem::load(array, path + "-array");
    expect(texts.size() == size && texts.at(size - 1) == text_of(size - 1) && array[size - 1] == 7,
           "what was saved is whole");
    shmem::barrier();
    std::remove(path.c_str());
    std::remove((path + "-array").c_str());
    return 0;
}

struct CountingHash {
    static inline Number calls = 0;

    std::size_t operator()(Number key) const {
        ++calls;
        return key;
    }
};

// Run with 4 MiB of local memory. The sender hashes each key once, and so would an owner that tried them all.
int gives_up_without_room() {
    const shmem::runtime runtime;
    constexpr Number keys = 100'000;
    using Wide = std::array<Number, 32>;
    const auto first = static_cast<Number>(shmem::my_pe()) * keys;
    shmem::unordered_map<Number, Wide, CountingHash> map;
    shmem::rpc calls;
    auto batch = map.batch(shmem::keep_old{}, {.buffer_size = 16 * KiB});
    for (Number key = first; key < first + keys; ++key) {
        batch.insert(key, Wide{key});
    }
    expect(throws<shmem::out_of_memory>([&] { batch.finish(); }), "the batch does not fit");
    expect(std::exchange(CountingHash::calls, 0) < keys * 3 / 2, "the owner stops trying the batch");
    for (Number key = first; key < first + keys; ++key) {
        map.visit(key, [](Wide& value) { value[1] = 1; });
    }
    expect(throws<shmem::out_of_memory>([&] { calls.finish(); }), "nor do the visits");
    expect(CountingHash::calls < keys * 3 / 2, "the owner stops trying the visits");
    expect(map.size() > 1000, "what fitted is there");
    return 0;
}

/// An element whose arrays may not fit.
struct Scarce {
    static inline bool fits = true;

    static void* operator new[](std::size_t size) {
        if (!fits) {
            throw std::bad_alloc();
        }
        return ::operator new[](size);
    }
    static void operator delete[](void* array) { ::operator delete[](array); }

    Number value;
};

int sort_without_room() {
    const shmem::runtime runtime;
    constexpr Number size = 1000;
    shmem::array<Scarce> array(size, shmem::distribution::cyclic());
    shmem::for_each(array, [](std::size_t index, Scarce& element) { element.value = size - 1 - index; });
    const auto sort = [&] { shmem::sort(array, [](Scarce a, Scarce b) { return a.value < b.value; }); };
    Scarce::fits = shmem::my_pe() != last_pe();
    expect(throws<shmem::out_of_memory>(sort), "one PE's shortage is all PEs'");
    Scarce::fits = true;
    sort();
    shmem::for_each(array, [](std::size_t index, Scarce& element) {
        expect(element.value == index, "no element is lost");
    });
    return 0;
}

int outlive_finalize() {
    static std::unique_ptr<Everything> until_exit;
    std::optional<Everything> until_finalized;
    std::optional<Everything> until_next_session;
    {
        const shmem::runtime runtime;
        until_exit = std::make_unique<Everything>();
        Everything& stale = until_finalized.emplace();
        until_next_session.emplace();
        shmem_finalize();
        expect(throws<std::logic_error>([&] { stale.array.local(); }), "a view after finalize is refused");
        expect(throws<std::logic_error>([&] { stale.map.local(); }), "so is a map's");
        expect(throws<std::logic_error>([&] { stale.aggregator.push(0, 0); }), "and a push");
    }
    until_finalized.reset();

    // The new objects get the handles and addresses that the old ones had.
    const shmem::runtime runtime;
    std::array<Everything, 3> fresh;
    fresh[0].aggregator.push(0, 1);
    fresh[0].aggregator.finish();
    until_next_session.reset();
    for (const Everything& one : fresh) {
        expect(one.map.at(0) == std::string(100, 'x'), "the new session is undisturbed");
    }
    return 0;
}

/// The last PE throws, while the others wait for it with every kind of object alive.
void throw_on_one() {
    Everything everything;
    everything.aggregator.push(0, 1);
    if (shmem::my_pe() == last_pe()) {
        throw std::runtime_error("the flux is negative");
    }
    everything.aggregator.finish();
}

int uncaught() {
    const shmem::runtime runtime;
    throw_on_one();
    return 0;
}

int catching(const auto& act, int status) {
    try {
        act();
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return status;
    }
}

int caught_outside_runtime() {
    return catching(uncaught, 1);
}

int caught_inside_runtime() {
    const shmem::runtime runtime;
    const Map outside_the_try;
    return catching(throw_on_one, 1);
}

int caught_beyond_a_container() {
    const shmem::runtime runtime;
    const auto act = [] {
        shmem::queue<int> queue(0, 1);
        if (shmem::my_pe() == last_pe()) {
            throw std::runtime_error("the flux is negative");
        }
        while (!queue.pop()) {
        }
    };
    return catching(act, 1);
}

int caught_and_ignored() {
    const shmem::runtime runtime;
    return catching(throw_on_one, 0);
}

int caught_on_all() {
    will_exit_without_finalize();
    const shmem::runtime runtime;
    const auto unwound = [] {
        Everything everything;
        everything.array.at(10);
    };
    expect(throws<std::out_of_range>(unwound), "all throw");
    Everything next;
    next.aggregator.push(0, 1);
    next.aggregator.finish();
    return 0;
}

// The others finalize, so these PEs must too.
int caught_on_a_team() {
    const shmem::runtime runtime;
    if (const auto alone = shmem::team::world().split(0, 1, 1)) {
        shmem::array<long> array(*alone, 4);
        expect(throws<std::out_of_range>([&] { array.scatter_add(std::vector{9}, 1L); }),
               "a bad index is refused");
        expect(throws<std::invalid_argument>([&] { shmem::queue<int>(*alone, 0, 0); }),
               "an empty queue is refused");
    }
    return 0;
}

int in_handler() {
    const shmem::runtime runtime;
    shmem::aggregator<int> items([](int) { throw std::runtime_error("the flux is negative"); });
    if (shmem::my_pe() == 0) {
        items.push(last_pe(), 0);
    }
    return catching([&] { items.finish(); }, 0);
}

int forgotten_finish() {
    const shmem::runtime runtime;
    shmem::aggregator<int> items([](int) {});
    if (shmem::my_pe() == 0) {
        items.push(0, 0);
    }
    return 0;
}

int in_remote_function() {
    const shmem::runtime runtime;
    shmem::rpc calls;
    if (shmem::my_pe() == 0) {
        calls.post(last_pe(), [] { throw std::runtime_error("the flux is negative"); });
    }
    calls.finish();
    return 0;
}

int in_unread_future() {
    const shmem::runtime runtime;
    shmem::rpc calls;
    if (shmem::my_pe() == 0) {
        static_cast<void>(calls.call(last_pe(), [] { throw std::runtime_error("the flux is negative"); }));
    }
    calls.finish();
    return 0;
}

int visit_to_destroyed() {
    const shmem::runtime runtime;
    shmem::rpc calls;
    if (shmem::array<int> numbers(1); shmem::my_pe() == last_pe()) {
        numbers.visit(0, [](int& number) { ++number; });
    }
    calls.finish();
    return 0;
}

/// Writes a call whose index is past the table, as a stray store into a buffer might.
int unknown_function() {
    const shmem::runtime runtime;
    shmem::detail::calls calls(shmem::team::world(), {});
    if (shmem::my_pe() == 0) {
        calls.channel().push(last_pe(), 8, [](std::byte* out, int) {
            shmem::detail::field<shmem::detail::call_header>::write(out, {1'000'000, 0});
        });
    }
    shmem::detail::exchange::finish({&calls.channel()});
    return 0;
}

/// PE 0 has one more function, as another program or a further library would.
int different_functions() {
    const shmem::runtime runtime;
    if (shmem::my_pe() == 0) {
        shmem::detail::function_table::add(nullptr, "another");
    }
    expect(throws<std::invalid_argument>([] { const shmem::rpc calls; }), "all PEs refuse");
    return 0;
}

/// The others never start the collective, and never leave.
int unwinds_a_request() {
    const shmem::runtime runtime;
    static long never = 0;
    if (shmem::my_pe() != 0) {
        shmem_long_wait_until(&never, SHMEM_CMP_NE, 0);
    }
    return catching(
        [] {
            const shmem::request request = shmem::sync_nb();
            throw std::runtime_error("the flux is negative");
        },
        0);
}

int visits_without_room() {
    const shmem::runtime runtime;
    Map map;
    shmem::rpc calls;
    const auto grow = [](auto& text, std::size_t size) {
        text.resize(size, 'x');
        return text.size();
    };
    const auto key = static_cast<Number>(shmem::my_pe());
    expect(map.visit(key, grow, 100U).get() == 100, "a small value fits");
    expect(throws<shmem::out_of_memory>([&] { map.visit(key, grow, 20 * MiB).get(); }), "the future says so");
    calls.finish();
    if (shmem::my_pe() == 0) {
        map.visit(key, [](std::string& text) { text.resize(20 * MiB); });
    }
    expect(throws<shmem::out_of_memory>([&] { calls.finish(); }), "finish throws on all");
    expect(map.at(key) == std::string(100, 'x'), "the value is intact");
    return 0;
}

int mixed_types() {
    const shmem::runtime runtime;
    if (shmem::my_pe() == 0) {
#line 1001
        return static_cast<int>(shmem::reduce(shmem::team::world(), 0L));
    }
    return static_cast<int>(shmem::reduce(shmem::team::world(), 0.0));
}

int overrun() {
    const shmem::runtime runtime;
    shmem::array<long> table(10, shmem::distribution::cyclic());
    if (shmem::my_pe() == 0) {
#line 2001
        table[10] = 1;
    }
    shmem::barrier();
    return 0;
}

int overrun_2d() {
    const shmem::runtime runtime;
    shmem::array2d<long> table(3, 4);
    if (shmem::my_pe() == 0) {
#line 3001
        table(2, 4) = 1;
    }
    shmem::barrier();
    return 0;
}

} // namespace
} // namespace isoshmem::test

int main(int argc, char** argv) { // NOLINT(bugprone-exception-escape): some are meant to
    using namespace isoshmem::test;
    const std::map<std::string, int (*)()> programs{{"exhaustion", exhaustion},
                                                    {"table_cannot_grow", table_cannot_grow},
                                                    {"completely_full", completely_full},
                                                    {"gives_up_without_room", gives_up_without_room},
                                                    {"sort_without_room", sort_without_room},
                                                    {"outlive_finalize", outlive_finalize},
                                                    {"uncaught", uncaught},
                                                    {"caught_outside_runtime", caught_outside_runtime},
                                                    {"caught_inside_runtime", caught_inside_runtime},
                                                    {"caught_beyond_a_container", caught_beyond_a_container},
                                                    {"caught_and_ignored", caught_and_ignored},
                                                    {"caught_on_all", caught_on_all},
                                                    {"caught_on_a_team", caught_on_a_team},
                                                    {"in_handler", in_handler},
                                                    {"different_functions", different_functions},
                                                    {"unwinds_a_request", unwinds_a_request},
                                                    {"in_remote_function", in_remote_function},
                                                    {"in_unread_future", in_unread_future},
                                                    {"visit_to_destroyed", visit_to_destroyed},
                                                    {"unknown_function", unknown_function},
                                                    {"visits_without_room", visits_without_room},
                                                    {"mixed_types", mixed_types},
                                                    {"overrun", overrun},
                                                    {"overrun_2d", overrun_2d},
                                                    {"forgotten_finish", forgotten_finish}};
    return programs.at(argc == 2 ? argv[1] : "")();
}
