// What oshrun decides, tested without starting a process.
#include "launcher/scratch.hpp"
#include "oshrun/cli/job_size.hpp"
#include "oshrun/cluster/allocation.hpp"
#include "oshrun/cluster/hand_over.hpp"
#include "oshrun/cluster/host_aliases.hpp"
#include "oshrun/command.hpp"
#include "oshrun/error.hpp"
#include "oshrun/local/job_outcome.hpp"
#include "oshrun/local/lines.hpp"

#include <climits>
#include <csignal>
#include <set>
#include <sstream>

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

Options parsed(const std::string& line, const Environment& inherited = {}) {
    std::istringstream stream(line);
    return parse_options(Words(std::istream_iterator<std::string>(stream), {}), inherited);
}

std::string handed_to(Launcher launcher, const Options& options, const std::vector<Host>& hosts = {}) {
    Environment settings = job_settings(options, {{"A", "a"}, {"B", "b"}});
    std::erase_if(settings, [](const auto& setting) { return setting.first.starts_with("UCX_"); });
    const HandOver plan = plan_hand_over({launcher, "L"}, options, hosts, settings, false);
    return shell_line(plan.settings, plan.words);
}

// All that a command line asks for, as text.
std::string meaning_of(const Options& options) {
    return fmt::format("{} hosts={} file={} dry={}", handed_to(Launcher::mpirun, options),
                       options.host_list.value_or(""), options.host_file.value_or(""), options.dry_run);
}

int status_of(const JobOutcome& outcome) {
    const auto& ending = outcome.ending();
    return ending ? ending->status : -1;
}

std::string message_of(const JobOutcome& outcome) {
    const auto& ending = outcome.ending();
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
    CHECK(options.programs.at(0).command == Words{"prog", "-n", "9", "--help"});
    CHECK(options.reply.empty());
    CHECK(contains(parsed("--help").reply, " --late-delivery[=SEED] "));
    CHECK(parse_options({"--oversubscribe", "-n2", "--", "-odd"}).programs.at(0).command == Words{"-odd"});
}

TEST_CASE("A bad command line is explained", "[policy]") {
    const std::vector<std::pair<Words, std::string>> cases{
        {{}, "no program"},
        {{"-n"}, "needs a value"},
        {{"-n", "0", "prog"}, "'0'"},
        {{"-n", "-3", "prog"}, "'-3'"},
        {{"-n", "2x", "prog"}, "'2x'"},
        {{"-n", "99999999999", "prog"}, "'99999999999'"},
        {{"-n", "2", "--nodes", "2", "prog"}, "--nodes is not an option"},
        {{"-n", "2", "-x", "=1", "prog"}, "NAME=VALUE"},
        {{"-n", "2", "--bind-to", "l2cache", "prog"}, "core, hwthread, none, numa, socket"},
        {{"-n", "2", "--timeout", "nan", "prog"}, "'nan'"},
        {{"-n", "2", "--grace-period", "-1", "prog"}, "'-1'"},
        {{"-n", "2", "--virtual-nodes", "0", "prog"}, "'0'"},
        {{"-n", "2", "--virtual-nodes", "3", "prog"}, "at most 2"},
        {{"-n", "2", "--virtual-nodes", "2", "--host", "a", "prog"}, "splits this machine"},
        {{"-n", "2", "--host", "a", "--hostfile", "f", "prog"}, "only one"},
    };
    for (const auto& entry : cases) {
        check_refused([&] { parse_options(entry.first); }, entry.second);
    }
}

TEST_CASE("A word with one dash is never a letter and its value", "[policy]") {
    for (const char* word :
         {"-xml", "-novm", "-nolocal", "-hnp", "-Hosts", "-Verbose", "-h2", "-np4", "-", "---n"}) {
        check_refused([&] { parse_options({"-n", "2", word, "prog"}); }, word + " is not an option"s);
    }
    CHECK(parsed("-hosts a,b -n 2 prog").reply.empty());
    CHECK(parsed("-npernode 3 prog").per_node == 3);
    CHECK(parsed("-N3 -xA=b prog").exports == Words{"A=b"});
}

