// oshrun as its users meet it.
#include "launcher/scratch.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <sstream>
#include <thread>

using namespace isoshmem::test;
using namespace std::chrono_literals;

namespace {

constexpr const char* oshrun_path = BUILD_DIR "/bin/oshrun";

Command oshrun(Words words, Words environment = {}) {
    words.insert(words.begin(), oshrun_path);
    environment.insert(environment.begin(), "SLURM_JOB_ID");
    return {.argv = std::move(words), .environment = std::move(environment)};
}

// Runs a script in which $0 is oshrun and $1 is the PMIx client.
Outcome shell(const std::string& script) {
    return run({.argv = {"bash", "-o", "pipefail", "-c", script, oshrun_path, PMIX_CLIENT},
                .environment = {"SLURM_JOB_ID"},
                .time_limit = 200s});
}

void check_output(const Outcome& outcome, const Words& lines) {
    CAPTURE(outcome);
    CHECK(outcome.status == 0);
    CHECK(outcome.err.empty());
    CHECK(sorted_lines(outcome.out) == lines);
}

void check_failure(const Outcome& outcome, int status, std::string_view part) {
    CAPTURE(outcome, part);
    CHECK(!outcome.timed_out);
    CHECK(outcome.status == status);
    CHECK(lines_of(outcome.err).size() == 1);
    CHECK(contains(outcome.err, part));
}

bool is_installed(const std::string& program) {
    return shell("command -v " + program).status == 0;
}

// A zombie, which only waits for init to notice it, has no executable.
bool is_running(pid_t pid) {
    std::error_code ignored;
    return fs::exists(fmt::format("/proc/{}/exe", pid), ignored);
}

} // namespace

TEST_CASE("Help and version are not errors", "[start]") {
    for (const char* option : {"--help", "--version"}) {
        const Outcome outcome = run(oshrun({option}));
        CHECK(outcome.status == 0);
        CHECK(contains(outcome.out, "oshrun"));
    }
}

TEST_CASE("PEs find each other", "[start]") {
    check_output(run(oshrun({"-n", "1", PMIX_CLIENT})), {"0 of 1"});
    check_output(run(oshrun({"-np", "3", PMIX_CLIENT})), {"0 of 3", "1 of 3", "2 of 3"});
    check_output(run(oshrun({"-n", "1", oshrun_path, "-n", "2", PMIX_CLIENT})), {"0 of 2", "1 of 2"});
}

TEST_CASE("The PMIx server serves only those who have the job's secret name", "[start]") {
    // A stranger sees the port, the command lines, and the names of sockets and files.
    const auto pe = [](const char* script) {
        return run(oshrun({"-n", "1", "sh", "-c", script, PMIX_CLIENT}));
    };
    const Outcome outcome = pe(R"sh(
        for guess in oshrun.$PPID "${PMIX_NAMESPACE%?}" "${PMIX_SERVER_URI2%%.0;*}"; do
            PMIX_NAMESPACE=$guess "$0" abort 0 5 >/dev/null 2>&1 && echo "admitted as $guess"
        done
        public=$(cat /proc/[0-9]*/cmdline /proc/net/unix 2>&1; ls -A /dev/shm "${TMPDIR:-/tmp}")
        case $public in *"$PMIX_NAMESPACE"*) echo "the name is public" ;; esac
        exec "$0")sh");
    CAPTURE(outcome);
    CHECK(outcome.status == 0);
    CHECK(outcome.out == "0 of 1\n");

    const std::string name = pe("echo $PMIX_NAMESPACE").out;
    CHECK(name.size() > 48);
    CHECK(name != pe("echo $PMIX_NAMESPACE").out);
}

TEST_CASE("PEs get their environment, and PE 0 the input", "[start]") {
    Command command = oshrun({"-n", "2", "--virtual-nodes", "2", "-x", "A=a=b", "sh", "-c",
                              "echo $PMIX_RANK $A $B $SHMEM_VIRTUAL_NODES $ISOSHMEM_OSHRUN $(cat)"},
                             {"B=c"});
    command.input = "input";
    check_output(run(command), {"0 a=b c 2 1 input", "1 a=b c 2 1"});
    check_output(shell("\"$0\" -n 2 cat <&-"), {});
}

