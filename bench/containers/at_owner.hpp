// Measurements of what runs at a key's owner: visits, look-ups with futures, and the multimap. Each PE draws
// random keys from --table times the number of PEs. The _standard ones do as much on each PE alone.
#pragma once

#include "trial.hpp"

#include <unordered_map>

namespace bench {

inline Word drawn_key(const Trial& trial, Word i, Word pes = n_pes()) {
    return random_at(key_at(trial, i) % (trial.table_size * pes));
}

/// Collective. `own` is this PE's part of a sum over what was stored, which must be that of the keys drawn.
inline void check_sum(const Trial& trial, Word own, Word pes = n_pes()) {
    for (Word i = 0; i < trial.count; ++i) {
        own -= drawn_key(trial, i, pes);
    }
    trial.check(shmem::reduce(shmem::team::world(), own) == 0);
}

Word sum_of_counts(const auto& entries) {
    Word sum = 0;
    for (const auto& [key, count] : entries) {
        sum += key * count;
    }
    return sum;
}

Word sum_of_lists(const auto& entries) {
    Word sum = 0;
    for (const auto& [key, values] : entries) {
        sum += std::accumulate(values.begin(), values.end(), Word{0});
    }
    return sum;
}

inline void visit(const Trial& trial) {
    shmem::unordered_map<Word, Word> counts;
    shmem::rpc calls;
    trial.time([&] {
        for (Word i = 0; i < trial.count; ++i) {
            counts.visit(drawn_key(trial, i), [](Word& count, Word amount) { count += amount; }, Word{1});
        }
        calls.finish();
    });
    check_sum(trial, sum_of_counts(counts.local()));
}

inline void visit_standard(const Trial& trial) {
    std::unordered_map<Word, Word> counts;
    trial.time([&] {
        for (Word i = 0; i < trial.count; ++i) {
            ++counts[drawn_key(trial, i, 1)];
        }
    });
    check_sum(trial, sum_of_counts(counts), 1);
}

/// Every key, with itself as its value.
inline shmem::unordered_map<Word, Word> filled_map(const Trial& trial) {
    shmem::unordered_map<Word, Word> map;
    auto batch = map.batch();
    for (Word i = my_pe() * trial.table_size; i < (my_pe() + 1) * trial.table_size; ++i) {
        batch.insert(random_at(i), random_at(i));
    }
    batch.finish();
    return map;
}

inline void find_blocking(const Trial& trial) {
    const auto map = filled_map(trial);
    Word sum = 0;
    trial.time([&] {
        for (Word i = 0; i < trial.count; ++i) {
            sum += map.find(drawn_key(trial, i)).value_or(0);
        }
    });
    check_sum(trial, sum);
}

inline void find_async(const Trial& trial) {
    const auto map = filled_map(trial);
    shmem::rpc calls;
    Word sum = 0;
    trial.time([&] {
        for (Word i = 0; i < trial.count; ++i) {
            map.find_async(drawn_key(trial, i)).then([&sum](std::optional<Word> value) {
                sum += value.value_or(0);
            });
        }
        calls.finish();
    });
    check_sum(trial, sum);
}

inline void find_standard(const Trial& trial) {
    std::unordered_map<Word, Word> map;
    for (Word i = 0; i < trial.table_size; ++i) {
        map.emplace(random_at(i), random_at(i));
    }
    Word sum = 0;
    trial.time([&] {
        for (Word i = 0; i < trial.count; ++i) {
            sum += map.at(drawn_key(trial, i, 1));
        }
    });
    check_sum(trial, sum, 1);
}

/// A batch that gives the i-th drawn key as a value to `key_of(i)`.
void time_multimap(const Trial& trial, const auto& key_of) {
    shmem::unordered_multimap<Word, Word> lists;
    auto batch = lists.batch();
    trial.time([&] {
        for (Word i = 0; i < trial.count; ++i) {
            batch.insert(key_of(i), drawn_key(trial, i));
        }
        batch.finish();
    });
    check_sum(trial, sum_of_lists(lists.local()));
}

inline void multimap(const Trial& trial) {
    time_multimap(trial, [&](Word i) { return drawn_key(trial, i); });
}

inline void append_one_key(const Trial& trial) {
    time_multimap(trial, [](Word) { return Word{0}; });
}

inline void multimap_async(const Trial& trial) {
    shmem::unordered_multimap<Word, Word> lists;
    shmem::rpc calls;
    trial.time([&] {
        for (Word i = 0; i < trial.count; ++i) {
            const Word key = drawn_key(trial, i);
            lists.insert_async(key, key);
        }
        calls.finish();
    });
    check_sum(trial, sum_of_lists(lists.local()));
}

inline void multimap_standard(const Trial& trial) {
    std::unordered_map<Word, std::vector<Word>> lists;
    trial.time([&] {
        for (Word i = 0; i < trial.count; ++i) {
            const Word key = drawn_key(trial, i, 1);
            lists[key].push_back(key);
        }
    });
    check_sum(trial, sum_of_lists(lists), 1);
}

} // namespace bench