TEST_CASE("Other launchers' options mean what ours do", "[policy]") {
    const std::pair<std::string, std::string> cases[] = {
        {"-c 3", "-n 3"},
        {"--n 3", "-n 3"},
        {"-np=3", "-n 3"},
        {"-ppn 2", "-N 2"},
        {"-pernode", "-N 1"},
        {"--map-by ppr:2:node", "-N 2"},
        {"--map-by=node:OVERSUBSCRIBE", "--round-robin --oversubscribe"},
        {"-map-by :oversubscribe -bynode", "--round-robin --oversubscribe"},
        {"--map-by ppr:2:node:PE=4", "-N 2 --cores-per-pe 4"},
        {"--map-by node:pe=2,OVERSUBSCRIBE", "--round-robin --oversubscribe --cores-per-pe 2"},
        {"--map-by slot:oversubscribe:PE=2", "--oversubscribe -cpus-per-proc 2"},
        {"-hosts a,b", "--host a,b"},
        {"-machinefile m", "--hostfile m"},
        {"-f m", "--hostfile m"},
        {"-wd /d", "--wdir /d"},
        {"-genv C -1 -env D=2 -env=E=3 -genvlist A,B", "-x C=-1 -x D=2 -x E=3 -x A -x B"},
        {"--mca btl self -gmca pml ob1", "-x OMPI_MCA_btl=self -x OMPI_MCA_pml=ob1"},
        {"--bind-to core:overload-allowed", "-bind-to-core"},
        {"--bind-to NUMA:OVERLOAD-ALLOWED", "--bind-to numa"},
        {"--bind-to package", "--bind-to socket"},
        {"-prepend-rank -display-map -do-not-launch", "--tag-output --report-bindings --dry-run"},
        {"--allow-run-as-root -q --map-by slot --mca spml ucx", ""},
    };
    for (const auto& entry : cases) {
        CAPTURE(entry.first);
        const Options options = parsed(entry.first + " prog -f x");
        CHECK(meaning_of(options) == meaning_of(parsed(entry.second + " prog -f x")));
        CHECK(options.programs.at(0).command == Words{"prog", "-f", "x"});
        CHECK(options.notices.empty());
    }
    CHECK(parsed("prog", {{"MPIEXEC_TIMEOUT", "5"}}).timeout == std::chrono::seconds(5));
    CHECK(parsed("--timeout 7 prog", {{"MPIEXEC_TIMEOUT", "5"}}).timeout == std::chrono::seconds(7));
    CHECK(!parsed("prog", {{"MPIEXEC_TIMEOUT", "0"}}).timeout);
}

TEST_CASE("What is not done as asked gets a notice", "[policy]") {
    for (const char* option : {"--map-by socket", "--mca sshmem", "--mca orte_tag_output", "-genvall"}) {
        const Words notices = parsed(option + " 1 prog"s).notices;
        REQUIRE(notices.size() == 1);
        CHECK(notices[0].starts_with(option));
    }
    CHECK(parsed("prog", {{"OSHRUN_LAUNCHER", "yod"}}).notices.size() == 1);
    CHECK(parsed("--map-by core prog").binding == Binding::core);
    for (const char* line : {"--map-by socket:PE=4 prog", "--map-by socket -cpus-per-proc 4 prog",
                             "--cores-per-pe=4 --map-by numa prog"}) {
        const Options hybrid = parsed(line);
        CHECK(hybrid.cores_per_pe == 4);
        CHECK(hybrid.binding == Binding::automatic);
        CHECK(hybrid.notices.size() == 1);
    }
    CHECK(parsed("--bind-to none --map-by core prog").binding == Binding::none);
}

TEST_CASE("What has no equivalent is refused, with what to use", "[policy]") {
    const std::pair<std::string, std::string> cases[] = {
        {"-n 1 a : b", "its own -n"},
        {"-n 1 a : -n 1", "no program follows"},
        {"-n 1 a : -n 1 --check b", "--check holds for the whole job"},
        {"-xterm 0 prog", "xterm -e"},
        {"--cpu-set=0 prog", "taskset"},
        {"-npersocket 2 prog", "Use -N"},
        {"--map-by ppr:2:socket prog", "Use -N"},
        {"--map-by slot:PE=0 prog", "'0'"},
        {"--map-by slot:PE=2:span prog", "not supported"},
        {"--map-by slot:PE=2 --bind-to none prog", "Leave out --bind-to"},
        {"--map-by hwthread:PE=2 prog", "whole cores"},
        {"--map-by ppr:x:node prog", "'x'"},
        {"--mca rmaps_base_mapping_policy node prog", "--round-robin"},
        {"--mca mca_base_env_list A=1 prog", "-x"},
        {"--mca btl", "a name and a value"},
        {"-ppn", "takes a value"},
        {"-pernode=2 prog", "no value"},
        {"-n 4 -c 2 prog", "--cores-per-pe"},
        {"--map-by node --virtual-nodes 2 prog", "consecutive PEs"},
    };
    for (const auto& entry : cases) {
        check_refused([&] { parsed(entry.first); }, entry.second);
    }
    check_refused([] { parsed("prog", {{"MPIEXEC_TIMEOUT", "soon"}}); }, "MPIEXEC_TIMEOUT");
    CHECK(parsed("-- prog :").programs.at(0).command == Words{"prog", ":"});
    check_refused([] { handed_to(Launcher::mpirun, parsed("-- prog :")); }, "another program");
}

