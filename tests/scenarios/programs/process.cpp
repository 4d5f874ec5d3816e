// The process is the program's: its signals, its memory, its children, its environment and its exit.
#include "harness/process.hpp"
#include "scenarios/programs/scenario.hpp"

#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <thread>

using namespace isoshmem::test;
using namespace std::chrono_literals;

namespace {

long word;

std::vector<std::string> environment() {
    std::vector<std::string> entries;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        entries.emplace_back(*entry);
    }
    return entries;
}

void use_every_kind_of_thread() {
    shmem_ctx_t context = SHMEM_CTX_INVALID;
    expect(shmem_ctx_create(0, &context) == 0, "a context is made");
    shmem_ctx_long_atomic_inc(context, &word, next_pe());
    shmem_ctx_destroy(context);
    long part = 0;
    const Window window(&part, sizeof part);
    shmem_long_atomic_inc(&part, next_pe());
}

void communicate_once(int kind, std::span<long> block) {
    shmem_ctx_t context = SHMEM_CTX_INVALID;
    if (kind == 0) {
        shmem_long_atomic_fetch_add(&word, 1, next_pe());
    } else if (kind == 1) {
        shmem_long_p(&word, 1, next_pe());
    } else if (kind == 2) {
        std::vector<long> copy(block.size());
        shmem_long_get(copy.data(), block.data(), block.size(), next_pe());
    } else if (kind == 3 && shmem_ctx_create(SHMEM_CTX_PRIVATE, &context) == 0) {
        shmem_ctx_long_put_nbi(context, block.data(), block.data(), block.size(), next_pe());
        shmem_ctx_destroy(context);
    } else if (kind == 4) {
        shmem_long_wait_until(&word, SHMEM_CMP_LT, 0);
    } else if (kind == 5) {
        shmem_free(shmem_malloc(64));
    }
}

/// Joins its threads when it is destroyed, as a pool does.
struct Pool {
    std::vector<std::thread> threads;
    ~Pool() {
        for (std::thread& thread : threads) {
            // ThreadSanitizer would wait for the thread to say that it has ended.
            sanitized ? thread.detach() : thread.join();
        }
    }
};

} // namespace

SCENARIO(signals_stay_with_the_program) {
    const Job job;
    use_every_kind_of_thread();
    sigset_t all{};
    sigemptyset(&all);
    constexpr std::array signals{SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGHUP, SIGINT, SIGPIPE};
    for (const int signal : signals) {
        sigaddset(&all, signal);
    }
    sigset_t before{};
    pthread_sigmask(SIG_BLOCK, &all, &before);
    for (const int signal : signals) {
        expect(sigismember(&before, signal) == 0, "the program's thread keeps its mask");
        kill(getpid(), signal);
    }
    std::this_thread::sleep_for(100ms);
    for (int got = 0, left = signals.size(); left > 0; --left) {
        expect(sigwait(&all, &got) == 0, "every signal is still pending");
    }
}

SCENARIO(timer_interrupts_every_call) {
    struct sigaction without_restart{};
    without_restart.sa_handler = [](int) {};
    sigaction(SIGALRM, &without_restart, nullptr);
    const itimerval often{{0, 500}, {0, 500}};
    setitimer(ITIMER_REAL, &often, nullptr);
    const Job job;
    for (int round = 0; round < 20; ++round) {
        use_every_kind_of_thread();
    }
    shmem_barrier_all();
    expect(word == 20, "every atomic has arrived");
}

SCENARIO(environment_stays) {
    const std::vector<std::string> before = environment();
    {
        const Job job;
        use_every_kind_of_thread();
    }
    expect(environment() == before, "the environment is as main found it");
}

// Commits the mappings as mlockall would, which an ordinary user's limit may not allow.
SCENARIO(locking_memory_leaves_the_heaps) {
    const Job job;
    shmem_free(shmem_malloc(300 * MiB));
    auto* const block = static_cast<long*>(shmem_malloc(8 * MiB));
    shmem_long_p(block, 1, next_pe());
    shmem_barrier_all();
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        if (line.find("memfd:isoshmem") != std::string::npos &&
            line.find("static-data") == std::string::npos) {
            const std::uintptr_t begin = std::stoul(line, nullptr, 16);
            const std::uintptr_t end = std::stoul(line.substr(line.find('-') + 1), nullptr, 16);
            constexpr int populate_write = 23;
            madvise(reinterpret_cast<void*>(begin), end - begin, populate_write);
        }
    }
    expect(shared_resident_bytes() >= 8 * MiB, "the block is committed");
    expect(shared_resident_bytes() < std::size_t(shmem_n_pes()) * 32 * MiB, "the rest of the heaps is not");
}

SCENARIO(madvise_zeroes_private_static_data) {
    alignas(64 * KiB) static std::array<long, 8 * KiB> pages;
    shmem_init();
    shmem_long_p(pages.data(), 7, next_pe());
    shmem_barrier_all();
    expect(pages[0] == 7, "the put has arrived");
    expect(madvise(pages.data(), sizeof pages, MADV_DONTNEED) == 0, "madvise succeeds");
    expect(*static_cast<volatile long*>(pages.data()) == 0, "the page holds zeros again");
    shmem_finalize();
}

SCENARIO(job_of_one) {
    shmem_init();
    expect(shmem_my_pe() == 0 && shmem_n_pes() == 1, "a child is PE 0 of 1");
    auto* const block = static_cast<long*>(shmem_calloc(1, sizeof(long)));
    shmem_long_atomic_add(block, 3, 0);
    expect(shmem_long_g(block, 0) == 3, "it has a heap");
    shmem_finalize();
}

SCENARIO(children_are_jobs_of_their_own) {
    const Job job;
    auto* const block = static_cast<long*>(shmem_calloc(1, sizeof(long)));
    const std::string command = std::filesystem::read_symlink("/proc/self/exe").string() + " job_of_one";
    expect(std::system(command.c_str()) == 0, "a program that a PE runs succeeds"); // NOLINT(cert-env33-c)
    const pid_t child = fork();
    if (child == 0) {
        job_of_one();
        _exit(0);
    }
    int status = -1;
    expect(waitpid(child, &status, 0) == child && status == 0, "a forked child succeeds");
    shmem_barrier_all();
    expect(shmem_long_g(block, next_pe()) == 0, "the PEs' heaps are untouched");
}

SCENARIO(freeing_after_finalize) {
    start();
    void* const block = shmem_malloc(64);
    shmem_ctx_t context = SHMEM_CTX_INVALID;
    shmem_team_t team = SHMEM_TEAM_INVALID;
    expect(shmem_ctx_create(0, &context) == 0, "a context is made");
    expect(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, shmem_n_pes(), nullptr, 0, &team) == 0,
           "so is a team");
    shmem_finalize();
    shmem_ctx_destroy(context);
    shmem_team_destroy(team);
    shmem_free(block);
}

SCENARIO(exit_among_threads) {
    static Pool pool;
    int provided = 0;
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
    const std::span block(static_cast<long*>(shmem_malloc(256 * KiB)), 256 * KiB / sizeof(long));
    // They write to the same places on purpose, which ThreadSanitizer would report.
    for (int kind = 0; kind < (sanitized ? 1 : 6); ++kind) {
        pool.threads.emplace_back([=] {
            for (;;) {
                communicate_once(kind, block);
            }
        });
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10 + 7 * shmem_my_pe()));
    std::exit(std::stoi(argument()));
}
