// What --profile and --trace make of the programs in profile_subject.c.
#include "harness/catch.hpp"
#include "scenarios/job.hpp"

#include <nlohmann/json.hpp>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <set>

using namespace isoshmem::test;
using nlohmann::json;
namespace fs = std::filesystem;

namespace {

std::string contents_of(const fs::path& path) {
    std::ifstream file(path);
    REQUIRE(file);
    return {std::istreambuf_iterator<char>(file), {}};
}

/// A place for a profile, which does not exist at first.
class Place {
public:
    Place() { REQUIRE(mkdtemp(root_.data()) != nullptr); }
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place() {
        std::error_code ignored;
        fs::remove_all(root_, ignored);
    }

    fs::path root() const { return root_; }
    fs::path directory() const { return root() / "new" / "profile"; }
    std::string text(const char* name) const { return contents_of(directory() / name); }
    json read(const char* name) const { return json::parse(text(name)); }

    std::set<std::string> files() const {
        std::set<std::string> names;
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(directory())) {
            names.insert(entry.path().lexically_relative(directory()));
        }
        return names;
    }

    Command command(const Layout& layout, const char* program, Words options = {},
                    const Words& settings = {}) const {
        options.insert(options.end(), {"--profile", directory(), SUBJECT_PROGRAM, program});
        return job(layout, options, settings);
    }

    json profile(const Command& command) const {
        const Outcome outcome = run(command);
        CAPTURE(command.argv, outcome);
        REQUIRE(outcome.status == 0);
        REQUIRE(contains(outcome.err, "the profile is in " + (directory() / "report.html").string()));
        return read("profile.json");
    }

private:
    std::string root_ = fs::canonical(fs::temp_directory_path()) / "profile-test.XXXXXX";
};

/// The one row of this routine, or null.
json row_of(const json& rows, const std::string& routine) {
    json found;
    for (const json& row : rows) {
        if (row.at("routine") == routine) {
            REQUIRE(found.is_null());
            found = row;
        }
    }
    return found;
}

long total(const json& rows, const char* field) {
    long sum = 0;
    for (const json& row : rows) {
        sum += row.at(field).get<long>();
    }
    return sum;
}

int line_of(const std::string& mark) {
    const Words lines = lines_of(contents_of(SUBJECT_SOURCE));
    const auto found =
        std::ranges::find_if(lines, [&](const std::string& line) { return contains(line, mark); });
    return static_cast<int>(found - lines.begin()) + 1;
}

json calls_in(const json& trace) {
    json calls = json::array();
    for (const json& event : trace.at("traceEvents")) {
        if (event.at("ph") == "X") {
            calls.push_back(event);
            calls.back()["calls"] = event.at("args").value("calls", 1);
            calls.back()["bytes"] = event.at("args").value("bytes", 0);
        }
    }
    return calls;
}

// Where the data lies in a page.
std::pair<std::size_t, std::size_t> data_in(const std::string& page) {
    const std::string opening = R"(<script id="profile" type="application/json">)";
    const std::size_t start = page.find(opening) + opening.size();
    return {start, page.find("</script", start) - start};
}

void check_has_all_fields(const json& now, const json& sample, const std::string& path) {
    CAPTURE(path);
    REQUIRE(now.type() == sample.type());
    if (sample.is_object()) {
        for (const auto& [name, value] : sample.items()) {
            CAPTURE(name);
            REQUIRE(now.contains(name));
            check_has_all_fields(now[name], value, fs::path(path) / name);
        }
    } else if (sample.is_array()) {
        REQUIRE_FALSE(now.empty());
        check_has_all_fields(now.front(), sample.at(0), path + "/0");
    }
}

std::string as_shown_by_browser(const fs::path& page) {
    Command browser{{BROWSER, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                     "--disable-background-networking", "--disable-component-update", "--disable-sync",
                     "--host-resolver-rules=MAP * ~NOTFOUND",
                     "--user-data-dir=" + (page.parent_path() / "browser").string(), "--dump-dom",
                     "file://" + page.string()}};
    if (geteuid() == 0) {
        browser.argv.emplace_back("--no-sandbox"); // it does not start otherwise
    }
    const Outcome outcome = run(browser);
    CAPTURE(outcome.err);
    REQUIRE(outcome.status == 0);
    return outcome.out.substr(0, outcome.out.find(R"(<script id="profile")"));
}

