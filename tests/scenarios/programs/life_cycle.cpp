// Programs that start and end in every way, good and bad.
#include "harness/process.hpp"
#include "scenarios/programs/scenario.hpp"

#include <semaphore.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <mutex>
#include <thread>

using namespace isoshmem::test;
using namespace std::chrono_literals;

namespace {

long global;
long lock;

bool initialized() {
    int here = -1;
    int in_thread = -1;
    shmem_query_initialized(&here);
    std::thread(shmem_query_initialized, &in_thread).join();
    expect(here == in_thread, "threads agree on whether the library is initialised");
    return here != 0;
}

void pass_round_the_ring(long* word, long value) {
    shmem_barrier_all();
    shmem_long_p(word, value + shmem_my_pe(), next_pe());
    shmem_barrier_all();
    expect(*word == value + previous_pe(), "a put arrives");
}

// A stream that only the end of the process closes.
FILE* left_open(int descriptor, const char* mode) {
    static std::vector<FILE*>& streams = *new std::vector<FILE*>;
    FILE* const stream = descriptor >= 0 ? fdopen(descriptor, mode) : nullptr;
    if (stream == nullptr) {
        fail("a stream can be opened");
    }
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    return streams.emplace_back(stream);
}

int listening_sockets() {
    int count = 0;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
        int listens = 0;
        socklen_t size = sizeof listens;
        int domain = 0;
        getsockopt(std::stoi(entry.path().filename()), SOL_SOCKET, SO_ACCEPTCONN, &listens, &size);
        getsockopt(std::stoi(entry.path().filename()), SOL_SOCKET, SO_DOMAIN, &domain, &size);
        count += domain != AF_UNIX ? listens : 0; // the claim to the rank is no port
    }
    return count;
}

} // namespace

SCENARIO(greet) {
    const Job job;
    pass_round_the_ring(&global, 1);
    std::printf("PE %d of %d\n", shmem_my_pe(), shmem_n_pes());
}

SCENARIO(nested_init) {
    expect(!initialized(), "not initialised at first");
    int provided = -1;
    expect(shmem_init_thread(SHMEM_THREAD_SERIALIZED, &provided) == 0, "init succeeds");
    expect(provided == SHMEM_THREAD_SERIALIZED, "the level is granted");
    start();
    int level = -1;
    shmem_query_thread(&level);
    expect(level == provided, "an inner init keeps the level");
    {
        const Symmetric<long> word;
        const Context ctx;
        shmem_long_p(word, 5, next_pe());
        shmem_finalize();
        expect(initialized() && *word == 5, "an inner finalize is a barrier");
        expect(shmem_ctx_long_g(ctx, word, next_pe()) == 5, "an inner finalize frees nothing");
    }
    shmem_finalize();
    expect(!initialized(), "not initialised in the end");
}

SCENARIO(init_after_finalize) {
    for (long life = 1; life <= 4; ++life) {
        start();
        // What is left over must not use up the heap of the next life.
        auto* const block = static_cast<long*>(shmem_malloc(48 * MiB));
        expect(block != nullptr, "the heap is empty again");
        shmem_team_t team = SHMEM_TEAM_INVALID;
        shmem_ctx_t ctx = SHMEM_CTX_INVALID;
        shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, shmem_n_pes(), nullptr, 0, &team);
        shmem_team_create_ctx(team, 0, &ctx);
        pass_round_the_ring(block, life);
        shmem_ctx_long_atomic_inc(ctx, &global, next_pe());
        shmem_finalize();
        expect(!initialized() && global == life, "finalize completes traffic and keeps static data");
    }
}

SCENARIO(put_right_after_init) {
    shmem_init();
    for (int pe = 0; pe < shmem_n_pes(); ++pe) {
        shmem_long_atomic_inc(&global, pe);
    }
    shmem_long_wait_until(&global, SHMEM_CMP_EQ, shmem_n_pes());
    expect_layout();
    shmem_finalize();
}

SCENARIO(start_pes_finalizes_at_exit) {
    will_exit_without_finalize();
    start_pes(0);
    start_pes(99);
    expect_layout();
    // The others are at their exit by now, and must still be there to answer.
    if (_my_pe() == 0) {
        std::this_thread::sleep_for(300ms);
        expect(shmem_long_atomic_fetch_inc(&global, last_pe()) == 0, "an exiting PE answers");
    }
}

