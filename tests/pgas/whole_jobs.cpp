// Jobs that are judged from outside: the examples against sequential models, and how exceptions end a job.
#include "harness/catch.hpp"
#include "scenarios/job.hpp"

#include <unistd.h>

#include <deque>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <set>
#include <sstream>

namespace isoshmem::test {
namespace {

const Layout three{Network::direct, 3, 1};

std::vector<Layout> layouts() {
    return {{Network::direct, 1, 1}, three,
            {Network::direct, 8, 1}, {Network::am, 5, 2},
            {Network::rma, 2, 2},    {Network::mixed, 3, 2}};
}

class InputFile {
public:
    explicit InputFile(const std::string& content) { std::ofstream(path, std::ios::binary) << content; }
    InputFile(const InputFile&) = delete;
    InputFile& operator=(const InputFile&) = delete;
    ~InputFile() { std::remove(path.c_str()); }

    const std::string path =
        std::filesystem::temp_directory_path() / ("pgas-input-" + std::to_string(getpid()));
};

Command example(const Layout& layout, const std::string& name, const std::string& path,
                Words arguments = {}) {
    arguments.insert(arguments.begin(), {EXAMPLES "/" + name, path});
    return job(layout, arguments);
}

std::string output_of(const Layout& layout, const std::string& name, const std::string& input,
                      const Words& arguments = {}) {
    return require_success(example(layout, name, InputFile(input).path, arguments));
}

/// The job fails by itself, prints no result, and says `phrase` once.
void check_failure(const Command& command, const std::string& phrase) {
    const Outcome outcome = run(command);
    CAPTURE(command.argv, outcome, phrase);
    CHECK_FALSE(outcome.timed_out);
    CHECK(outcome.status == 1);
    CHECK(outcome.out.empty());
    CHECK(contains(outcome.err, phrase));
    CHECK(outcome.err.find(phrase) == outcome.err.rfind(phrase));
}

std::string ranking_of(const std::map<std::string, int>& counts) {
    std::multimap<int, std::string, std::greater<>> by_count;
    for (const auto& [text, count] : counts) {
        by_count.emplace(count, text);
    }
    std::string lines;
    for (const auto& [count, text] : by_count) {
        lines += std::to_string(count) + ' ' + text + '\n';
    }
    return lines;
}

TEST_CASE("word_count agrees with a sequential count", "[examples]") {
    std::mt19937 random(1);
    const Words stems{"a", "naïve", "日本語", "a-word-that-is-too-long-to-lie-in-the-table"};
    const Words spaces{" ", "\t", "\r\n", "\n\n", "  \f"};
    std::string text = "\xEF\xBB\xBF";
    std::map<std::string, int> counts;
    for (int i = 0; i < 5000; ++i) {
        const std::string word =
            i == 2500 ? std::string(100'000, 'w') : stems[random() % 4] + std::to_string(random() % 200);
        text += (i == 0 ? "" : spaces[random() % 5]) + word;
        ++counts[word];
    }
    for (const Layout& layout : layouts()) {
        CAPTURE(layout);
        CHECK((output_of(layout, "word_count", text) == ranking_of(counts)));
    }
    CHECK(output_of(three, "word_count", "").empty());
    CHECK(output_of(three, "word_count", "\xEF\xBB\xBF").empty());
    CHECK(output_of({Network::direct, 8, 1}, "word_count", "b a b") == "2 b\n1 a\n");
    check_failure(example(three, "word_count", InputFile("\xFF\xFEx").path), "is UTF-16");
}

TEST_CASE("kmer_count agrees with a sequential count", "[examples]") {
    std::mt19937 random(2);
    std::string fasta = "; made up\n";
    Words sequences;
    for (const int length : {3000, 0, 4, 700}) {
        fasta += ">GATTACA " + std::to_string(length) + "\r\n";
        std::string& sequence = sequences.emplace_back();
        for (int i = 0; i < length; ++i) {
            sequence += random() % 200 == 0 ? 'N' : "ACGT"[random() % 4];
            fasta += static_cast<char>(random() % 2 == 0 ? sequence.back() : std::tolower(sequence.back()));
            fasta += random() % 12 == 0 ? "\r\n" : "";
        }
        fasta += "\n\n";
    }
    const auto expected = [&](std::size_t k, int least) {
        std::map<std::string, int> counts;
        for (const std::string& sequence : sequences) {
            for (std::size_t start = 0; start + k <= sequence.size(); ++start) {
                ++counts[sequence.substr(start, k)];
            }
        }
        std::erase_if(counts,
                      [&](const auto& entry) { return contains(entry.first, "N") || entry.second < least; });
        return ranking_of(counts);
    };
    for (const Layout& layout : layouts()) {
        CAPTURE(layout);
        CHECK((output_of(layout, "kmer_count", fasta, {"32"}) == expected(32, 1)));
    }
    CHECK((output_of(three, "kmer_count", fasta, {"1"}) == expected(1, 1)));
    CHECK((output_of(three, "kmer_count", fasta, {"5", "4"}) == expected(5, 4)));
    CHECK(output_of({Network::direct, 8, 1}, "kmer_count", ">\nA\nC\nG\nU", {"3"}) == "1 ACG\n1 CGT\n");
    CHECK(output_of(three, "kmer_count", "").empty());
    check_failure(example(three, "kmer_count", InputFile("\nACGT\n").path), ":2: FASTA starts with");
    check_failure(example(three, "kmer_count", InputFile(">a\nACGT\nAC\nAC1\nGG\nG?\n").path),
                  ":4: expected");
    check_failure(example(three, "kmer_count", "any", {"33"}), "usage");
}

TEST_CASE("bfs agrees with a sequential search", "[examples]") {
    std::mt19937 random(3);
    const Words separators{" ", "\t", ",", ", "};
    const Words endings{"\n", "\r\n", " 0.5\n", " # a remark\n\n", "\n% 1 2\n"};
    std::string text = "# from to\n";
    std::map<std::uint64_t, std::vector<std::uint64_t>> neighbours;
    for (int edge = 0; edge < 1500; ++edge) {
        const std::uint64_t from = edge == 0 ? 0 : random() % 1000 << 33;
        const std::uint64_t to = random() % 1000 << 33;
        text += std::to_string(from) + separators[random() % 4] + std::to_string(to) + endings[random() % 5];
        neighbours[from].push_back(to);
        neighbours[to].push_back(from);
    }
    std::map<std::uint64_t, int> distances{{0, 0}};
    for (std::deque<std::uint64_t> waiting{0}; !waiting.empty(); waiting.pop_front()) {
        for (const std::uint64_t next : neighbours[waiting.front()]) {
            if (distances.emplace(next, distances[waiting.front()] + 1).second) {
                waiting.push_back(next);
            }
        }
    }
    REQUIRE(distances.size() > 500);
    std::ostringstream expected;
    for (const auto& [vertex, distance] : distances) {
        expected << vertex << ' ' << distance << '\n';
    }
    for (const Layout& layout : layouts()) {
        CAPTURE(layout);
        CHECK((output_of(layout, "bfs", text) == expected.str()));
    }
    CHECK(output_of(three, "bfs", "1 2\n2 3\n7 8", {"3"}) == "1 2\n2 1\n3 0\n");
    CHECK(output_of(three, "bfs", "# nothing\n").empty());
    check_failure(example(three, "bfs", InputFile("1 2\n").path, {"3"}), "no edge has vertex 3");
    for (const std::string line : {"3", "3 x", "-3 4", "3,,4", "3 4 5 6 7", "1\t2,000", "1,000\t2", "1;2,5",
                                   "3 99999999999999999999"}) {
        check_failure(example(three, "bfs", InputFile("1 2\r\n\r\n" + line + "\r\n5 6\r\nx\r\n").path),
                      ":3: expected");
    }
}

TEST_CASE("components agrees with a sequential labelling", "[examples]") {
    std::mt19937 random(4);
    std::string text = "\xEF\xBB\xBF# from to\r\n";
    std::map<std::size_t, std::size_t> labels;
    for (std::size_t edge = 0; edge < 900; ++edge) { // a long path, and a sparse random graph
        const std::size_t from = edge < 300 ? 5000 + edge : random() % 1000;
        const std::size_t to = edge < 300 ? from + 1 : random() % 1000;
        text += std::to_string(from) + ' ' + std::to_string(to) + "\r\n";
        const std::size_t one = labels.emplace(from, from).first->second;
        const std::size_t other = labels.emplace(to, to).first->second;
        for (auto& [vertex, label] : labels) {
            label = label == std::max(one, other) ? std::min(one, other) : label;
        }
    }
    std::map<std::size_t, long> sizes;
    for (const auto& [vertex, label] : labels) {
        ++sizes[label];
    }
    std::set<std::pair<long, std::size_t>> rows;
    for (const auto& [label, size] : sizes) {
        rows.emplace(-size, label);
    }
    REQUIRE(rows.size() > 20);
    std::ostringstream expected;
    for (const auto& [negated_size, label] : rows) {
        expected << -negated_size << ' ' << label << '\n';
    }
    for (const Layout& layout : layouts()) {
        CAPTURE(layout);
        CHECK((output_of(layout, "components", text) == expected.str()));
    }
    CHECK(output_of(three, "components", "").empty());
    CHECK(output_of(three, "components", "\"1\",\"2\"\n2;3\n") == "3 1\n");
    check_failure(example(three, "components", InputFile("1,2\n#N/A,3\n").path), ":2: expected");
    check_failure(example(three, "components", InputFile("1 2\n3\n").path), ":2: expected");
}

TEST_CASE("components reads the field's formats, and refuses what it would misread", "[examples]") {
    const std::string banner = "%%MatrixMarket matrix coordinate real general\n% made up\n";
    for (const auto& [input, output] : std::map<std::string, std::string>{
             {banner + "4 6 2\n1 2 0.5\n3 4 1e3\n", "2 1\n2 3\n"},
             {banner + "2 3 2\n1 2 1\n2 1 1\n", "2 1\n2 2\n"}, // rows and columns are apart
             {banner + "\n9 9 2\n1 2 1\n2 3 1\n", "3 1\n"},
             {"# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n0\t1\n1\t2\n", "3 0\n"},
             {"% sym positive\n% 2 3 3\n1 2 1 1230768000\n2 3 -1 1230768001\n", "3 1\n"},
             {"% bip unweighted\n% 2 2 2\n1 2\n2 1\n", "2 1\n2 2\n"},
             {"1 2 {}\n2 3 {'weight': 3, 'color': 'red'}\n", "3 1\n"},
             {"\xEF\xBB\xBF"
              "From Node,To Node\r\n1,2\r\n",
              "2 1\n"},
             {",,\nsource,target,weight\n1,2,1\n,,\n2,3,1\n,,\n", "3 1\n"},
             {"id,label,target,source\n7,\"a, #1\",2,1\n", "2 1\n"}}) {
        CAPTURE(input);
        CHECK(output_of(three, "components", input) == output);
    }
    for (const auto& [input, phrase] : std::map<std::string, std::string>{
             {banner + "3 3 2\n1 2 1\n", "more or fewer entries"},
             {banner + "3 3 1\n1 4 1\n", ":4: expected"},
             {"%%MatrixMarket matrix array real general\n1 2\n3\n4\n", "coordinate format"},
             {"% bip unweighted\n1 2\n", "sizes"},
             {"id,a,b\n1,2,3\n", "source and target"},
             {"1\t2,000\n", ":1: expected"}}) {
        check_failure(example(three, "components", InputFile(input).path), phrase);
    }
}

TEST_CASE("kmer_count reads FASTQ wherever the shares are cut, and from a pipe", "[examples]") {
    std::string fastq;
    for (int read = 0; read < 9; ++read) {
        fastq += "@read\nACGTN\n+\n@+ACG\n";
    }
    for (const int pes : {1, 4, 7}) {
        CHECK(output_of({Network::direct, pes, 1}, "kmer_count", fastq + "\n", {"3"}) == "9 ACG\n9 CGT\n");
    }
    const InputFile file(fastq);
    const std::string script = "gzip <" + file.path + " | exec " EXAMPLES "/kmer_count /dev/stdin 4";
    CHECK(require_success(job(three, {"sh", "-c", script})) == "9 ACGT\n");
    check_failure(example(three, "kmer_count", InputFile(fastq + "@last\nAC\n").path), "truncated");
    check_failure(example(three, "kmer_count", InputFile(fastq + "@last\nAC\nGT\n+\nIIII\n" + fastq).path),
                  ":39: expected the +");
}

TEST_CASE("the matrix product and the tree search check their own results", "[examples]") {
    for (const Layout& layout : layouts()) {
        CAPTURE(layout);
        CHECK(contains(require_success(example(layout, "matrix_product", "101", {"16"})), "correct"));
        const std::string found = require_success(example(layout, "tree_search", "12"));
        CHECK(contains(found, "14200 solutions"));
        CHECK(contains(found, "which 1 PEs") == (layout.pes == 1));
    }
}

TEST_CASE("inverted_index is built on some PEs and searched on others", "[examples]") {
    const InputFile index("an older file");
    const std::string folder = index.path + ".d";
    std::filesystem::create_directories(folder + "/sub");
    std::ofstream(folder + "/a.txt") << "\xEF\xBB\xBFThe cat, the hat.\r\n\r\nA naïve CAT\r\n";
    std::ofstream(folder + "/sub/b.txt") << "no\nhat on the cat";
    const std::vector<Layout> all = layouts();
    const auto command = [&](const Layout& layout, Words words) {
        words.insert(words.begin(), EXAMPLES "/inverted_index");
        return job(layout, words);
    };
    for (std::size_t i = 0; i < all.size(); ++i) {
        CAPTURE(all[i]);
        CHECK(require_success(command(all[i], {"build", index.path, folder})) ==
              "2 files, 7 words, 11 places\n");
        CHECK(require_success(command(all[(i + 1) % all.size()], {"find", index.path, "Cat", "hat"})) ==
              std::string(folder).append("/a.txt:1\n").append(folder).append("/sub/b.txt:2\n"));
    }
    CHECK(require_success(command(three, {"find", index.path, "naïve"})) == folder + "/a.txt:3\n");
    CHECK(require_success(command(three, {"find", index.path, "dog"})).empty());
    check_failure(command(three, {"find", folder + "/a.txt", "cat"}),
                  "a.txt: this is not a file that shmem::save wrote");
    std::filesystem::remove_all(folder);
}

TEST_CASE("the examples name a file that they cannot read", "[examples]") {
    for (const std::string name : {"word_count", "kmer_count", "bfs", "components"}) {
        check_failure(example(three, name, "/no/such/file"), "/no/such/file: No such file");
    }
    check_failure(example(three, "components", InputFile("1 2\n1,000 2\n").path), ":2: expected two vertex");
}

TEST_CASE("an exception on one PE ends the job with its message", "[exceptions]") {
    for (const Layout& layout : every_route(3)) {
        const auto program = [&](const char* name) { return job(layout, {FAILURES_PROGRAM, name}); };
        check_failure(program("uncaught"), "isoshmem: PE 2: uncaught exception: the flux is negative");
        check_failure(program("in_handler"),
                      "PE 2: exception in an aggregator's handler: the flux is negative");
        check_failure(program("caught_outside_runtime"), "the flux is negative");
        check_failure(program("caught_inside_runtime"), "the flux is negative");
        check_failure(program("caught_beyond_a_container"), "the flux is negative");
        check_failure(program("caught_and_ignored"), "the flux is negative");
        check_failure(program("forgotten_finish"), "Call finish()");
        check_failure(program("in_remote_function"),
                      "PE 2: exception in a remote function: the flux is negative");
        check_failure(program("in_unread_future"), "never read: on PE 2: the flux is negative");
    }
    check_failure(job(three, {FAILURES_PROGRAM, "unwinds_a_request"}),
                  "an exception destroyed a shmem::request");
    check_failure(job(three, {FAILURES_PROGRAM, "visit_to_destroyed"}), "that this PE has destroyed");
    check_failure(job(three, {FAILURES_PROGRAM, "unknown_function"}), "a call names function 1000000");
}

TEST_CASE("the checker names mixed types, with their lines", "[exceptions]") {
    const Outcome mixed = run(job(three, {FAILURES_PROGRAM, "mixed_types"}, {"SHMEM_CHECK=1"}));
    CAPTURE(mixed);
    CHECK(mixed.status == 1);
    for (const char* phrase : {"PE 0 calls shmem::reduce on long", "failures.cpp:1001",
                               "PE 1 calls shmem::reduce on double", "failures.cpp:1003"}) {
        CHECK(contains(mixed.err, phrase));
    }
}

TEST_CASE("an index past the end ends the job with its line", "[exceptions]") {
    require_failure(run(job(three, {FAILURES_PROGRAM, "overrun"})),
                    {"index 10 is not below the size, 10", "failures.cpp:2001"});
    require_failure(run(job(three, {FAILURES_PROGRAM, "overrun_2d"})),
                    {"column 4 is not below the size, 4", "failures.cpp:3001"});
}

} // namespace
} // namespace isoshmem::test
