// Measures the C++ containers. Each measurement runs once, checks its result, and prints
// "NAME COUNT VALUE UNIT". Times are for one operation of one PE, while all PEs work.
//
//     oshrun -n 2 containers [--count N] [--table N] [NAME...]
#include "at_owner.hpp"
#include "trial.hpp"

#include <charconv>
#include <unordered_map>

namespace {

using namespace bench;

// Histogram and index-gather are posed as in bale: random 64-bit indices into a cyclic array of 64-bit words.
struct Table {
    explicit Table(const Trial& trial)
        : words(trial.table_size * n_pes(), shmem::distribution::cyclic()), indices(trial.count) {
        for (Word i = 0; i < trial.count; ++i) {
            indices[i] = key_at(trial, i) % words.size();
        }
    }

    shmem::array<Word> words;
    std::vector<Word> indices;
};

void histogram(const Trial& trial, const auto& update) {
    Table table(trial);
    update(table);
    // Counts weighted by a hash of their index add up to the hashes of the indices.
    Word difference = 0;
    for (const Word index : table.indices) {
        difference += bench::random_at(index);
    }
    shmem::for_each(table.words,
                    [&](Word index, Word count) { difference -= count * bench::random_at(index); });
    trial.check(shmem::reduce(table.words.team(), difference) == 0);
}

void histogram_by_array(const Trial& trial) {
    histogram(trial, [&](Table& table) { trial.time([&] { table.words.scatter_add(table.indices, 1); }); });
}

void histogram_by_aggregator(const Trial& trial) {
    histogram(trial, [&](Table& table) {
        shmem::aggregator<Word> updates(
            [counts = table.words.local().data()](Word offset) { ++counts[offset]; });
        trial.time([&] {
            const shmem::partition layout = table.words.layout();
            for (const Word index : table.indices) {
                const auto [pe, offset] = layout.place_of(index);
                updates.push(pe, offset);
            }
            updates.finish();
        });
    });
}

void histogram_by_atomics(const Trial& trial) {
    histogram(trial, [&](Table& table) {
        trial.time([&] {
            for (const Word index : table.indices) {
                table.words[index].add(1);
            }
        });
    });
}

void index_gather(const Trial& trial, const auto& gather) {
    Table table(trial);
    shmem::for_each(table.words, [](Word index, Word& word) { word = ~index; });
    std::vector<Word> values(trial.count);
    gather(table, values);
    trial.check(std::ranges::equal(values, table.indices, {}, {}, std::bit_not{}));
}

void gather_by_array(const Trial& trial) {
    index_gather(trial, [&](Table& table, std::span<Word> values) {
        trial.time([&] { table.words.gather(table.indices, values); });
    });
}

void gather_one_sided(const Trial& trial) {
    index_gather(trial, [&](Table& table, std::span<Word> values) {
        trial.time([&] { table.words.get_indexed(table.indices, values); });
    });
}

void gather_by_aggregator(const Trial& trial) {
    index_gather(trial, [&](Table& table, std::span<Word> values) {
        using Item = std::pair<Word, Word>; // a position in `values`, and an offset or the word there
        shmem::aggregator<Item> replies([values](Item reply) { values[reply.first] = reply.second; });
        shmem::aggregator<Item> requests([&replies, words = table.words.local()](Item request, int from) {
            replies.push(from, {request.first, words[request.second]});
        });
        trial.time([&] {
            const shmem::partition layout = table.words.layout();
            for (Word position = 0; const Word index : table.indices) {
                const auto [pe, offset] = layout.place_of(index);
                requests.push(pe, {position++, offset});
            }
            shmem::finish(requests, replies);
        });
    });
}

// Each PE inserts distinct random keys into an empty map that is given no capacity. The growth of the peak
// memory means something only for the first measurement of a process.
void time_inserts(const Trial& trial, const auto& inserts) {
    const double before = bench::peak_bytes();
    trial.time(inserts);
    const double payload = 2.0 * sizeof(Word) * static_cast<double>(trial.count);
    trial.report(trial.name + "_memory", (bench::peak_bytes() - before) / payload, "payloads");
}

void check_map(const Trial& trial, const shmem::unordered_map<Word, Word>& map) {
    const auto is_right = [](auto entry) { return entry.first == bench::random_at(entry.second); };
    trial.check(map.size() == trial.count * n_pes() && std::ranges::all_of(map.local(), is_right));
}

void map_batched(const Trial& trial) {
    shmem::unordered_map<Word, Word> map;
    time_inserts(trial, [&] {
        auto batch = map.batch();
        for (Word i = 0; i < trial.count; ++i) {
            batch.insert(key_at(trial, i), my_pe() * trial.count + i);
        }
        batch.finish();
    });
    check_map(trial, map);
}

template <bool reserves>
void map_one_sided(const Trial& trial) {
    shmem::unordered_map<Word, Word> map;
    map.reserve(reserves ? trial.count * n_pes() : 0);
    trial.time([&] {
        for (Word i = 0; i < trial.count; ++i) {
            map.insert(key_at(trial, i), my_pe() * trial.count + i);
        }
    });
    check_map(trial, map);
}

void map_standard(const Trial& trial) {
    std::unordered_map<Word, Word> map;
    time_inserts(trial, [&] {
        for (Word i = 0; i < trial.count; ++i) {
            map.emplace(key_at(trial, i), i);
        }
    });
    trial.check(map.size() == trial.count);
}

void sort_keys(const Trial& trial, const auto& sort) {
    shmem::array<Word> keys(trial.count * n_pes());
    shmem::for_each(keys, [](Word index, Word& key) { key = bench::random_at(index); });
    const Word sum = shmem::reduce(keys, Word{0});
    trial.time([&] { sort(keys); });
    trial.check(std::ranges::is_sorted(keys.local()) && shmem::reduce(keys, Word{0}) == sum);
}

void sort_array(const Trial& trial) {
    sort_keys(trial, [&](shmem::array<Word>& keys) {
        shmem::sort(keys);
        trial.check(my_pe() == 0 || Word{keys[keys.global_index(0) - 1]} < keys.local().front());
    });
}

// The first step of a distributed sort, and so its floor.
void sort_standard(const Trial& trial) {
    sort_keys(trial, [](shmem::array<Word>& keys) { std::ranges::sort(keys.local()); });
}

struct Measurement {
    std::string_view name;
    void (*run)(const Trial&);
    std::size_t count;
};

constexpr std::array measurements{
    Measurement{"map_batched", map_batched, 1'000'000},
    Measurement{"map_one_sided", map_one_sided<false>, 20'000},
    Measurement{"map_one_sided_reserved", map_one_sided<true>, 20'000},
    Measurement{"map_standard", map_standard, 1'000'000},
    Measurement{"visit", visit, 1'000'000},
    Measurement{"visit_standard", visit_standard, 1'000'000},
    Measurement{"find_blocking", find_blocking, 20'000},
    Measurement{"find_async", find_async, 1'000'000},
    Measurement{"find_standard", find_standard, 1'000'000},
    Measurement{"multimap", multimap, 1'000'000},
    Measurement{"multimap_async", multimap_async, 1'000'000},
    Measurement{"multimap_standard", multimap_standard, 1'000'000},
    Measurement{"append_one_key", append_one_key, 1'000'000},
    Measurement{"histogram", histogram_by_array, 5'000'000},
    Measurement{"histogram_aggregator", histogram_by_aggregator, 5'000'000},
    Measurement{"histogram_atomics", histogram_by_atomics, 5'000'000},
    Measurement{"index_gather", gather_by_array, 5'000'000},
    Measurement{"index_gather_one_sided", gather_one_sided, 5'000'000},
    Measurement{"index_gather_aggregator", gather_by_aggregator, 5'000'000},
    Measurement{"sort", sort_array, 2'000'000},
    Measurement{"sort_standard", sort_standard, 2'000'000},
};

int usage() {
    if (shmem::my_pe() == 0) {
        std::fputs("usage: containers [--count N] [--table N] [NAME...]\n"
                   "  --count  operations by each PE\n"
                   "  --table  array elements, or keys to visit, on each PE (default 10000)\n"
                   "Names, with their default counts; all run if none is given:\n",
                   stderr);
        for (const Measurement& measurement : measurements) {
            std::fprintf(stderr, "  %s %zu\n", std::string(measurement.name).c_str(), measurement.count);
        }
    }
    shmem::barrier();
    return 2;
}

bool read_positive(std::string_view text, std::size_t& number) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc() && end == text.end() && number > 0;
}

} // namespace

int main(int argc, char** argv) { // NOLINT(bugprone-exception-escape): the runtime reports it
    const shmem::runtime runtime;
    std::size_t count = 0;
    std::size_t table_size = 10'000;
    std::vector<Measurement> chosen;
    for (int i = 1; i < argc; ++i) {
        const std::string_view word = argv[i];
        if (const auto* const named = std::ranges::find(measurements, word, &Measurement::name);
            named != measurements.end()) {
            chosen.push_back(*named);
        } else if ((word != "--count" && word != "--table") || i + 1 == argc ||
                   !read_positive(argv[i + 1], word == "--count" ? count : table_size)) {
            return usage();
        } else {
            ++i;
        }
    }
    if (chosen.empty()) {
        chosen.assign(measurements.begin(), measurements.end());
    }
    for (const Measurement& measurement : chosen) {
        measurement.run({std::string(measurement.name), count != 0 ? count : measurement.count, table_size});
    }
}