TEST_CASE("Without -n the cores or the slots give the number of PEs", "[policy]") {
    const auto here = [](const char* line) { return size_of_local_job(parsed(line), machine_with({2, 4})); };
    CHECK(here("prog") == 6);
    CHECK(here("-n 9 prog") == 9);
    CHECK(here("--virtual-nodes 7 prog") == 7);
    CHECK(here("-N 2 --virtual-nodes 2 prog") == 4);
    check_refused([&] { here("-n 3 -N 2 prog"); }, "one node");
    CHECK(here("--cores-per-pe 4 prog") == 1);
    CHECK(here("--cores-per-pe 2 prog") == 3);
    check_refused([&] { here("--cores-per-pe 7 prog"); }, "may use 6");
    check_refused([&] { here("-n 16777216 --cores-per-pe 16777216 prog"); }, "may use 6");

    const auto on = [](const char* hosts, const char* line) {
        return size_of_cluster_job(parsed(line), parse_host_list(hosts), {});
    };
    CHECK(on("a,a,b:3", "prog") == 5);
    CHECK(on("a,a,b", "-N 4 -f file prog") == 8);
    check_refused([&] { on("a,b:3", "-f file prog"); }, "not known");
    check_refused([&] { on("a:2000000000,b:2000000000", "prog"); }, "too many");

    const Environment slurm{{"SLURM_JOB_NUM_NODES", "2"}, {"SLURM_NTASKS", "8"}};
    CHECK(size_of_cluster_job(parsed("prog"), {}, slurm) == 8);
    CHECK(size_of_cluster_job(parsed("-N 1 prog"), {}, slurm) == 2);
    check_refused([&] { size_of_cluster_job(parsed("-N 2 -n 8 prog"), {}, slurm); }, "2 nodes");
    check_refused([] { size_of_cluster_job(parsed("-N 2 prog"), {}, {}); }, "-n N");
}

TEST_CASE("Host files are read however they were saved", "[policy]") {
    const std::vector<Host> expected{{"a", 0}, {"b.example", 4}, {"c", 2}};
    for (const char* text :
         {"a\nb.example slots=4\nc:2\n", "\xEF\xBB\xBF# rack\r\na\r\n\r\nb.example:4\r\nc:2",
          "  a # login\rb.example\tslots = 4 \rc slots=2\r"}) {
        CHECK(parse_host_file(text, "f") == expected);
    }
    CHECK(parse_host_list("a, b.example:4,c:2") == expected);
    CHECK(parse_host_file("a slots=2 max_slots=4\nb max-slots = 3\nc:1 max_slots=1", "f") ==
          std::vector<Host>{{"a", 2, 4}, {"b", 3, 3}, {"c", 1, 1}});
}

TEST_CASE("Hosts may be IPv6 addresses, have a user, and come in ranges", "[policy]") {
    const std::vector<Host> addresses{
        {"2001:db8::1", 2},       {"2001:db8::1", 3},      {"::1", 0},
        {"me@fe80::1%eth0.7", 4}, {"::ffff:192.0.2.1", 0}, {"2001:db8::1:4", 0}};
    CHECK(parse_host_file("2001:db8::1 slots=2\n[2001:DB8:0::0001] cpu=3\n::1\nme@[fe80::1%eth0.7]:4\n"
                          "::ffff:192.0.2.1\n2001:db8::1:4",
                          "f") == addresses);
    CHECK(parse_host_list("[2001:db8::1]:2,[2001:db8::1]:3, [::1],me@[fe80::1%eth0.7]:4,::ffff:192.0.2.1,"
                          "2001:db8::1:4") == addresses);
    CHECK(allocated_hosts({{"LSB_MCPU_HOSTS", "2001:db8::1 2"}}) == std::vector<Host>{{"2001:db8::1", 2}});
    const std::vector<Host> range{{"n09.x", 2}, {"n10.x", 2}, {"n7.x", 2}, {"r1n1"}, {"r2n1"}};
    CHECK(parse_host_list("n[09-10,7].x:2,r[1-2]n[1]") == range);
    CHECK(parse_host_file("n[09-10,7].x slots=2\nr[1-2]n[1]", "f") == range);
    for (const char* bad :
         {"2001:db8::1::2", "fe80::1%eth0:4", "[::1", "[::1]4", "[a]", "::1%", "-o@a", "a@-o", "@a", "n[]"}) {
        check_refused([&] { parse_host_list(bad); }, "not a host name");
    }
    check_refused([] { parse_host_list("n[3-1]"); }, "not a range");
    check_refused([] { parse_host_list("n[0-999][0-999]"); }, "100000 hosts");
}