constexpr const char* hostile_function = "</script><img src=x onerror=alert`1`>";
constexpr const char* hostile_file = "<!--<script>\"'&amp;{{profile}}<b onmouseover=alert(1)>.c";

json hostile_profile(const Place& place) {
    const fs::path program = place.root() / "<u>\xff\"";
    fs::create_symlink(SUBJECT_PROGRAM, program);
    return place.profile(job(two_pes, {"--profile", place.directory(), "--trace", program, "hostile"}));
}

} // namespace

TEST_CASE("Calls, bytes, traffic, sizes and routes are exact", "[profile]") {
    const Layout layout = GENERATE(from_range(every_route(4)));
    const Words options = GENERATE(Words{"--trace"}, Words{"--trace", "--check", "--late-delivery"});
    CAPTURE(layout, options);
    const Place place;
    const json profile = place.profile(place.command(layout, "mixture", options));
    CHECK(place.files() == std::set<std::string>{"profile.json", "report.html", "trace.json"});
    CHECK(profile["job"]["nodes"] == layout.nodes);
    CHECK(profile["job"]["check"] == (options.size() > 1));

    for (const auto& [routine, calls, bytes] : {std::tuple{"shmem_putmem", 40, 40000},
                                                {"shmem_long_g", 12, 96},
                                                {"shmem_long_atomic_add", 4, 32},
                                                {"shmem_long_iput", 4, 128},
                                                {"shmem_long_put_signal", 4, 256},
                                                {"shmem_ctx_long_p", 1, 8},
                                                {"shmem_barrier_all", 8, 0},
                                                {"shmem_long_sum_reduce", 4, 160},
                                                {"shmem_long_alltoalls", 4, 512},
                                                {"shmem_finalize", 4, 0}}) {
        CAPTURE(routine);
        CHECK(row_of(profile["routines"], routine)["calls"] == calls);
        CHECK(row_of(profile["routines"], routine)["bytes"] == bytes);
    }
    const json put = row_of(profile["sites"], "shmem_putmem");
    CHECK(put["function"] == "put_blocks");
    CHECK(fs::path(put["file"].get<std::string>()).filename() == "profile_subject.c");
    CHECK(put["line"] == line_of("/* at: put */"));
    CHECK(put["pes"] == 4);

    CHECK(profile["traffic"] == R"({"pes_per_cell": 1,
        "put": [[0,1,12,10096], [1,2,12,10096], [1,3,1,8], [2,3,12,10096], [3,0,12,10096]],
        "get": [[0,3,3,24], [1,0,3,24], [2,1,3,24], [3,2,3,24]],
        "atomic": [[0,0,1,8], [0,1,10,80], [1,0,11,88], [2,0,1,8], [3,0,1,8]],
        "collective": [[0,0,1,32], [0,1,1,32], [0,2,1,32], [0,3,1,32], [1,0,1,32], [1,1,2,48], [1,2,1,32], [1,3,2,48],
                       [2,0,1,32], [2,1,1,32], [2,2,1,32], [2,3,1,32], [3,0,1,32], [3,1,2,48], [3,2,1,32], [3,3,2,48]]})"_json);
    CHECK(profile["sizes"]["put"] == R"([
        {"up_to": 8, "operations": 1, "bytes": 8}, {"up_to": 32, "operations": 4, "bytes": 128},
        {"up_to": 64, "operations": 4, "bytes": 256}, {"up_to": 1024, "operations": 40, "bytes": 40000}])"_json);

    // Between the nodes go 25 puts, 6 gets and 2 atomics. The other 22 atomics follow the atomic policy.
    const int remote = layout.nodes == 1 ? 0 : layout.data_by_rma() ? 55 : 33;
    CHECK(profile["routes"][layout.data_by_rma() ? "rma" : "am"]["operations"] == remote);
    CHECK(profile["routes"]["direct"]["operations"] == 85 - remote);

    CHECK(row_of(profile["routines"], "shmem_long_wait_until")["peer_wait_ns"] > 0);
    CHECK(row_of(profile["routines"], "shmem_long_g")["peer_wait_ns"] == 0);
    for (const json& pe : profile["pes"]) {
        CHECK(pe["peer_wait_ns"].get<long>() + pe["transfer_wait_ns"].get<long>() <= pe["time_ns"]);
        CHECK(pe["time_ns"] <= pe["recorded_ns"]);
    }
    const json events = calls_in(place.read("trace.json"));
    for (const char* const field : {"calls", "bytes"}) {
        CHECK(total(profile["sites"], field) == total(profile["pes"], field));
        CHECK(total(events, field) == total(profile["pes"], field));
    }
}