TEST_CASE("A command line written for another launcher runs", "[start]") {
    const Scratch scratch;
    scratch.script("here", "#!/bin/sh\necho $PMIX_RANK $A $OMPI_MCA_btl $(ls)\n");
    check_output(run(oshrun({"-ppn", "2", "-genv", "A", "a", "--mca", "btl", "self", "-wdir", scratch.path(),
                             "./here"})),
                 {"0 a self here", "1 a self here"});
    check_output(run(oshrun({"-c", "1", "-wdir", scratch.path(), "printenv", "PWD"})), {scratch.path()});
    check_failure(run(oshrun({"-wdir", scratch / "none", "true"})), 2, "--wdir");
    check_failure(run(oshrun({"-n", "1", "--mca", "sshmem", "mmap", "true"})), 0, "no effect");
}

TEST_CASE("Open MPI's name for the size of the heap counts last", "[start]") {
    const auto info = [](const char* first, const char* second) {
        return run(
            {.argv = {BUILD_DIR "/bin/oshinfo"}, .environment = {"SHMEM_SYMMETRIC_SIZE", first, second}});
    };
    CHECK(contains(info("SMA_SYMMETRIC_SIZE", "SHMEM_SYMMETRIC_HEAP_SIZE=3M").out,
                   "SHMEM_SYMMETRIC_SIZE = 3 M"));
    CHECK(contains(info("SMA_SYMMETRIC_SIZE=5M", "SHMEM_SYMMETRIC_HEAP_SIZE=3M").out,
                   "SHMEM_SYMMETRIC_SIZE = 5 M"));
    check_failure(info("SMA_SYMMETRIC_SIZE", "SHMEM_SYMMETRIC_HEAP_SIZE=lots"), 1,
                  "SHMEM_SYMMETRIC_HEAP_SIZE=");
}

TEST_CASE("A program that cannot run is reported once", "[start]") {
    const Scratch scratch;
    check_failure(run(oshrun({"-n", "4", "no-such-program"})), 127, "no-such-program");
    check_failure(run(oshrun({"-n", "4", FIXTURES "/ring.c"})), 126, "chmod +x");
    check_failure(run(oshrun({"-n", "4", scratch.script("crlf", "#!/bin/sh\r\n")})), 127, "interpreter");
    check_failure(run(oshrun({"-n", "4", "true"}, {"TMPDIR=" + scratch / "none"})), 1, "TMPDIR");
}

TEST_CASE("Binding stays within the CPUs that oshrun was given", "[start]") {
    const std::string show = " awk '/Cpus_allowed_list/ { print $2 }' /proc/self/status";
    const std::string all = lines_of(shell(show).out).at(0);
    const std::string last = all.substr(all.find_last_of(",-") + 1);
    check_output(shell("\"$0\" -n 2 --bind-to none" + show), {all, all});
    check_output(shell("\"$0\" -n 1" + show), {all});
    check_output(shell(fmt::format("taskset -c {} \"$0\" -n 2 --bind-to core {}", last, show)), {last, last});
    const Outcome one_core =
        shell(fmt::format("taskset -c {} \"$0\" --report-bindings --bind-to hwthread {}", last, show));
    CHECK(one_core.out == last + '\n');
    CHECK(one_core.err == fmt::format("PE 0 on CPUs {}\n", last));

    // On a machine with two cores whose threads are numbered 0 and 1, as far as we may use them.
    const bool has_both = shell("taskset -c 0 true && taskset -c 1 true").status == 0;
    if (has_both) {
        const std::string two_cores =
            "HWLOC_THISSYSTEM=1 HWLOC_SYNTHETIC='core:2 pu:1' taskset -c 0,1 \"$0\"";
        check_output(shell(two_cores + " -n 2 --tag-output" + show), {"[0] 0", "[1] 1"});
        check_output(shell(two_cores + " -n 1 --cores-per-pe 1" + show), {"0"});
        check_output(shell(two_cores + " --map-by slot:PE=2" + show), {"0-1"});
    }
}

