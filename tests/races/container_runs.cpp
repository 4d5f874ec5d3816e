// The diagnostics name the user's line in containers.cpp, and the container's operation.
#include "races/programs.hpp"

#include <nlohmann/json.hpp>

#include <filesystem>

using namespace isoshmem::test;

namespace {

int line_with(const std::string& mark) {
    const Words lines = source_lines("containers.cpp");
    const auto found =
        std::ranges::find_if(lines, [&](const auto& line) { return line.ends_with("// at: " + mark); });
    REQUIRE(found != lines.end());
    return static_cast<int>(found - lines.begin()) + 1;
}

std::string at(const std::string& mark) {
    return "(containers.cpp:" + std::to_string(line_with(mark)) + ")";
}

void check_phrases(const Outcome& outcome, const Words& phrases) {
    CAPTURE(outcome);
    for (const std::string& phrase : phrases) {
        CAPTURE(phrase);
        CHECK(contains(outcome.err, phrase));
    }
}

void check_races(const std::string& path) {
    for (const Layout& layout : every_route(4)) {
        CAPTURE(layout);
        const Outcome outcome = run(job(layout, {"--races", path, "racy"}));
        check_phrases(outcome, {"data race on element 7 of the shmem::array from element " + at("array"),
                                "operator= in ", at("assign"), at("read"), "missing: shmem_barrier_all"});
        CHECK_FALSE(contains(outcome.err, "detail"));
        CHECK(outcome.status == 66);
        require_no_race(job(layout, {"--races", path, "mended"}));
        require_no_race(job(layout, {"--races", path, "traffic"}));
    }
}

void check_mixed_types(const std::string& path) {
    require_failure(run(job(two_pes, {"--check", path, "mixed_types"})),
                    {"PE 0 passes elements of type long",
                     "PE 1 passes elements of type double in shmem::reduce in", at("long"), at("double")});
}

} // namespace

TEST_CASE("A race through a container names the user's lines, and correct use raises no alarm", "[lines]") {
    check_races(program("containers_plain"));
}

TEST_CASE("The checker names the types and the lines of a collective on two types", "[lines]") {
    check_mixed_types(program("containers_plain"));
}

TEST_CASE("The same holds where the containers are inlined and instrumented", "[instrumented]") {
    check_races(program("containers_instrumented"));
    check_mixed_types(program("containers_instrumented"));
}

TEST_CASE("The profile has the user's lines, and the traffic of each container", "[lines]") {
    const std::string directory = program("profile");
    std::filesystem::remove_all(directory);
    REQUIRE(run(job(two_pes, {"--profile", directory, program("containers_plain"), "traffic"})).status == 0);
    const nlohmann::json profile = nlohmann::json::parse(std::ifstream(directory + "/profile.json"));
    CAPTURE(profile["sites"], profile["memory"]);
    long pushed_bytes = 0;
    for (const nlohmann::json& site : profile["sites"]) {
        CHECK(site["file"].get<std::string>().ends_with("containers.cpp"));
        if (site["line"] == line_with("push")) {
            CHECK(site["operation"] == "shmem::queue::push");
            pushed_bytes += site["bytes"].get<long>();
        }
    }
    CHECK(pushed_bytes >= long{sizeof(int)} * 2 * 50);

    std::map<std::string, nlohmann::json> memory;
    for (const nlohmann::json& row : profile["memory"]) {
        memory[row["name"].get<std::string>()] = row;
    }
    CHECK(memory["shmem::queue from traffic " + at("queue")]["put"]["bytes"] == sizeof(int) * 2 * 50);
    CHECK(memory.contains("shmem::unordered_map from traffic " + at("map")));
}

TEST_CASE("The profile tells apart two lines that reach the library by the same frames", "[lines]") {
    const std::string directory = program("two-lines");
    std::filesystem::remove_all(directory);
    REQUIRE(run(job(two_pes, {"--profile", directory, program("containers_plain"), "two_lines"})).status ==
            0);
    const nlohmann::json profile = nlohmann::json::parse(std::ifstream(directory + "/profile.json"));
    std::map<int, long> calls;
    for (const nlohmann::json& site : profile["sites"]) {
        calls[site["line"].get<int>()] +=
            site["routine"] == "shmem_uint64_atomic_fetch_add" ? site["calls"].get<long>() : 0;
    }
    CHECK(calls[line_with("one")] == 600);
    CHECK(calls[line_with("other")] == 600);
}

TEST_CASE("A race names an element by its indices or its key", "[instrumented]") {
    for (const Layout& layout : every_route(2)) {
        CAPTURE(layout);
        check_phrases(run(job(layout, {"--races", program("containers_instrumented"), "others"})),
                      {"element (7, 9) of the shmem::array2d from others " + at("grid"),
                       "element 41 of the shmem::symmetric_array from others " + at("copies"),
                       "the entry with key \"Ada\" of the shmem::unordered_map from others " + at("ages")});
    }
}

TEST_CASE("A failed at and a forgotten finish name the container and the line", "[lines]") {
    const Outcome outcome = run(job(Layout::named("direct-1"), {program("containers_plain"), "misses"}));
    CHECK(lines_of(outcome.out) ==
          Words{"shmem::array: index 9 is not below the size, 8. It is the shmem::array from misses " +
                    at("values") + ". Called from misses " + at("index") + ".",
                "shmem::unordered_map::at: the key -3 is not in the map. It is the shmem::unordered_map from "
                "misses " +
                    at("squares") + ". Called from misses " + at("key") + "."});
    require_failure(outcome, {"finish()", at("unfinished")});
}

TEST_CASE("PEs that poll in vain get a warning, and a timeout names their lines", "[polling]") {
    const Words words{"--check", "--timeout", "10", program("containers_plain"), "polls_for_ever"};
    RunningCommand on_two_nodes(job(Layout::named("am-2on2"), words));
    for (const Outcome& outcome : {run(job(two_pes, words)), on_two_nodes.finish()}) {
        CAPTURE(outcome);
        CHECK(outcome.status == 124);
        const Words lines = lines_of(outcome.err);
        REQUIRE(lines.size() == 6);
        CHECK(contains(lines[0], "warning: possible deadlock"));
        CHECK(contains(lines[2], "PE 1: polling with "));
        for (const std::size_t first : {1U, 4U}) {
            CHECK(contains(lines[first], "shmem::team::barrier in polls_for_ever " + at("barrier")));
            CHECK(contains(lines[first + 1], "shmem::queue::pop in polls_for_ever " + at("pop")));
        }
    }
}
