// Prints "count word" for every word of some files, most frequent first and then in byte order. Words are
// what ASCII white space separates. Each PE reads some of the lines, and a batch adds up the counts.
//
//     oshrun -n 4 word_count FILE_OR_FOLDER...
#include "example.hpp"

#include <shmem/unordered_map.hpp>

namespace {

using Counts = shmem::unordered_map<std::string, long>;
using Row = std::pair<long, std::string>;

// Returns how many words this PE has read.
long count_words(const shmem::text_files& files, Counts& counts, std::string& complaint) {
    auto batch = counts.batch(std::plus{});
    long words = 0;
    const auto count = [&](std::string_view rest) {
        for (std::string_view word; !(word = take_piece(rest, is_space)).empty(); ++words) {
            batch.insert(word, 1);
        }
    };
    complaint = complaint_from([&] { return files.for_each_line(count), ""; });
    batch.finish();
    return words;
}

// PE 0 gets all rows, and the others none.
std::vector<Row> ranking_of(const Counts& counts) {
    std::vector<Row> rows;
    shmem::aggregator<Row> to_first([&](shmem::view_t<Row> row) { rows.emplace_back(row); });
    for (const auto [word, count] : counts.local()) {
        to_first.push(0, {count, word});
    }
    to_first.finish();
    std::ranges::sort(rows, [](const Row& a, const Row& b) {
        return std::tie(b.first, a.second) < std::tie(a.first, b.second);
    });
    return rows;
}

void word_count(std::span<char*> arguments) {
    if (arguments.empty()) {
        throw BadInput("usage: word_count FILE_OR_FOLDER...");
    }
    const shmem::text_files files(std::vector<std::string>(arguments.begin(), arguments.end()));
    Counts counts;
    std::string complaint;
    long unaccounted = count_words(files, counts, complaint);
    agree_on(complaint);

    for (const auto& [count, word] : ranking_of(counts)) {
        std::printf("%ld ", count);
        std::fwrite(word.data(), 1, word.size(), stdout);
        std::putchar('\n');
        unaccounted -= count;
    }
    if (shmem::reduce(counts.team(), unaccounted) != 0) {
        throw std::logic_error("the counts do not add up to the words read");
    }
}

} // namespace

int main(int argc, char** argv) { // NOLINT(bugprone-exception-escape): the runtime reports it
    return run_example(argc, argv, word_count);
}