// The root's node is through with a short broadcast, and exiting, while another node still waits for a
// member.
SCENARIO(exit_after_broadcast) {
    will_exit_without_finalize();
    static long sync[SHMEM_BCAST_SYNC_SIZE];
    start_pes(0);
    expect_layout();
    global = _my_pe() == 0 ? 5 : 0;
    if (_my_pe() == last_pe()) {
        std::this_thread::sleep_for(1500ms);
    }
    shmem_broadcast64(&global, &global, 1, 0, 0, 0, _num_pes(), sync);
    expect(global == 5, "the broadcast arrives");
}

SCENARIO(start_pes_then_finalize) {
    start_pes(0);
    start_pes(0);
    expect_layout();
    shmem_finalize();
    expect(!initialized(), "the second start_pes is not counted");
}

SCENARIO(nobody_finalizes) {
    will_exit_without_finalize();
    start();
    pass_round_the_ring(&global, 1);
    std::this_thread::sleep_for(100ms * shmem_my_pe());
}

// UCX's own thread serves its sockets, with tables that its destructor frees. So they must be closed by then,
// even if a thread of the program is still waiting.
SCENARIO(exit_closes_the_network) {
    will_exit_without_finalize();
    static const int inherited = listening_sockets();
    static long released;
    static std::thread waiter;
    std::atexit([] { // runs after the library's handler
        expect(listening_sockets() == inherited, "the network listens no more");
        // Released by a timer, so that meanwhile no thread can act and the checker has reason to look.
        std::signal(SIGALRM, [](int) { std::atomic_ref<long>{released}.store(1); });
        ualarm(300'000, 0);
        waiter.join();
    });
    int provided = 0;
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
    expect_layout();
    static std::atomic<bool> is_waiting;
    waiter = std::thread([] {
        shmem_ctx_t ctx = SHMEM_CTX_INVALID;
        expect(shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx) == 0, "a context can be made");
        shmem_ctx_long_atomic_fetch_inc(ctx, &global, next_pe());
        is_waiting = true;
        shmem_long_wait_until(&released, SHMEM_CMP_NE, 0);
    });
    while (!is_waiting) {
        std::this_thread::yield();
    }
    std::this_thread::sleep_for(300ms);
}

SCENARIO(finalize_with_puts_in_flight) {
    constexpr std::size_t size = 40 * KiB;
    static std::byte inbox[14][size];
    static std::byte outbox[size];
    start();
    const auto me = static_cast<std::size_t>(shmem_my_pe());
    const auto pes = static_cast<std::size_t>(shmem_n_pes());
    expect(pes <= std::size(inbox), "there is an inbox for each PE");
    fill(outbox, me);
    for (int pe = 0; pe < shmem_n_pes(); ++pe) {
        shmem_putmem_nbi(inbox[me], outbox, size, pe);
    }
    std::this_thread::sleep_for(1ms * (scramble(me, std::stoull(argument())) % 20));
    shmem_finalize();
    for (std::size_t pe = 0; pe < pes; ++pe) {
        expect(holds(inbox[pe], pe), "finalize completes puts");
    }
}

SCENARIO(fork_and_system) {
    const Job job;
    pass_round_the_ring(&global, 10);
    const long before = global;
    int parent_has_written[2];
    expect(pipe(parent_has_written) == 0, "pipe");
    const pid_t child = fork();
    if (child == 0) {
        char byte = 0;
        const bool copy_is_private = read(parent_has_written[0], &byte, 1) == 1 && global == before;
        global = -1;
        std::exit(copy_is_private ? 7 : 8);
    }
    global = 99;
    expect(write(parent_has_written[1], "", 1) == 1, "write");
    int status = 0;
    expect(waitpid(child, &status, 0) == child && WIFEXITED(status), "the child exits");
    expect(WEXITSTATUS(status) == 7, "the child sees static data as it was at the fork");
    expect(global == 99, "the child's write stays in the child");

    status = std::system("exit 3");
    expect(WEXITSTATUS(status) == 3, "system works");
    FILE* const output = popen("echo x", "r");
    expect(output != nullptr && std::fgetc(output) == 'x' && pclose(output) == 0, "popen works");
    pass_round_the_ring(&global, 20);
}