TEST_CASE("Pauses, threads, exit and a second init", "[profile]") {
    const Layout layout = GENERATE(from_range(every_route(2)));
    CAPTURE(layout);
    const Place place;
    SECTION("shmem_pcontrol pauses at 0 and below, and resumes above") {
        const json routines = place.profile(place.command(layout, "pauses"))["routines"];
        CHECK(row_of(routines, "shmem_putmem")["calls"] == 2 * (2 + 8 + 32));
        CHECK(row_of(routines, "shmem_barrier_all").is_null());
        CHECK(row_of(routines, "shmem_pcontrol").is_null());
    }
    SECTION("no thread's calls are lost, and ended threads leave no log behind") {
        const json profile = place.profile(place.command(layout, "threads", {"--trace"}));
        CHECK(row_of(profile["routines"], "shmem_long_atomic_inc")["calls"] == 2 * 15 * 500);
        CHECK(profile["pes"][1]["threads"] <= 4);
        CHECK(total(calls_in(place.read("trace.json")), "calls") == total(profile["pes"], "calls"));
    }
    SECTION("a program that forks, changes directory and exits, with only a setting") {
        const json routines = place.profile(
            behind({"env", "-C", place.root()},
                   job(layout, {SUBJECT_PROGRAM, "leaves"}, {"SHMEM_PROFILE=new/profile"})))["routines"];
        CHECK(row_of(routines, "shmem_putmem")["calls"] == 2 * 3);
        CHECK(row_of(routines, "exit")["calls"] == 2);
    }
    SECTION("a second init adds to the profile") {
        const json routines = place.profile(place.command(layout, "starts_again"))["routines"];
        CHECK(row_of(routines, "shmem_putmem")["calls"] == 2 * 5);
        CHECK(place.files() == std::set<std::string>{"profile.json", "report.html"});
    }
}

TEST_CASE("Traffic is attributed to variables and blocks", "[profile]") {
    const Place place;
    const json memory = place.profile(place.command(two_pes, "uses_a_block"))["memory"];
    CAPTURE(memory);
    REQUIRE(memory.size() == 2);
    CHECK(memory[0]["name"] == "block");
    CHECK(memory[0]["put"] == json{{"operations", 6}, {"bytes", 6000}});
    CHECK(memory[1]["name"].get<std::string>().ends_with(
        "(profile_subject.c:" + std::to_string(line_of("at: malloc")) + ")"));
    CHECK(memory[1]["get"] == json{{"operations", 2}, {"bytes", 16}});
    CHECK(memory[1]["collective"] == json{{"operations", 2}, {"bytes", 32}});
}

// The rules are those of "Chrome JSON format" in Perfetto's documentation.
TEST_CASE("The trace keeps to the format that Perfetto documents", "[profile_format]") {
    const Place place;
    place.profile(place.command(two_pes, "threads", {"--trace"}));
    const json trace = place.read("trace.json");
    std::map<std::pair<long, long>, long> ends; // by track, in nanoseconds
    std::set<std::pair<long, long>> named;
    for (const json& event : trace.at("traceEvents")) {
        const std::pair track(event.at("pid").get<long>(), event.at("tid").get<long>());
        bool is_valid = event["pid"].is_number_integer() && event["tid"].is_number_integer() &&
                        event.at("name").is_string() && event.at("args").is_object();
        if (event.at("ph") == "M") {
            is_valid =
                is_valid && (event["name"] == "process_sort_index" || event["args"].at("name").is_string());
            if (event["name"] == "thread_name") {
                named.insert(track);
            }
        } else {
            // Perfetto takes slices on one track to nest, and ours never do.
            const long start = std::lround(event.at("ts").get<double>() * 1000);
            const long end = start + std::lround(event.at("dur").get<double>() * 1000);
            is_valid = is_valid && event["ph"] == "X" && named.contains(track) && start <= end &&
                       start >= std::exchange(ends[track], end);
        }
        if (!is_valid) {
            FAIL(event.dump());
        }
    }
    CHECK(ends.size() >= 2);
}

