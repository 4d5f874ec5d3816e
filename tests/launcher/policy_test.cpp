// What oshrun decides, tested without starting a process.
#include "launcher/scratch.hpp"
#include "oshrun/error.hpp"
#include "oshrun/hand_over.hpp"
#include "oshrun/lines.hpp"
#include "oshrun/verdict.hpp"

#include <climits>
#include <csignal>
#include <set>

using namespace isoshmem::oshrun;
using namespace isoshmem::test;
using namespace std::string_literals;

namespace {

template <typename Action>
void check_refused(Action action, std::string_view part) {
    try {
        action();
        FAIL_CHECK("no error, where one should say: " << part);
    } catch (const Error& error) {
        CAPTURE(error.what(), part);
        CHECK(error.status() == status_usage);
        CHECK(contains(error.what(), part));
    }
}

Machine machine_with(std::initializer_list<unsigned> cores_per_node) {
    Machine machine;
    unsigned cpu = 0;
    for (const unsigned cores : cores_per_node) {
        machine.emplace_back();
        for (unsigned core = 0; core < cores; ++core) {
            machine.back().push_back({cpu++});
        }
    }
    return machine;
}

int status_of(const Verdict& verdict) {
    const auto& ending = verdict.ending();
    return ending ? ending->status : -1;
}

std::string message_of(const Verdict& verdict) {
    const auto& ending = verdict.ending();
    return ending ? ending->message : "no ending";
}

} // namespace

TEST_CASE("Options end where the program begins", "[policy]") {
    const Options options = parse_options({"-np", "4", "-x", "A=1,2", "-xB", "--bind-to=numa", "--timeout",
                                           "0.5", "--tag-output", "prog", "-n", "9", "--help"});
    CHECK(options.pes == 4);
    CHECK(options.exports == Words{"A=1,2", "B"});
    CHECK(options.binding == Binding::numa);
    CHECK(options.timeout == std::chrono::milliseconds(500));
    CHECK(options.tag_output);
    CHECK(options.command == Words{"prog", "-n", "9", "--help"});
    CHECK(options.reply.empty());
    CHECK(parse_options({"--oversubscribe", "-n2", "--", "-odd"}).command == Words{"-odd"});
}

TEST_CASE("A bad command line is explained", "[policy]") {
    const std::vector<std::pair<Words, std::string>> cases{
        {{}, "no program"},
        {{"prog"}, "-n N"},
        {{"-n"}, "needs a value"},
        {{"-n", "0", "prog"}, "'0'"},
        {{"-n", "-3", "prog"}, "'-3'"},
        {{"-n", "2x", "prog"}, "'2x'"},
        {{"-n", "99999999999", "prog"}, "'99999999999'"},
        {{"-n", "2", "--nodes", "2", "prog"}, "--nodes is not an option"},
        {{"-n", "2", "-x", "=1", "prog"}, "NAME=VALUE"},
        {{"-n", "2", "--bind-to", "socket", "prog"}, "core, none, numa"},
        {{"-n", "2", "--timeout", "nan", "prog"}, "'nan'"},
        {{"-n", "2", "--virtual-nodes", "0", "prog"}, "'0'"},
        {{"-n", "2", "--virtual-nodes", "3", "prog"}, "at most 2"},
        {{"-n", "2", "--virtual-nodes", "2", "--host", "a", "prog"}, "splits this machine"},
        {{"-n", "2", "--host", "a", "--hostfile", "f", "prog"}, "only one"},
    };
    for (const auto& entry : cases) {
        check_refused([&] { parse_options(entry.first); }, entry.second);
    }
}

TEST_CASE("Host files are read however they were saved", "[policy]") {
    const std::vector<Host> expected{{"a", 0}, {"b.example", 4}, {"c", 2}};
    for (const char* text :
         {"a\nb.example slots=4\nc:2\n", "\xEF\xBB\xBF# rack\r\na\r\n\r\nb.example:4\r\nc:2",
          "  a # login\rb.example\tslots = 4 \rc slots=2\r"}) {
        CHECK(parse_host_file(text, "f") == expected);
    }
    CHECK(parse_host_list("a, b.example:4,c:2") == expected);
}