TEST_CASE("A launcher gets an alias for a host that it cannot spell", "[policy]") {
    std::vector<Host> hosts{{"a", 1}, {"2001:db8::1", 2}, {"::1", 1}, {"me@b", 1}};
    Environment settings{{"PRTE_MCA_plm_ssh_agent", "ssh -p 2"}};
    check_refused([&] { give_aliases(hosts, Launcher::srun, settings, {}, "S"); }, "sinfo");
    CHECK(give_aliases(hosts, Launcher::prterun, settings, {}, "S") ==
          Environment{{"ISOSHMEM_HOSTS", "isoshmem-host-0=2001:db8::1 isoshmem-host-1=me@b"},
                      {"ISOSHMEM_SSH", "ssh -p 2"},
                      {"PRTE_MCA_plm_ssh_agent", "S"},
                      {"PRTE_MCA_plm_ssh_no_tree_spawn", "1"}});
    CHECK(settings.empty());
    CHECK(hosts ==
          std::vector<Host>{{"a", 1}, {"isoshmem-host-0", 2}, {"localhost", 1}, {"isoshmem-host-1", 1}});
    CHECK(give_aliases(hosts, Launcher::prterun, settings, {}, "S").empty());
}

TEST_CASE("A bad host is reported with its place", "[policy]") {
    check_refused([] { parse_host_file("a\r\n\r\nb slots=x", "f"); }, "f:3: 'x'");
    check_refused([] { parse_host_file("a:0", "f"); }, "f:1: '0'");
    check_refused([] { parse_host_file("a b", "f"); }, "f:1: 'b'");
    check_refused([] { parse_host_file("a:2 slots=3", "f"); }, "f:1: 'slots=3'");
    check_refused([] { parse_host_file("a slots=3 max_slots=2", "f"); }, "f:1: 3 slots");
    check_refused([] { parse_host_file("a slots=3 port=22", "f"); }, "f:1: 'port=22'");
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

TEST_CASE("PEs can be dealt in turn, by the node or beyond the slots", "[policy]") {
    using Hosts = std::vector<Host>;
    const Hosts hosts{{"a", 4, 5}, {"b", 1, 1}, {"c", 4}};
    CHECK(place(hosts, 6, {.round_robin = true}) == Hosts{{"a", 3}, {"b", 1}, {"c", 2}});
    const auto dealt = [](const char* list, int pes) {
        return place(parse_host_list(list), pes, {.round_robin = true});
    };
    CHECK(dealt("a,a,a,b,b,b", 4) == Hosts{{"a", 2}, {"b", 2}});
    CHECK(dealt("a,b,b", 6) == Hosts{{"a", 2}, {"b", 4}});
    CHECK(dealt("a:2,a:2,b:4", 4) == Hosts{{"a", 2}, {"b", 2}});
    CHECK(place(hosts, 14, {.oversubscribe = true}) == Hosts{{"a", 5}, {"b", 1}, {"c", 8}});
    CHECK(place(parse_host_list("a,a,b:9,c"), 5, {.per_node = 3}) == Hosts{{"a", 3}, {"b", 2}});
    CHECK(place(parse_host_list("a:1"), 2, {.per_node = 2, .oversubscribe = true}) == Hosts{{"a", 2}});
    check_refused([&] { place(hosts, 6, {.per_node = 2}); }, "b has 1 slots");
    check_refused([] { place({{"a", 1, 2}}, 3, {.oversubscribe = true}); }, "max_slots");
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
    CHECK(plan_binding({{{0, 2}, {1, 3}}}, 2, Binding::hwthread) == Plan{{0}, {1}});
    CHECK(plan_binding({{{0, 2}, {1, 3}}}, 4, Binding::hwthread) == Plan{{0}, {2}, {1}, {3}});
    CHECK(plan_binding(machine, 3, Binding::socket) == plan_binding(machine, 3, Binding::numa));
}

TEST_CASE("A fixed number of cores for each PE keeps to a NUMA node where it can", "[policy]") {
    using Plan = std::vector<Cpus>;
    const auto plan = [](const Machine& machine, int pes, int each) {
        return plan_binding(machine, pes, Binding::automatic, each);
    };
    CHECK(plan(machine_with({3, 3}), 2, 2) == Plan{{0, 1}, {3, 4}});
    CHECK(plan(machine_with({3, 3}), 3, 2) == Plan{{0, 1}, {2, 3}, {4, 5}});
    CHECK(plan(machine_with({3, 3}), 1, 4) == Plan{{0, 1, 2, 3}});
    CHECK(plan({{{0, 2}, {1, 3}}}, 1, 2) == Plan{{0, 2, 1, 3}});
    for (int each = 1; each <= 12; ++each) {
        for (int pes = 1; pes * each <= 12; ++pes) {
            std::set<unsigned> taken;
            for (const Cpus& cpus : plan(machine_with({1, 7, 4}), pes, each)) {
                CHECK(std::ssize(cpus) == each);
                taken.insert(cpus.begin(), cpus.end());
            }
            CHECK(std::cmp_equal(taken.size(), pes * each));
        }
    }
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

TEST_CASE("A line with a carriage return goes out as it is written", "[policy]") {
    LineBuffer buffer;
    CHECK(buffer.add("\r25%") == "\r25%");
    CHECK(buffer.add(" done") == " done");
    CHECK(buffer.add("\nab") == "\n");
    CHECK(buffer.add("c").empty());
    CHECK(buffer.add("\r") == "abc\r");
    CHECK(buffer.add("\nd\r\ne") == "\nd\r\n");

    LineMerger merger;
    CHECK(merger.merge(0, "[0] ", "a\r\n1%\r2%\r") == "[0] a\r\n[0] 1%\r[0] 2%\r");
    CHECK(merger.merge(1, "[1] ", "b\n") == "\n[1] b\n");
    CHECK(merger.merge(0, "[0] ", "\nc\n") == "[0] c\n");
}

TEST_CASE("The outcome names the cause and not its consequences", "[policy]") {
    JobOutcome outcome(3);
    for (const int pe : {0, 1, 2}) {
        outcome.connected(pe);
    }
    SECTION("the first failure stands") {
        outcome.exited(1, 3);
        outcome.killed(0, SIGSEGV);
        outcome.aborted(2, 4, "echo");
        CHECK(status_of(outcome) == 3);
    }
    SECTION("a crash explains a peer's complaint") {
        outcome.aborted(0, 1, "fence failed");
        outcome.killed(2, SIGSEGV);
        CHECK(contains(message_of(outcome), "PE 2"));
    }
    SECTION("the death of a PE that has aborted explains nothing") {
        outcome.aborted(0, 256, "bad address\n");
        outcome.killed(0, SIGABRT);
        CHECK(message_of(outcome) == "bad address");
        CHECK(status_of(outcome) == 1);
    }
    SECTION("nor do the deaths that oshrun causes") {
        outcome.aborted(0, 5, "bad address");
        outcome.settle();
        outcome.killed(1, SIGTERM);
        CHECK(status_of(outcome) == 5);
    }
    SECTION("Ctrl-C explains a death") {
        outcome.killed(0, SIGINT);
        outcome.interrupted(SIGINT);
        CHECK(!contains(message_of(outcome), "PE 0"));
    }
    SECTION("a global exit explains a peer's leaving") {
        outcome.exited(1, 0);
        outcome.aborted(0, 0, "");
        CHECK(status_of(outcome) == 0);
        CHECK(message_of(outcome).empty());
    }
    SECTION("leaving unfinalized is a failure only if someone stays") {
        outcome.exited(0, 0);
        outcome.exited(1, 0);
        CHECK(contains(message_of(outcome), "PE 0"));
        outcome.exited(2, 0);
        CHECK(!outcome.ending());
    }
}

TEST_CASE("A PE that never joins fails the job once another does", "[policy]") {
    JobOutcome outcome(2);
    outcome.exited(1, 0);
    CHECK(!outcome.grace());
    outcome.connected(0);
    CHECK(contains(message_of(outcome), "PE 1"));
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

TEST_CASE("So is the placing of PEs", "[policy]") {
    const Options options =
        parsed("-n 3 -N 2 --round-robin --oversubscribe --bind-to socket --report-bindings --wdir /d prog");
    CHECK(handed_to(Launcher::srun, options) ==
          "L --mpi=pmix -K -n 3 --export=ALL --ntasks-per-node=2 --distribution=cyclic --overcommit "
          "--cpu-bind=verbose,sockets --chdir=/d --input=0 prog");
    CHECK(handed_to(Launcher::mpirun, options) ==
          "L -n 3 --rank-by node --oversubscribe --map-by ppr:2:node --bind-to socket:overload-allowed "
          "--report-bindings --wdir /d prog");
    const std::vector<Host> hosts{{"a", 2}, {"b", 1}};
    CHECK(contains(handed_to(Launcher::srun, options, hosts),
                   " --nodelist=a,b,a --distribution=arbitrary --over"));
    CHECK(contains(
        handed_to(Launcher::prterun, options, hosts),
        " --host a:2,b:1 --map-by node:oversubscribe --bind-to package:overload-allowed --display bind "));
    CHECK(handed_to(Launcher::mpirun, parsed("-n 2 --cores-per-pe 4 prog")) ==
          "L -n 2 --map-by slot:PE=4 prog");
    CHECK(contains(handed_to(Launcher::prterun, parsed("-n 2 -N 1 --cores-per-pe 4 --oversubscribe prog")),
                   " --map-by ppr:1:node:PE=4:oversubscribe "));
    CHECK(contains(handed_to(Launcher::srun, parsed("-n 2 --cores-per-pe 4 prog")), " --cpus-per-task=4 "));
    CHECK(handed_to(Launcher::mpirun, parsed("-n 1 --mca oob tcp prog")) ==
          "L -n 1 -x OMPI_MCA_oob=tcp --mca oob tcp prog");
}

TEST_CASE("Hydra and Flux get the same options in their own words", "[policy]") {
    const Options options =
        parsed("-n 3 --cores-per-pe 2 --round-robin --tag-output --timeout 1.5 --wdir /d -x A prog");
    CHECK(handed_to(Launcher::hydra, options, {{"a", 2}, {"b", 1}}) ==
          "A=a MPIEXEC_TIMEOUT=2 L -hosts a,b,a -bind-to core:2 -wdir /d -prepend-rank -n 3 prog");
    CHECK(handed_to(Launcher::flux, options) ==
          "A=a L run --ntasks=3 -o pmi=simple -o exit-on-error -o cpu-affinity=per-task --taskmap=cyclic "
          "--cores-per-task=2 --cwd=/d --label-io --time-limit=2s prog");
    check_refused([&] { handed_to(Launcher::flux, options, {{"a", 3}}); }, "Flux chooses the hosts");
}

TEST_CASE("Several programs form one job", "[policy]") {
    const Options options = parsed("-n 1 -x A a -n : -np 2 -x C=$c b");
    CHECK(options.pes == 3);
    CHECK(program_of(options, 0) == 0);
    CHECK(program_of(options, 1) == 1);
    CHECK(handed_to(Launcher::mpirun, options) == "L -n 1 -x A=a a -n : -n 2 -x A=a env 'C=$c' b");
    CHECK(handed_to(Launcher::hydra, options) == "A=a L -n 1 a -n : -n 2 env 'C=$c' b");
    CHECK(plan_hand_over({Launcher::srun, "L"}, options, {}, {}, false).words.back() ==
          "[ $SLURM_PROCID -ge 1 ] || exec a -n; [ $SLURM_PROCID -ge 3 ] || exec env 'C=$c' b; ");
}

TEST_CASE("The allocations of PBS, LSF and Grid Engine give the hosts", "[policy]") {
    const Scratch scratch;
    const std::vector<Host> expected{{"a", 3}, {"b", 1}};
    CHECK(allocated_hosts({{"PBS_NODEFILE", scratch.script("pbs", "a\r\na\r\n\r\nb\r\na")}}) == expected);
    CHECK(allocated_hosts({{"LSB_MCPU_HOSTS", "a 1 a 2  b 1 "}}) == expected);
    CHECK(allocated_hosts(
              {{"PE_HOSTFILE", scratch.script("sge", "a 3 all.q@a UNDEFINED\nb 1 all.q@b 0,0:0,1\n")}}) ==
          expected);
    CHECK(allocated_hosts({}).empty());
    check_refused([] { allocated_hosts({{"LSB_MCPU_HOSTS", "a 2 b"}}); }, "LSB_MCPU_HOSTS");
    check_refused([] { allocated_hosts({{"PBS_NODEFILE", "/no/such/file"}}); }, "PBS_NODEFILE");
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