TEST_CASE("A long trace arrives in order, up to its limit", "[profile]") {
    const Layout layout = GENERATE(from_range(every_route(2)));
    CAPTURE(layout);
    const Place place;
    const json profile =
        place.profile(place.command(layout, "long_run", {"--trace"}, {"SHMEM_TRACE_EVENTS=24000"}));
    const json trace = place.read("trace.json");
    const json events = calls_in(trace);
    CHECK(events.size() == 24000);
    CHECK(profile["trace"]["events"] == 24000);
    CHECK(total(events, "calls") + profile["trace"]["untraced_calls"].get<long>() ==
          total(profile["pes"], "calls"));
    CHECK(row_of(profile["routines"], "shmem_fence")["calls"] == 20000);
    CHECK(trace["traceEvents"].back()["name"] == "trace full");
    CHECK(std::ranges::is_sorted(events, [](const json& one, const json& other) {
        return std::tie(one["pid"], one["ts"]) < std::tie(other["pid"], other["ts"]);
    }));
}

TEST_CASE("Nothing in the directory is lost", "[profile]") {
    const Place place;
    fs::create_directories(place.directory() / "previous.1");
    std::ofstream(place.directory() / "notes.txt") << "notes";
    std::ofstream(place.directory() / "report.html") << "mine";
    fs::create_symlink(place.directory() / "notes.txt", place.directory() / "profile.json");
    const json first = place.profile(place.command(two_pes, "pauses", {"--trace"}));
    place.profile(place.command(two_pes, "pauses"));

    CHECK(place.text("notes.txt") == "notes");
    CHECK(place.text("previous.2/report.html") == "mine");
    CHECK(place.read("previous.3/profile.json") == first);
    const std::set<std::string> files{"notes.txt",
                                      "profile.json",
                                      "report.html",
                                      "previous.1",
                                      "previous.2",
                                      "previous.2/profile.json",
                                      "previous.2/report.html",
                                      "previous.3",
                                      "previous.3/profile.json",
                                      "previous.3/report.html",
                                      "previous.3/trace.json"};
    CHECK(place.files() == files);

    for (const auto& [program, options, news] : {std::tuple{"runs_out_of_space", Words{}, "File too large"},
                                                 {"runs_out_of_space", Words{"--trace"}, "File too large"},
                                                 {"gives_up", Words{}, "no profile of this run"}}) {
        const Outcome outcome = run(place.command(two_pes, program, options));
        CAPTURE(program, outcome);
        CHECK(outcome.status == 0);
        CHECK(contains(outcome.err, news));
        CHECK(place.files() == files);
    }
}

TEST_CASE("A profile that cannot be had is refused at the start", "[profile]") {
    const Place place;
    std::ofstream(place.root() / "new") << "a file";
    for (const Layout& layout : every_route(2)) {
        require_failure(run(place.command(layout, "mixture")),
                        {"PE 0: shmem_init_thread", place.directory(), "Not a directory", "--profile"});
    }
    const auto refuses = [](Words words, const Words& settings, const Words& phrases) {
        words.insert(words.end(), {SUBJECT_PROGRAM, "pauses"});
        require_failure(run(job(two_pes, words, settings)), phrases);
    };
    refuses({"--profile", "/proc"}, {}, {"shmem_init_thread", "cannot write /proc/report.html"});
    refuses({"--trace"}, {}, {"--trace", "--profile DIR"});
    refuses({"--profile", "--trace"}, {}, {"--profile takes a directory"});
    refuses({}, {"SHMEM_TRACE=1"}, {"SHMEM_TRACE", "SHMEM_PROFILE"});
    refuses({}, {"SHMEM_PROFILE="}, {"SHMEM_PROFILE", "a directory"});
    refuses({"sh", "-c", R"([ "$PMIX_RANK" = 0 ] || unset SHMEM_PROFILE; exec "$0" "$1")"},
            {"SHMEM_PROFILE=" + place.root().string()}, {"SHMEM_PROFILE differs between PE 0 and PE 1"});
}

TEST_CASE("The page holds the same data, in which no name is markup", "[profile]") {
    const Place place;
    const json profile = hostile_profile(place);
    const json site = row_of(profile["sites"], "shmem_barrier_all");
    CHECK(profile["job"]["program"] == "<u>\uFFFD\"");
    CHECK(site["function"] == hostile_function);
    CHECK(site["file"].get<std::string>().ends_with(hostile_file));
    CHECK(
        contains(calls_in(place.read("trace.json")).at(0)["args"]["site"].get<std::string>(), hostile_file));

    const std::string page = place.text("report.html");
    const auto [start, size] = data_in(page);
    CHECK(json::parse(page.substr(start, size)) == profile);
    CHECK_FALSE(contains(page.substr(start, size), "<"));
}