TEST_CASE("A bad host is reported with its place", "[policy]") {
    check_refused([] { parse_host_file("a\r\n\r\nb slots=x", "f"); }, "f:3: 'x'");
    check_refused([] { parse_host_file("a:0", "f"); }, "f:1: '0'");
    check_refused([] { parse_host_file("a b", "f"); }, "f:1: 'b'");
    check_refused([] { parse_host_file("a:2 slots=3", "f"); }, "f:1: 'slots=3'");
    check_refused([] { parse_host_file("# none\n", "f"); }, "no host");
    check_refused([] { parse_host_file("\xFF\xFEx\0"s, "f"); }, "UTF-16");
    check_refused([] { parse_host_list("a,"); }, "not a host name");
    check_refused([] { parse_host_list("-v"); }, "not a host name");
    check_refused([] { read_host_file("/no/such/file"); }, "/no/such/file");
}

TEST_CASE("Stated slots fill in order and the other hosts share the rest", "[policy]") {
    using Hosts = std::vector<Host>;
    CHECK(place(parse_host_list("a,b"), 5) == Hosts{{"a", 3}, {"b", 2}});
    CHECK(place(parse_host_list("a:4,b:4,c:4"), 5) == Hosts{{"a", 4}, {"b", 1}});
    CHECK(place(parse_host_list("a,b:1,a,c"), 7) == Hosts{{"a", 4}, {"b", 1}, {"c", 2}});
    CHECK(place(parse_host_list("a,b"), INT_MAX) == Hosts{{"a", INT_MAX / 2 + 1}, {"b", INT_MAX / 2}});
    check_refused([] { place(parse_host_list("a:1,b:2"), 4); }, "3 slots");
}

TEST_CASE("Binding spreads PEs over NUMA nodes", "[policy]") {
    using Plan = std::vector<Cpus>;
    const Machine machine = machine_with({4, 4});
    CHECK(plan_binding(machine, 1, Binding::automatic) == Plan{{0, 1, 2, 3, 4, 5, 6, 7}});
    CHECK(plan_binding(machine, 3, Binding::automatic) == Plan{{0, 1}, {2, 3}, {4, 5, 6, 7}});
    CHECK(plan_binding(machine, 4, Binding::core) == Plan{{0}, {2}, {4}, {6}});
    CHECK(plan_binding(machine, 3, Binding::numa) == Plan{{0, 1, 2, 3}, {0, 1, 2, 3}, {4, 5, 6, 7}});
    CHECK(plan_binding(machine, 2, Binding::none) == Plan(2));
    CHECK(plan_binding(machine, 20, Binding::automatic) == plan_binding(machine, 20, Binding::numa));
    CHECK(plan_binding(machine_with({2}), 4, Binding::core) == Plan{{0}, {0}, {1}, {1}});
    CHECK(plan_binding({{{0, 2}, {1, 3}}}, 2, Binding::core) == Plan{{0, 2}, {1, 3}});
}

TEST_CASE("No core is shared while there are enough", "[policy]") {
    for (int pes = 1; pes <= 12; ++pes) {
        for (const Binding binding : {Binding::automatic, Binding::core}) {
            const std::vector<Cpus> plan = plan_binding(machine_with({1, 7, 4}), pes, binding);
            REQUIRE(std::ssize(plan) == pes);
            std::set<unsigned> taken;
            for (const Cpus& cpus : plan) {
                CHECK(!cpus.empty());
                CHECK(std::ranges::all_of(cpus, [&](unsigned cpu) { return taken.insert(cpu).second; }));
            }
        }
    }
}

TEST_CASE("Lines are held until complete, within a bound", "[policy]") {
    LineBuffer buffer;
    CHECK(buffer.add("ab").empty());
    CHECK(buffer.add("c\nd\ne") == "abc\nd\n");
    CHECK(buffer.add(std::string(LineBuffer::limit, 'x')).size() == LineBuffer::limit + 1);
    CHECK(buffer.empty());

    LineMerger merger;
    CHECK(merger.merge(0, "[0] ", "a\nb") == "[0] a\n[0] b");
    CHECK(merger.merge(0, "[0] ", "c") == "c");
    CHECK(merger.merge(1, "[1] ", "d\n") == "\n[1] d\n");
}

