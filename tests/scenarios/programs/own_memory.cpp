// Programs whose point is what a window asks of the process around it.
#include "harness/process.hpp"
#include "scenarios/programs/scenario.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

using namespace isoshmem::test;
using namespace std::chrono_literals;

namespace {

// As a container's default profile may.
void forbid_cross_memory_attach() {
    std::array<sock_filter, 5> rules{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
                                      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
                                      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                                      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)}};
    const sock_fprog filter{rules.size(), rules.data()};
    expect(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
               prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0,
           "the filter is installed");
}

} // namespace

SCENARIO(first_window_starts_the_agent) {
    const Job job;
    const int threads = thread_count();
    const Symmetric<long> first(1, Segment::window);
    const Symmetric<long> second(1, Segment::window);
    expect(thread_count() == threads + (layout().nodes == 1 ? 1 : 0), "there is one agent");
    expect(has_mapped("libucp") == layout().data_by_rma(), "only the rma route loads UCX");
    shmem_long_atomic_inc(first, next_pe());
    shmem_barrier_all();
    const std::chrono::nanoseconds before = cpu_time();
    std::this_thread::sleep_for(300ms);
    expect(cpu_time() - before < 100ms, "the agent sleeps");
}

SCENARIO(window_of_a_stopped_pe) {
    const Job job;
    const Symmetric<std::byte> data(MiB, Segment::window);
    const Symmetric<long> counter(1, Segment::window);
    const Symmetric<int> process;
    *process = getpid();
    shmem_barrier_all();
    if (shmem_my_pe() == 0) {
        const Context other;
        std::vector<std::byte> copy(MiB);
        const Stopped stopped(shmem_int_g(process, 1));
        shmem_long_atomic_inc(counter, 1); // returns at once, and holds up no other context
        fill(data.bytes(), 1);
        shmem_ctx_putmem(other, data, data, MiB, 1);
        shmem_ctx_quiet(other);
        shmem_ctx_getmem(other, copy.data(), data, MiB, 1);
        expect(holds(copy, 1), "data needs no help from the target");
    }
    shmem_barrier_all();
    expect(*counter == shmem_my_pe(), "the atomic arrives once the target runs");
}

SCENARIO(kernel_refuses_to_copy) {
    const Job job;
    const Symmetric<std::byte> data(MiB, Segment::window);
    if (shmem_my_pe() != 1) {
        forbid_cross_memory_attach();
    }
    std::vector<std::byte> copy(MiB);
    fill(copy, 1);
    shmem_putmem(data, copy.data(), MiB, next_pe());
    shmem_barrier_all();
    fill(copy, 2);
    shmem_getmem(copy.data(), data, MiB, previous_pe());
    expect(holds(data.bytes(), 1) && holds(copy, 1), "the data arrives");
    expect(shmemx_data_route(data, next_pe()) == (shmem_my_pe() != 1 ? SHMEMX_ROUTE_AM : SHMEMX_ROUTE_CMA),
           "only the PEs that are refused go through the agent");
}

SCENARIO(window_left_open) {
    long word = 0;
    for (long round = 1; round <= 2; ++round) {
        const Job job;
        shmemx_window_t window = SHMEMX_WINDOW_INVALID;
        expect(shmemx_window_create(SHMEM_TEAM_WORLD, &word, sizeof word, &window) == 0,
               "finalize has closed the last");
        expect(shmemx_register(&word, sizeof word) == 0, "a buffer can be registered");
        shmem_long_atomic_inc(&word, next_pe());
    }
    expect(word == 2, "finalize completes what was sent to the window");
}
