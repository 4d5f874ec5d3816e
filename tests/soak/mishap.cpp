// usage: soak_mishap MISHAP [NUMBER]
// Brings a fault on PE 1 at one exact moment, which the soak meets only by chance.
#include "harness/pe.hpp"
#include "harness/process.hpp"

#include <dlfcn.h>
#include <pmix.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <ucs/debug/log_def.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

using namespace isoshmem::test;
using namespace std::chrono_literals;

namespace {

std::string_view mishap;
long fences_to_go = 0;

// One step of making a connection can hang or be slow: the look-up of the address, or TCP's connect.
bool connect_is_affected = false;
std::atomic<bool> step_hangs = false;
std::atomic<bool> step_is_slow = false;
std::atomic<int> slow_steps = 0;
constexpr auto slow_step = 450ms;

void hold_up_step() {
    while (step_hangs) {
        pause();
    }
    if (step_is_slow) {
        ++slow_steps;
        slow_steps.notify_all();
        std::this_thread::sleep_for(slow_step);
    }
}

bool befalls_me(std::string_view name) {
    const char* const rank = std::getenv("PMIX_RANK");
    return mishap == name && rank != nullptr && std::string_view(rank) == "1";
}

void stop_on(std::string_view name) {
    if (befalls_me(name)) {
        std::raise(SIGSTOP);
    }
}

void limit(int resource, std::size_t value) {
    const rlimit both{value, value};
    expect(setrlimit(resource, &both) == 0, "setrlimit");
}

std::size_t bytes_in_use(std::string_view field) {
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word && word != field;) {
    }
    std::size_t size = 0;
    status >> size;
    return size * KiB;
}

// A new context makes a new connection to PE 1.
void run_short_on_arrival() {
    static long word;
    if (befalls_me("no_file_on_arrival")) {
        limit(RLIMIT_NOFILE, 8);
    }
    shmem_sync_all();
    if (shmem_my_pe() == 0) {
        const Context context;
        shmem_ctx_long_p(context, &word, 1, 1);
    }
}

// In a job of 4 PEs on 2 nodes, PE 1 has no connection to PE 3 yet.
void connect_for_ever() {
    static long word;
    step_hangs = true;
    shmem_long_g(&word, 3);
}

long times_asleep() {
    rusage usage{};
    expect(getrusage(RUSAGE_SELF, &usage) == 0, "getrusage");
    return usage.ru_nvcsw;
}

// PE 1 connects to one PE after another, which may leave the worker's lock hardly ever free. The first PE of
// the other node answers its put meanwhile.
void connect_slowly(shmem_ctx_t context, bool with_puts) {
    static long word;
    const int first = shmem_n_pes() / 2;
    if (with_puts && shmem_my_pe() == first) {
        shmem_long_wait_until(&word, SHMEM_CMP_EQ, 1);
        shmem_long_p(&word, 1, 1);
    }
    if (shmem_my_pe() != 1) {
        return;
    }
    const auto begin = std::chrono::steady_clock::now();
    const long sleeps_before = times_asleep();
    step_is_slow = true;
    for (int pe = first; pe < shmem_n_pes(); ++pe) {
        if (with_puts) {
            shmem_ctx_long_p(context, &word, 1, pe);
        } else {
            shmem_ctx_long_g(context, &word, pe);
        }
    }
    step_is_slow = false;
    const auto elapsed = std::chrono::steady_clock::now() - begin;
    expect(elapsed >= 5s, "the steps together outlast the timeout");
    expect(!with_puts || std::atomic_ref(word).load() == 1, "traffic moves between connections");
    expect(times_asleep() - sleeps_before < elapsed / 2ms, "the agent leaves the cores to the launcher");
}

// The thread that connects holds the worker's lock.
void wait_behind_connecting_thread() {
    static long word;
    step_is_slow = true;
    const std::jthread connecting([] { shmem_long_g(&word, last_pe()); });
    slow_steps.wait(0);
    step_is_slow = false;
    const auto before = cpu_time();
    shmem_long_g(&word, last_pe() - 1);
    expect(cpu_time() - before < slow_step / 2, "the waiting thread leaves the cores to others");
}

// One after another, the steps would keep the last thread for longer than the timeout.
void connect_from_many_threads() {
    static long word;
    step_is_slow = true;
    std::vector<std::jthread> threads;
    for (int pe = shmem_n_pes() / 2; pe < shmem_n_pes(); ++pe) {
        threads.emplace_back([pe] {
            const Context context(SHMEM_CTX_PRIVATE);
            shmem_ctx_long_g(context, &word, pe);
        });
    }
}

