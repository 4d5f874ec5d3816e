// What --races makes of the corpus, with and without instrumentation, and of its limits.
#include "races/programs.hpp"

#include <map>
#include <set>

using namespace isoshmem::test;

namespace {

using Lines = std::set<std::string>;

/// What the comments in a pair say of its racy form.
struct Expected {
    Lines lines;
    std::string advice;
    bool needs_instrumentation = false;
};

std::string between(const std::string& text, std::string_view before, std::string_view after) {
    const std::size_t start = text.rfind(before) + before.size();
    return text.substr(start, text.find(after, start) - start);
}

std::map<std::string, Expected> read_corpus() {
    std::map<std::string, Expected> pairs;
    for (const std::string file : {"corpus_accesses.c", "corpus_calls.c", "corpus_collectives.c"}) {
        std::string name;
        for (int number = 1; const std::string& line : source_lines(file)) {
            if (line.starts_with("PAIR(")) {
                name = between(line, "PAIR(", ")");
                pairs[name].advice = contains(line, "missing: ") ? between(line, "missing: ", " */") : "";
            }
            if (contains(line, "/* call") || contains(line, "/* access */")) {
                pairs[name].lines.insert(file + ":" + std::to_string(number));
                pairs[name].needs_instrumentation |= !contains(line, "/* call */");
            }
            ++number;
        }
    }
    return pairs;
}

/// The advice of each report, by the lines that it names.
std::map<Lines, std::string> reports_in(const Outcome& outcome) {
    std::map<Lines, std::string> reports;
    const Words lines = lines_of(outcome.err);
    for (std::size_t i = 0; i + 3 < lines.size(); ++i) {
        if (lines[i].starts_with("isoshmem: data race on ")) {
            const Lines named{between(lines[i + 1], "(", ")"), between(lines[i + 2], "(", ")")};
            CAPTURE(named);
            CHECK(reports.emplace(named, lines[i + 3]).second);
        }
    }
    return reports;
}

void check_corpus(const std::string& path, bool is_instrumented, const Layout& layout, const char* memory) {
    CAPTURE(path, layout, memory);
    require_no_race(job(layout, {"--races", path, "mended", memory}));

    const Outcome outcome = run(job(layout, {"--races", path, "racy", memory}));
    CAPTURE(outcome);
    CHECK(outcome.status == 66);
    std::map<Lines, std::string> reports = reports_in(outcome);
    const std::map<std::string, Expected> pairs = read_corpus();
    REQUIRE(pairs.size() >= 60);
    Words missed;
    for (const auto& [name, expected] : pairs) {
        CAPTURE(name);
        if (const auto report = reports.extract(expected.lines)) {
            CHECK(contains(report.mapped(), expected.advice));
        } else if (is_instrumented || !expected.needs_instrumentation) {
            missed.push_back(name);
        }
    }
    CHECK_THAT(missed, Catch::Matchers::Equals(Words{}));
    CHECK(reports.empty());
}

// Within a node, a window takes the cma route.
void check_on_every_route(const std::string& path, bool is_instrumented) {
    for (const Layout& layout : every_route(4)) {
        check_corpus(path, is_instrumented, layout, "heap");
    }
    check_corpus(path, is_instrumented, Layout::named("direct-4"), "window");
}

} // namespace

TEST_CASE("With no rebuild, each race between calls is reported once, and nothing else", "[plain]") {
    check_on_every_route(program("corpus_plain"), false);
}

TEST_CASE("With instrumentation, each race is reported once, and nothing else", "[instrumented]") {
    check_on_every_route(program("corpus_instrumented"), true);
}

TEST_CASE("A report names the memory, the offset, both PEs and both calls, and the job runs to its end",
          "[plain]") {
    const Outcome outcome =
        run(job(Layout::named("direct-4"), {program("corpus_plain"), "racy", "heap", "put_put"},
                {"SHMEM_RACES=1", "CORPUS_LINGERS=1"}));
    CAPTURE(outcome);
    CHECK(outcome.out == "finished\n");
    CHECK(outcome.status == 66);
    for (const char* const phrase : {"race on byte 40 of the block from ", "(corpus_main.c:", " on PE 3:\n",
                                     "PE 0 writes it in shmem_long_put, called from put_put (",
                                     "PE 1 writes it in shmem_long_p, called from"}) {
        CAPTURE(phrase);
        CHECK(contains(outcome.err, phrase));
    }
}