TEST_CASE("A profile still has every field of version 1", "[profile_format]") {
    const Place place;
    const json profile = place.profile(place.command(Layout::named("am-4on2"), "mixture", {"--trace"}));
    const json sample = json::parse(contents_of(SAMPLE_V1));
    CHECK(profile["format"] == sample["format"]);
    CHECK(profile["version"] == sample["version"]);
    CHECK(profile["traffic"] == sample["traffic"]);
    CHECK(profile["sizes"] == sample["sizes"]);
    CHECK(profile["routes"] == sample["routes"]);
    check_has_all_fields(profile, sample, "");
}

TEST_CASE("A browser shows names as text, and shows the sample of version 1", "[.][browser]") {
    const Place place;
    hostile_profile(place);
    const std::string shown = as_shown_by_browser(place.directory() / "report.html");
    CHECK(contains(shown, ">&lt;/script&gt;&lt;img src=x onerror=alert`1`&gt;</td>"));
    CHECK(contains(shown,
                   ">&lt;!--&lt;script&gt;\"'&amp;amp;{{profile}}&lt;b onmouseover=alert(1)&gt;.c:2</td>"));
    CHECK(contains(shown, ">&lt;u&gt;\uFFFD\"</h1>"));

    const Place with_block;
    with_block.profile(with_block.command(two_pes, "uses_a_block"));
    CHECK(contains(as_shown_by_browser(with_block.directory() / "report.html"),
                   ">block from uses_a_block (profile_subject.c:"));

    std::string page = place.text("report.html");
    const auto [start, size] = data_in(page);
    std::ofstream(place.root() / "sample.html") << page.replace(start, size, contents_of(SAMPLE_V1));
    const std::string sample = as_shown_by_browser(place.root() / "sample.html");
    for (const char* const text :
         {"4 PEs on 2 nodes", "9.97 KiB in 23 operations", ">am</td>", ">≤ 1 KiB</td>",
          ">shmem_long_wait_until</td>", ">Waiting for transfers</button>"}) {
        CAPTURE(text);
        CHECK(contains(sample, text));
    }
}

TEST_CASE("The report and the terminal open with what is most worth changing", "[profile]") {
    const auto [layout, program, kind, mark] =
        GENERATE(table<const char*, const char*, const char*, const char*>(
            {{"am-2on2", "fetches_singly", "round_trips", "at: round trip"},
             {"rma-2on2", "fetches_singly", "round_trips", "at: round trip"},
             {"direct-4", "one_is_slow", "awaited_pe", "at: awaiting"},
             {"am-4on2", "one_is_slow", "awaited_pe", "at: awaiting"},
             {"direct-4", "all_put_to_one", "hot_target", "at: hot"}}));
    const Place place;
    const Outcome outcome = run(place.command(Layout::named(layout), program));
    const json findings = place.read("profile.json").at("findings");
    CAPTURE(layout, outcome, findings);
    const auto found =
        std::ranges::find(findings, json(kind), [](const json& one) { return one.at("kind"); });
    REQUIRE(found != findings.end());
    CHECK(found->at("line") == line_of(mark));
    CHECK(outcome.err.starts_with("isoshmem: finding: "));
    CHECK(contains(outcome.err, found->at("text").get<std::string>()));
    CHECK(contains(outcome.err, found->at("remedy").get<std::string>()));
    if (found->at("kind") != "round_trips") {
        CHECK(found->at("pe") == (found->at("kind") == "hot_target" ? 3 : 2));
    }
}

TEST_CASE("A balanced program gets no finding", "[profile]") {
    const Place place;
    CHECK(place.profile(place.command(Layout::named(GENERATE("direct-4", "am-4on2")), "is_balanced"))
              .at("findings") == json::array());
}

TEST_CASE("A trace that does not fit does not cost the report", "[profile]") {
    const Place place;
    const Outcome outcome = run(place.command(two_pes, "has_room_for_the_report", {"--trace"}));
    CAPTURE(outcome);
    CHECK(contains(outcome.err, "it has no trace: cannot write"));
    CHECK(place.files() == std::set<std::string>{"profile.json", "report.html"});
    CHECK(row_of(place.read("profile.json").at("routines"), "shmem_quiet").at("calls") == 10000);
}