TEST_CASE("Lines written in pieces do not mix", "[output]") {
    const Outcome outcome = run(oshrun({"-n", "4", "sh", "-c", R"(
        for line in 1 2 3; do
            for piece in 1 2 3 4; do head -c 50000 /dev/zero | tr '\0' $PMIX_RANK; done
            echo
        done)"}));
    const Words lines = sorted_lines(outcome.out);
    REQUIRE(lines.size() == 12);
    for (std::size_t i = 0; i < lines.size(); ++i) {
        const bool is_whole = lines[i] == std::string(200000, static_cast<char>('0' + i / 3));
        CHECK(is_whole);
    }
}

TEST_CASE("Output keeps its stream and its bytes", "[output]") {
    const Outcome outcome = run(oshrun({"-n", "2", "--tag-output", "sh", "-c", "printf out; echo err >&2"}));
    CHECK(sorted_lines(outcome.out) == Words{"[0] out", "[1] out"});
    CHECK(sorted_lines(outcome.err) == Words{"[0] err", "[1] err"});
    check_output(shell("\"$0\" -n 1 head -c 20000000 /dev/zero | wc -c"), {"20000000"});
    check_output(shell("\"$0\" -n 2 seq 10000 | (sleep 1; wc -l)"), {"20000"});
}

TEST_CASE("A progress meter reaches a pipe while the PE still runs", "[output]") {
    // The PE goes on only when the reader has seen each piece.
    const Scratch scratch;
    check_output(shell(fmt::format(R"(mkfifo {0}; exec 3<>{0}
        "$0" -n 1 --timeout 30 sh -c 'for n in 25 50; do printf "\r$n%%"; read seen; done' <&3 |
            for n in 1 2; do read -rN4 piece; echo "${{piece#?}}"; echo >&3; done)",
                                   scratch / "fifo")),
                 {"25%", "50%"});
}

TEST_CASE("Output that cannot be written ends the job", "[output]") {
    const Outcome closed = shell("\"$0\" -n 2 yes | head -n 1");
    CHECK(closed.status == 128 + SIGPIPE);
    CHECK(closed.err.empty());
    check_failure(shell("\"$0\" -n 2 echo lost >/dev/full"), 1, "No space");
}

TEST_CASE("A reader that never reads does not hold up the time limit", "[output]") {
    const Scratch scratch;
    CHECK(shell(fmt::format("mkfifo {0}; \"$0\" -n 2 --timeout 0.5 yes 1<>{0}", scratch / "fifo")).status ==
          124);
}

TEST_CASE("The first real failure ends the job with one message", "[failure]") {
    const auto client = [](const char* action, const char* pe, const char* value) {
        return run(oshrun({"-n", "4", PMIX_CLIENT, action, pe, value}));
    };
    check_failure(client("exit", "3", "7"), 7, "PE 3 exited with status 7");
    check_failure(client("signal", "2", "9"), 137, "PE 2 was killed by signal 9");
    check_failure(client("exit", "1", "0"), 1, "PE 1 exited with status 0 without finalizing");
    check_failure(client("abort", "2", "5"), 5, "client: PE 2: gave up");
    check_failure(client("abort", "all", "6"), 6, "gave up");
    check_failure(run(oshrun({"-n", "3", "sh", "-c", "[ $PMIX_RANK = 1 ] || exec \"$0\"", PMIX_CLIENT})), 1,
                  "PE 1 exited with status 0 without joining");
    check_failure(run(oshrun({"-n", "2", "--timeout", "0.2", "sleep", "100"})), 124, "--timeout");
}

TEST_CASE("A global exit is silent and passes on its status", "[failure]") {
    for (const int status : {0, 9}) {
        const Outcome outcome =
            run(oshrun({"-n", "3", PMIX_CLIENT, "global-exit", "1", std::to_string(status)}));
        CAPTURE(outcome);
        CHECK(outcome.status == status);
        CHECK(outcome.err.empty());
        CHECK(contains(outcome.out, "1 of 3\n"));
    }
}

TEST_CASE("However a job is ended, nothing of it remains", "[signals]") {
    enum class Target { guard, group, supervisor, pe };
    const std::pair<Target, int> cases[] = {{Target::guard, SIGINT},       {Target::guard, SIGTERM},
                                            {Target::guard, SIGHUP},       {Target::guard, SIGKILL},
                                            {Target::group, SIGINT},       {Target::group, SIGKILL},
                                            {Target::supervisor, SIGKILL}, {Target::pe, SIGKILL}};
    for (const auto& [target, signal] : cases) {
        CAPTURE(target, signal);
        const Scratch scratch;
        // Each PE is a wrapper around a program that ignores SIGTERM and has left the process group.
        RunningCommand job(
            oshrun({"-n", "2", "sh", "-c", "trap '' TERM; setsid sleep 100 & echo $PPID $$ $!; wait"},
                   {"TMPDIR=" + scratch.path()}));
        std::istringstream text(job.await_lines(2));
        const std::vector<pid_t> pids(std::istream_iterator<pid_t>(text), {});
        REQUIRE(pids.size() == 6);
        REQUIRE(!fs::is_empty(scratch.path()));
        while (getpgid(pids[0]) == job.pid()) { // The supervisor leaves the group once all PEs have started.
            std::this_thread::sleep_for(1ms);
        }

        const pid_t victims[] = {job.pid(), -job.pid(), pids[0], pids[1]};
        REQUIRE(kill(victims[static_cast<int>(target)], signal) == 0);
        const auto start = std::chrono::steady_clock::now();
        const Outcome outcome = job.finish();
        CAPTURE(outcome);
        CHECK(std::chrono::steady_clock::now() - start < 10s);
        CHECK(outcome.status == 128 + signal);
        CHECK(std::ranges::none_of(pids, is_running));
        CHECK(fs::is_empty(scratch.path()));
    }
}

TEST_CASE("A PE that catches a signal gets time to save its work", "[signals]") {
    // Saving takes longer than a PE gets when another has failed.
    const auto saver = [](const std::string& signal) {
        return "trap 'sleep 1.2; echo saved; exit 0' " + signal + "; sleep 100 & echo ready; wait";
    };
    for (const auto& [signal, caught] :
         {std::pair{SIGTERM, "TERM"}, std::pair{SIGHUP, "HUP"}, std::pair{SIGHUP, "TERM"}}) {
        RunningCommand job(oshrun({"-n", "2", "sh", "-c", saver(caught)}));
        job.await_lines(2);
        kill(job.pid(), signal);
        const Outcome outcome = job.finish();
        check_failure(outcome, 128 + signal, "ended the job on signal");
        CHECK(sorted_lines(outcome.out) == Words{"ready", "ready", "saved", "saved"});
    }
    const Outcome timed_out = run(oshrun({"-n", "1", "--timeout", "2", "sh", "-c", saver("TERM")}));
    CHECK(timed_out.status == 124);
    CHECK(timed_out.out == "ready\nsaved\n");
}

TEST_CASE("A second signal, or the end of the grace period, kills a PE", "[signals]") {
    const bool is_impatient = GENERATE(false, true);
    RunningCommand job(
        oshrun({"-n", "1", "--grace-period", is_impatient ? "1000" : "0.1", "sh", "-c",
                "trap 'sleep 0.3; echo saving; sleep 1000' TERM; sleep 1000 & echo ready; wait"}));
    job.await_lines(1);
    kill(job.pid(), SIGTERM);
    if (is_impatient) {
        job.await_lines(2);
        kill(job.pid(), SIGTERM);
    }
    const Outcome outcome = job.finish();
    CAPTURE(outcome);
    CHECK(!outcome.timed_out);
    CHECK(outcome.status == 128 + SIGTERM);
    CHECK(contains(outcome.err, "raise --grace-period") == !is_impatient);
}

TEST_CASE("SIGUSR2 is passed on", "[signals]") {
    RunningCommand job(
        oshrun({"-n", "2", "sh", "-c", "trap 'echo got; exit 0' USR2; sleep 100 & echo ready; wait"}));
    job.await_lines(2);
    kill(job.pid(), SIGUSR2);
    check_output(job.finish(), {"got", "got", "ready", "ready"});
}

TEST_CASE("The limit on open files is raised, or named", "[scale]") {
    check_output(shell(R"(ulimit -Sn 64; "$0" -n 32 "$1" | sort -u | wc -l)"), {"32"});
    check_output(shell("ulimit -Sn 64; \"$0\" -n 256 printenv PMIX_RANK | sort -u | wc -l"), {"256"});
    check_failure(shell("ulimit -n 64; \"$0\" -n 256 true"), 1, "ulimit -Hn");
}

TEST_CASE("A job that names hosts or runs under Slurm is handed over", "[hand-over]") {
    const Scratch scratch;
    const auto start = [&](const Words& words, const char* variable = "SMA_A=1") {
        return run(oshrun(words, {"PATH=" + scratch.path(), "ISOSHMEM_OSHRUN=1", variable}));
    };
    const auto install = [&](const char* name) {
        scratch.script(name, "#!/bin/sh\necho \"${0##*/} marker=$ISOSHMEM_OSHRUN B=$B $*\"; exit 3\n");
    };
    const Words on_hosts{"-n", "2", "--host", "a,b", "-x", "B=2", "prog"};
    check_failure(start(on_hosts), 127, "openmpi-bin");

    install("srun");
    install("mpirun");
    const Outcome by_mpirun = start(on_hosts);
    CAPTURE(by_mpirun);
    CHECK(by_mpirun.status == 3);
    CHECK(by_mpirun.out.starts_with("mpirun marker= "));
    CHECK(contains(by_mpirun.out, "--host a:1,b:1 -x B=2"));
    CHECK(contains(by_mpirun.out, "-x SMA_A=1"));

    install("prterun");
    CHECK(start(on_hosts).out.starts_with("prterun "));
    CHECK(start({"-n", "2", "-x", "B=2", "prog"}, "SLURM_JOB_ID=7")
              .out.starts_with("srun marker= B=2 --mpi=pmix -K"));
    check_output(start({"-n", "1", "--launcher", "local", PMIX_CLIENT}, "SLURM_JOB_ID=7"), {"0 of 1"});

    const Outcome dry =
        start({"-n", "2", "--dry-run", "--hostfile", scratch.script("hosts", "a slots=8\r\n"), "prog"});
    CHECK(dry.status == 0);
    CHECK(dry.out.starts_with(scratch / "prterun "));
    CHECK(contains(dry.out, "--host a:2 "));
    CHECK(contains(start({"-hosts", "a,b", "-ppn", "3", "prog"}).out, "-n 6 --host a:3,b:3 "));

    CHECK(contains(start({"prog"}, "LSB_MCPU_HOSTS=a 2 b 1").out, "-n 3 --host a:2,b:1 "));
    check_output(start({PMIX_CLIENT}, "LSB_MCPU_HOSTS=a 3"), {"0 of 3", "1 of 3", "2 of 3"});
    install("flux");
    CHECK(
        start({"-n", "2", "prog"}, "FLUX_URI=local://x").out.starts_with("flux marker= B= run --ntasks=2 "));
}

TEST_CASE("Each program of a job has its own PEs, arguments, variables and directory", "[start]") {
    check_output(run(oshrun({"-n", "1", PMIX_CLIENT, ":", "-n", "2", PMIX_CLIENT})),
                 {"0 of 3", "1 of 3", "2 of 3"});
    const std::string say = "echo $PMIX_RANK $0 $A $PWD";
    check_output(run(oshrun({"-n", "1", "-x", "A=all", "--wdir", "/usr", "sh", "-c", say, "a", ":",
                             "-n", "2", "-x", "A=own", "--wdir", "/",    "sh", "-c", say, "b"})),
                 {"0 a all /usr", "1 b own /", "2 b own /"});
    check_failure(run(oshrun({"-n", "1", "true", ":", "-n", "1", "no-such-program"})), 127,
                  "no-such-program");
}

TEST_CASE("A socket is not a NUMA node", "[start]") {
    const auto plan = [](const char* part) {
        return run(oshrun({"-n", "2", "--bind-to", part, "--dry-run", "true"},
                          {"HWLOC_SYNTHETIC=package:2 numa:2 core:2 pu:1"}))
            .out;
    };
    CHECK(contains(plan("socket"), "PE 1 on CPUs 4,5,6,7:"));
    CHECK(contains(plan("numa"), "PE 1 on CPUs 2,3:"));
}

TEST_CASE("PE 0 reads from a terminal", "[terminal]") {
    if (!is_installed("script")) {
        WARN("Skipped: script, from util-linux, is not installed.");
        return;
    }
    const Outcome outcome = shell(R"(echo typed | SHELL=/bin/sh OSHRUN="$0" script -qec \
        '"$OSHRUN" -n 2 sh -c "[ -t 0 ] && [ -t 1 ] && read x; echo PE\$PMIX_RANK=\$x."' /dev/null)");
    CAPTURE(outcome);
    CHECK(outcome.status == 0);
    CHECK(contains(outcome.out, "PE0=typed."));
    CHECK(contains(outcome.out, "PE1=."));
}

TEST_CASE("An ordinary user can run a job", "[user]") {
    // The build tree may be closed to that user.
    const Scratch scratch;
    fs::permissions(scratch.path(), fs::perms::all);
    fs::copy(oshrun_path, scratch / "oshrun");
    fs::copy(PMIX_CLIENT, scratch / "client");
    const char* as_user = geteuid() == 0 ? "setpriv --reuid 65534 --regid 65534 --clear-groups" : "";
    check_output(shell(fmt::format("cd {}; chmod a+rx *; HOME=$PWD TMPDIR=$PWD {} ./oshrun -n 2 client",
                                   scratch.path(), as_user)),
                 {"0 of 2", "1 of 2"});
}

TEST_CASE("Open MPI programs get their ranks", "[mpi]") {
    if (!is_installed("mpicc.openmpi")) {
        WARN("Skipped: Open MPI (libopenmpi-dev) is not installed.");
        return;
    }
    const Scratch scratch;
    REQUIRE(run({{"mpicc.openmpi", FIXTURES "/mpi_ranks.c", "-o", scratch / "ranks"}}).status == 0);
    check_output(run(oshrun({"-n", "2", scratch / "ranks"}, {"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader"})),
                 {"0 of 2, sum 1", "1 of 2, sum 1"});
}