// The argument is the status.
SCENARIO(global_exit) {
    start();
    std::atexit(shmem_finalize);
    std::printf("PE %d was here\n", shmem_my_pe());
    shmem_barrier_all();
    switch (shmem_my_pe()) {
    case 0:
        shmem_long_wait_until(&global, SHMEM_CMP_NE, 0);
        break;
    case 1:
        compute_for(1h);
        break;
    case 2:
        shmem_barrier_all();
        break;
    default:
        std::this_thread::sleep_for(50ms);
        std::cout << "last words";
        shmem_global_exit(std::stoi(argument()));
    }
    fail("a PE went on after shmem_global_exit");
}

// The argument says what stands in the way of the exit. A stream of the program's own holds its last words.
SCENARIO(obstructed_global_exit) {
    static std::thread other;
    int provided = 0;
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
    if (shmem_my_pe() != 0) {
        shmem_barrier_all();
    }
    if (argument() == "reader") {
        other = std::thread([] {
            int never_written[2];
            expect(pipe(never_written) == 0, "pipe");
            std::fgetc(left_open(never_written[0], "r"));
        });
        other.detach();
    } else if (argument() == "join") {
        other = std::thread([] { shmem_long_wait_until(&global, SHMEM_CMP_NE, 0); });
        std::atexit([] { other.join(); });
    } else {
        std::atexit(shmem_barrier_all);
    }
    std::this_thread::sleep_for(100ms);
    std::fputs("last words", left_open(dup(STDOUT_FILENO), "w"));
    shmem_global_exit(9);
}

SCENARIO(global_exit_race) {
    start();
    shmem_global_exit(10 + shmem_my_pe());
}

// PE 1 returns from main. The argument says what the others are doing.
SCENARIO(leave_early) {
    start();
    if (shmem_my_pe() == 1 && argument() == "lock") {
        shmem_set_lock(&lock);
    }
    shmem_barrier_all();
    if (shmem_my_pe() == 1) {
        return;
    }
    if (argument() == "barrier") {
        shmem_barrier_all();
    } else if (argument() == "reduce") {
        shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &global, &global, 1);
    } else if (argument() == "wait") {
        shmem_long_wait_until(&global, SHMEM_CMP_NE, 0);
    } else if (argument() == "lock") {
        shmem_set_lock(&lock);
    }
    shmem_finalize();
}

// PE 1 returns. PE 0 waits for a thread of its own, which is parked until a timer's signal.
SCENARIO(leave_unneeded) {
    start();
    if (shmem_my_pe() == 1) {
        return;
    }
    static sem_t alarm_has_rung;
    sem_init(&alarm_has_rung, 0, 0);
    std::signal(SIGALRM, [](int) { sem_post(&alarm_has_rung); });
    alarm(3);
    const std::jthread setter([] {
        while (sem_wait(&alarm_has_rung) != 0) {
        }
        std::atomic_ref(global).store(1);
    });
    shmem_long_wait_until(&global, SHMEM_CMP_EQ, 1);
}

// PE 1 exits with status 3, or is killed if the argument says so.
SCENARIO(die) {
    const Job job;
    if (shmem_my_pe() == 1) {
        if (argument() == "killed") {
            std::raise(SIGKILL);
        }
        std::exit(3);
    }
    for (;;) {
        shmem_long_atomic_fetch_inc(&global, 1);
    }
}

// PE 0 turns to PE 1 once that has gone, by the "old" connection or by a "new" one.
SCENARIO(outlive_a_peer) {
    const Job job;
    global = getpid();
    shmem_barrier_all();
    const auto peer = static_cast<pid_t>(shmem_long_g(&global, 1));
    shmem_barrier_all();
    if (shmem_my_pe() == 1) {
        pause();
    }
    kill(peer, SIGKILL);
    while (kill(peer, 0) == 0) {
        std::this_thread::sleep_for(1ms);
    }
    shmem_ctx_t context = SHMEM_CTX_DEFAULT;
    expect(argument() == "old" || shmem_ctx_create(0, &context) == 0, "a context is made");
    shmem_ctx_long_g(context, &global, 1);
    fail("a dead PE answered");
}

SCENARIO(peer_stops_answering) {
    const Job job;
    global = getpid();
    shmem_barrier_all();
    if (shmem_my_pe() == 0) {
        const Stopped peer(static_cast<pid_t>(shmem_long_g(&global, 1)));
        shmem_long_g(&global, 1);
        fail("a stopped PE answered");
    }
}