TEST_CASE("The verdict names the cause and not its consequences", "[policy]") {
    Verdict verdict(3);
    for (const int pe : {0, 1, 2}) {
        verdict.connected(pe);
    }
    SECTION("the first failure stands") {
        verdict.exited(1, 3);
        verdict.killed(0, SIGSEGV);
        verdict.aborted(2, 4, "echo");
        CHECK(status_of(verdict) == 3);
    }
    SECTION("a crash explains a peer's complaint") {
        verdict.aborted(0, 1, "fence failed");
        verdict.killed(2, SIGSEGV);
        CHECK(contains(message_of(verdict), "PE 2"));
    }
    SECTION("the death of a PE that has aborted explains nothing") {
        verdict.aborted(0, 256, "bad address\n");
        verdict.killed(0, SIGABRT);
        CHECK(message_of(verdict) == "bad address");
        CHECK(status_of(verdict) == 1);
    }
    SECTION("nor do the deaths that oshrun causes") {
        verdict.aborted(0, 5, "bad address");
        verdict.settle();
        verdict.killed(1, SIGTERM);
        CHECK(status_of(verdict) == 5);
    }
    SECTION("Ctrl-C explains a death") {
        verdict.killed(0, SIGINT);
        verdict.interrupted(SIGINT);
        CHECK(!contains(message_of(verdict), "PE 0"));
    }
    SECTION("a global exit explains a peer's leaving") {
        verdict.exited(1, 0);
        verdict.aborted(0, 0, "");
        CHECK(status_of(verdict) == 0);
        CHECK(message_of(verdict).empty());
    }
    SECTION("leaving unfinalized is a failure only if someone stays") {
        verdict.exited(0, 0);
        verdict.exited(1, 0);
        CHECK(contains(message_of(verdict), "PE 0"));
        verdict.exited(2, 0);
        CHECK(!verdict.ending());
    }
}

TEST_CASE("A PE that never joins fails the job once another does", "[policy]") {
    Verdict verdict(2);
    verdict.exited(1, 0);
    CHECK(!verdict.grace());
    verdict.connected(0);
    CHECK(contains(message_of(verdict), "PE 1"));
}

TEST_CASE("Options are translated for each launcher", "[policy]") {
    const Options options =
        parse_options({"-n", "3", "--bind-to", "core", "--tag-output", "--timeout", "61.5", "prog", "it's"});
    const auto line = [&](Launcher launcher) {
        const HandOver plan =
            plan_hand_over({launcher, "L"}, options, {{"a", 2}, {"b", 1}}, {{"V", "x y"}}, true);
        return shell_line(plan.settings, plan.words);
    };
    CHECK(line(Launcher::srun) ==
          "V='x y' L --mpi=pmix -K -n 3 --export=ALL --nodelist=a,a,b --distribution=arbitrary "
          "--cpu-bind=cores --label --time=2 --input=0 prog 'it'\\''s'");
    CHECK(line(Launcher::mpirun) ==
          "L --allow-run-as-root -n 3 --host a:2,b:1 --bind-to core:overload-allowed "
          "--tag-output --timeout 62 -x 'V=x y' prog 'it'\\''s'");
    CHECK(contains(line(Launcher::prterun), " --output tag "));
}

TEST_CASE("Settings reach the PEs and an outer job's identity does not", "[policy]") {
    const Options options =
        parse_options({"-n", "2", "--virtual-nodes", "2", "-x", "HOME", "-x", "SMA_A=new", "prog"});
    const Environment inherited{{"HOME", "h"},    {"OTHER", "o"},           {"SMA_A", "old"},
                                {"SHMEM_B", "b"}, {"UCX_DEBUG_SIGNO", "1"}, {"PMIX_SERVER_URI5", "u"}};
    CHECK(job_settings(options, inherited) == Environment{{"HOME", "h"},
                                                          {"SMA_A", "new"},
                                                          {"SHMEM_B", "b"},
                                                          {"SHMEM_VIRTUAL_NODES", "2"},
                                                          {"UCX_DEBUG_SIGNO", "1"},
                                                          {"UCX_HANDLE_ERRORS", "none"}});
    const Environment local = local_environment(options, inherited);
    CHECK(local.contains("OTHER"));
    CHECK(!local.contains("PMIX_SERVER_URI5"));
    check_refused([&] { job_settings(options, {}); }, "-x HOME");
}