// No program can bring these about at will: it takes a shortage at just the moment when UCX needs more.
void log_as_ucx_does(const char* file, const char* line) {
    void* const library = dlopen("libucs.so.0", RTLD_NOW | RTLD_NOLOAD);
    expect(library != nullptr, "UCX is loaded");
    const auto dispatch = reinterpret_cast<decltype(&ucs_log_dispatch)>(dlsym(library, "ucs_log_dispatch"));
    ucs_log_component_config_t component{};
    component.log_level = UCS_LOG_LEVEL_WARN;
    component.file_filter = "*";
    dispatch(file, 1, "", UCS_LOG_LEVEL_WARN, &component, "%s", line);
}

} // namespace

// The closing of the network calls this twice, and the library finds the program's definition first.
extern "C" pmix_status_t PMIx_Fence_nb(const pmix_proc_t procs[], size_t nprocs, const pmix_info_t info[],
                                       size_t ninfo, pmix_op_cbfunc_t cbfunc, void* cbdata) {
    if (--fences_to_go == 0) {
        stop_on("stop_in_finalize");
    }
    const auto real = reinterpret_cast<decltype(&PMIx_Fence_nb)>(dlsym(RTLD_NEXT, "PMIx_Fence_nb"));
    return real(procs, nprocs, info, ninfo, cbfunc, cbdata);
}

extern "C" pmix_status_t PMIx_Get(const pmix_proc_t* proc, const char key[], const pmix_info_t info[],
                                  size_t ninfo, pmix_value_t** val) {
    if (!connect_is_affected) {
        hold_up_step();
    }
    const auto real = reinterpret_cast<decltype(&PMIx_Get)>(dlsym(RTLD_NEXT, "PMIx_Get"));
    return real(proc, key, info, ninfo, val);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
extern "C" int connect(int socket, const sockaddr* address, socklen_t size) {
    if (connect_is_affected) {
        hold_up_step();
    }
    return static_cast<int>(syscall(SYS_connect, socket, address, size));
}

extern "C" pmix_status_t PMIx_Abort(int status, const char msg[], pmix_proc_t procs[], size_t nprocs) {
    while (befalls_me("error_unheard") || befalls_me("global_exit_unheard")) {
        pause();
    }
    const auto real = reinterpret_cast<decltype(&PMIx_Abort)>(dlsym(RTLD_NEXT, "PMIx_Abort"));
    return real(status, msg, procs, nprocs);
}

int main(int argc, char** argv) {
    expect(argc >= 2, "a mishap is named");
    mishap = argv[1];
    const unsigned long amount = argc > 2 ? std::stoul(argv[2]) : 0;
    connect_is_affected = std::getenv("MISHAP_IN_CONNECT") != nullptr;
    if (befalls_me("files")) {
        limit(RLIMIT_NOFILE, amount);
    } else if (befalls_me("address_space")) {
        limit(RLIMIT_AS, bytes_in_use("VmSize:") + amount);
    } else if (befalls_me("data")) {
        limit(RLIMIT_DATA, bytes_in_use("VmData:") + amount);
    }
    if (befalls_me("segment")) {
        std::printf("%d\n", shmget(IPC_PRIVATE, 1, S_IRUSR | S_IWUSR));
        std::fflush(stdout);
        std::raise(static_cast<int>(amount));
    }
    stop_on("stop_before_init");
    if (mishap == "slow_threads" || mishap == "slow_other_thread") {
        int provided = 0;
        expect(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided) == 0, "threads are supported");
    } else {
        shmem_init();
    }
    stop_on("stop_after_init");
    if (mishap == "no_file_on_arrival") {
        run_short_on_arrival();
    } else if (befalls_me("no_buffer_on_arrival")) {
        log_as_ucx_does("tcp/tcp_ep.c", "tcp_ep 0x1: unable to get a buffer from 0x2 memory pool");
    } else if (befalls_me("no_memory_to_connect")) {
        log_as_ucx_does("wireup/address.c", "failed to allocate address list");
    } else if (befalls_me("hanging_step")) {
        connect_for_ever();
    } else if (mishap == "slow_gets" || mishap == "slow_puts") {
        connect_slowly(SHMEM_CTX_DEFAULT, mishap == "slow_puts");
    } else if (mishap == "slow_private_puts") {
        connect_slowly(Context(SHMEM_CTX_PRIVATE), true);
    } else if (befalls_me("slow_other_thread")) {
        wait_behind_connecting_thread();
    } else if (befalls_me("slow_threads")) {
        connect_from_many_threads();
    } else if (befalls_me("error_unheard")) {
        shmem_long_p(nullptr, 0, 0);
    } else if (befalls_me("global_exit_unheard")) {
        shmem_global_exit(3);
    }
    fences_to_go = static_cast<long>(amount);
    shmem_finalize();
    stop_on("stop_after_finalize");
}