TEST_CASE("A report names a variable, and an instrumented program runs without the detector",
          "[instrumented]") {
    Words words{program("corpus_instrumented"), "racy", "heap", "missing_second_barrier"};
    const Layout layout = Layout::named("direct-4");
    CHECK(contains(run(job(layout, words, {"SHMEM_RACES=1"})).err, "race on byte 0 of halo on PE "));
    require_success(job(layout, words));
}

TEST_CASE("The shadow grows with the memory in use, and says so when it cannot", "[instrumented]") {
    const Words words{"--races", program("limits_instrumented"), "large", "256"};
    const Outcome outcome = run(job(two_pes, words, {"SHMEM_SYMMETRIC_SIZE=300M"}));
    CAPTURE(outcome);
    CHECK(contains(outcome.err, "race on byte 0 of the block"));
    CHECK(contains(outcome.err, "\nisoshmem: the race detector found 2 data races.\n"));

    const Outcome cramped =
        run(job(two_pes, {"--races", program("limits_instrumented"), "large", "4"}, {"SHMEM_RACES_SIZE=1M"}));
    CHECK(contains(cramped.err, "1 MiB of shadow memory on a PE ran out: raise SHMEM_RACES_SIZE"));
}

TEST_CASE("The last line says what may have hidden a race, and nothing else", "[instrumented]") {
    const auto last_line = [](const char* layout, const char* name) {
        return require_no_race(job(Layout::named(layout), {"--races", program("limits_instrumented"), name}));
    };
    for (const char* const name : {"crowd", "global_exit"}) {
        CHECK(last_line("am-4on2", name) == "isoshmem: the race detector found no data races.\n");
    }
    CHECK(contains(last_line("direct-5", "crowd"), "more than 4 PEs"));
    CHECK(contains(last_line("direct-2", "never_quiet"), "call shmem_quiet more often"));
    CHECK(contains(require_no_race(job(Layout::named("direct-4"),
                                       {"--races", program("corpus_plain"), "mended", "heap"})),
                   "Loads and stores were not watched: build with oshcc --races"));
}

TEST_CASE("A PE's race with itself does not hide the barrier that the same lines need", "[instrumented]") {
    const Outcome outcome = run(job(two_pes, {"--races", program("limits_instrumented"), "gather"}));
    CAPTURE(outcome);
    CHECK(contains(outcome.err, "found 1 data race."));
    CHECK(contains(outcome.err, "shmem_barrier_all"));
}

TEST_CASE("The stencil raises no alarm", "[instrumented]") {
    for (const Layout& layout : every_route(4)) {
        require_no_race(job(layout, {"--races", program("stencil_instrumented"), "61", "40"}));
    }
}

TEST_CASE("Late delivery raises no alarm, and neither does the smallest shadow", "[plain]") {
    const Words words{"--races", program("corpus_plain"), "mended", "heap"};
    require_no_race(job(Layout::named("direct-4"), words, {"SHMEM_RACES_SIZE=64K"}));
    require_no_race(job(Layout::named("direct-4"), {"--races", "--late-delivery=2", program("corpus_plain"),
                                                    "mended", "heap", "double_buffering"}));
}

TEST_CASE("What the detector cannot do is refused at the start", "[plain]") {
    const Words words{"--races", program("corpus_plain"), "mended", "heap"};
    require_failure(run(job(Layout::named("direct-65"), words, {"SHMEM_SYMMETRIC_SIZE=1M"})),
                    {"at most 64 PEs", "has 65"});
    require_failure(run(job(two_pes, words, {"SHMEM_RACES_SIZE=1K"})), {"SHMEM_RACES_SIZE", "from 64K"});
}

TEST_CASE("oshcc --races works with Clang too, and refuses a sanitizer", "[wrapper]") {
    const Outcome refused = run({{OSHCC, "--races", "-fsanitize=thread", "-c", "any.c"}});
    CHECK(refused.status == 2);
    CHECK(contains(refused.err, "ThreadSanitizer"));

    if (skipped_unless(works({"clang", "--version"}), "Clang is not installed")) {
        return;
    }
    Command build{{OSHCC, "--races", "-O2", "-Werror", "-o", program("corpus_by_clang")}, {"SHMEM_CC=clang"}};
    for (const std::string part : {"main", "accesses", "calls", "collectives", "idioms"}) {
        build.argv.push_back(SOURCE_DIRECTORY "/corpus_" + part + ".c");
    }
    require_success(build);
    check_corpus(program("corpus_by_clang"), true, Layout::named("direct-4"), "heap");
}
