// Programs in unusual situations, all on the stand-in. tests/device/judgements.cpp says what each must print.
#include "device/buffers.hpp"

#include <map>

using namespace isoshmem::test;
namespace cuda = isoshmem::cuda;

namespace {

long global[8];
std::uint64_t global_signal;

void expect_host_memory_to_work() {
    shmem_long_p(global, 1 + shmem_my_pe(), next_pe());
    shmem_barrier_all();
    expect(global[0] == 1 + previous_pe(), "host memory works");
}

/// The argument is NAME=VALUE, which PEs from 1 on have in their environment.
void start_with_odd_pes() {
    plug_in_nic();
    start();
    if (const std::size_t equals = argument().find('='); equals != std::string::npos && shmem_my_pe() != 0) {
        setenv(argument().substr(0, equals).c_str(), argument().substr(equals + 1).c_str(), 1);
    }
}

int current_gpu() {
    cuda::Device device = -1;
    cuda::driver().context_device(&device);
    return device;
}

} // namespace

SCENARIO(host_only) {
    const Job job;
    expect_host_memory_to_work();
    expect(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD) == nullptr, "the driver is not loaded");
    expect(isoshmem_inline_v1.segments[0].limit[0] != nullptr, "operations are inlined");
}

SCENARIO(allocation_fails) {
    start_with_odd_pes();
    if (shmem_my_pe() == last_pe()) {
        std::printf("%d GPUs\n", shmemx_device_count());
    }
    for (int attempt = 0; attempt < 3; ++attempt) {
        expect(shmemx_malloc_device(8 * MiB) == nullptr, "every PE gets NULL");
    }
    shmemx_free_device(nullptr);
    expect_host_memory_to_work();
    expect(driver_counts().value_or(isoshmem::stand_in::Counts{}).resources == 0, "nothing is kept");
    shmem_finalize();
}

SCENARIO(smaller_allocation_follows) {
    const Job job;
    expect(shmemx_malloc_device(0) == nullptr, "nothing is allocated for size 0");
    expect(shmemx_malloc_device(SIZE_MAX) == nullptr, "an impossible size gives NULL");
    const Buffer block(MiB, Memory::device_heap);
    shmem_putmem(block, "fine", 4, next_pe());
}

SCENARIO(heap_runs_out) {
    const Job job;
    void* const all = shmemx_malloc_device(MiB);
    expect(all != nullptr && shmemx_malloc_device(1) == nullptr, "the heap has the size that was set");
    shmemx_free_device(all);
    expect(shmemx_malloc_device(MiB) == all, "freed memory is used again");
}

SCENARIO(one_block) {
    start_with_odd_pes();
    {
        const Buffer block(MiB, Memory::device_heap);
        shmem_putmem(block, pattern(MiB, 1).data(), MiB, next_pe());
        shmem_barrier_all();
        expect(load(block, MiB) == pattern(MiB, 1), "the put arrives");
    }
    shmem_finalize();
}

SCENARIO(second_life) {
    for (int life = 0; life < 2; ++life) {
        const GpuJob job;
        const Buffer block(MiB, Memory::device_heap);
        shmem_putmem(block, pattern(MiB, 1).data(), MiB, next_pe());
    }
}

SCENARIO(no_finalize) {
    will_exit_without_finalize();
    start();
    shmem_putmem_nbi(shmemx_malloc_device(8), global, 8, next_pe());
}

/// With an argument, the program has chosen that GPU itself.
SCENARIO(tell_gpu) {
    const Job job;
    if (cuda::Context context = nullptr; !argument().empty() && shmemx_device_count() != 0) {
        cuda::driver().primary_retain(&context, std::stoi(argument()));
        cuda::driver().context_set(context);
    }
    const Buffer block(64, Memory::device_heap);
    std::printf("PE %d has GPU %d\n", shmem_my_pe(), current_gpu());
}

// It calls no shmemx_ routine, and starts CUDA only after shmem_init.
SCENARIO(private_buffers_only) {
    if (argument() == "linked") {
        dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL);
    }
    const Job job;
    int count = 0;
    expect(cuda::driver().device_count(&count) == cuda::Result::not_initialized,
           "shmem_init does not start CUDA");
    expect_host_memory_to_work();
    const Buffer mine(sizeof global, Memory::device);
    store(mine, pattern(sizeof global, 1));
    shmem_barrier_all();
    shmem_putmem(global, mine, sizeof global, next_pe());
    shmem_barrier_all();
    expect(holds(std::as_bytes(std::span(global)), 1), "the put arrives");
}

SCENARIO(touch) {
    const Job job;
    const Buffer block(8, Memory::device_heap);
    *static_cast<volatile std::byte*>(block.data()) = std::byte{1};
}

SCENARIO(sizes_differ) {
    const Job job;
    shmemx_malloc_device(shmem_my_pe() == 1 ? 2000 : 1000);
}

SCENARIO(kinds_differ) {
    const Job job;
    const Buffer block(64, Memory::device_heap);
    shmem_broadcastmem(SHMEM_TEAM_WORLD, global,
                       shmem_my_pe() == 0 ? block.data() : static_cast<void*>(global), 8, 0);
}

/// The argument is the length of a put to a PE whose kernel has faulted.
SCENARIO(target_has_faulted) {
    const Job job;
    const Buffer block(MiB, Memory::device_heap);
    if (shmem_my_pe() == 1) {
        from_stand_in<decltype(stand_in_fault)>("stand_in_fault")();
    }
    shmem_barrier_all();
    if (shmem_my_pe() == 0) {
        shmem_putmem(block, pattern(MiB, 1).data(), std::stoul(argument()), 1);
    }
    shmem_barrier_all();
}

// The stand-in's copies are slow here, so one that nothing waits for is still under way.
SCENARIO(released_buffers_are_complete) {
    const Job job;
    const Buffer block(MiB, Memory::device_heap);
    store(block, pattern(MiB, 1));
    shmem_barrier_all();
    Bytes registered(MiB);
    shmemx_register(registered.data(), MiB);
    shmem_getmem_nbi(registered.data(), block, MiB, next_pe());
    shmemx_deregister(registered.data());
    expect(holds(registered, 1), "deregistration completes a get");

    Bytes exposed(MiB);
    shmemx_window_t window = SHMEMX_WINDOW_INVALID;
    shmemx_window_create(SHMEM_TEAM_WORLD, exposed.data(), MiB, &window);
    shmem_ctx_t ctx = SHMEM_CTX_INVALID;
    shmem_ctx_create(0, &ctx);
    shmem_ctx_getmem_nbi(ctx, exposed.data(), block, MiB, next_pe());
    shmemx_window_destroy(window);
    expect(holds(exposed, 1), "the end of a window completes a get");
}

/// PE 1 does what the argument names.
SCENARIO(misuse) {
    const Job job;
    const Buffer block(4096, Memory::device_heap);
    const Buffer buffer(64, Memory::device);
    auto* const symmetric = reinterpret_cast<long*>(block.data());
    auto* const mine = reinterpret_cast<long*>(buffer.data());
    auto* const signal = reinterpret_cast<std::uint64_t*>(symmetric);
    void* packet = nullptr;
    shmemx_packet_borrow(&packet);
    const std::map<std::string, std::function<void()>> misuses{
        {"atomic", [&] { shmem_long_atomic_add(symmetric, 1, 0); }},
        {"fetch", [&] { shmem_long_atomic_fetch_nbi(mine, global, 0); }},
        {"signal", [&] { shmem_putmem_signal(global, global, 8, signal, 1, SHMEM_SIGNAL_SET, 0); }},
        {"wait", [&] { shmem_long_wait_until(symmetric, SHMEM_CMP_EQ, 1); }},
        {"status", [&] { shmem_long_test_any(global, 2, reinterpret_cast<int*>(mine), SHMEM_CMP_EQ, 1); }},
        {"values", [&] { shmem_long_test_all_vector(global, 2, nullptr, SHMEM_CMP_EQ, mine); }},
        {"lock", [&] { shmem_set_lock(symmetric); }},
        {"reduce", [&] { shmem_long_sum_reduce(SHMEM_TEAM_WORLD, global, symmetric, 1); }},
        {"scan", [&] { shmem_long_sum_inscan(SHMEM_TEAM_WORLD, symmetric, global, 1); }},
        {"allgather", [&] { shmemx_allgather(SHMEM_TEAM_WORLD, mine, global, 8); }},
        {"packet", [&] { shmemx_packet_put(SHMEM_CTX_DEFAULT, symmetric, packet, 8, 0); }},
        {"config",
         [&] {
             shmem_team_get_config(SHMEM_TEAM_WORLD, SHMEM_TEAM_NUM_CONTEXTS,
                                   reinterpret_cast<shmem_team_config_t*>(mine));
         }},
        {"free", [&] { shmem_free(symmetric); }},
        {"free_host", [&] { shmemx_free_device(global); }},
        {"private_dest", [&] { shmem_long_p(mine, 1, 0); }},
        {"private_broadcast", [&] { shmem_long_broadcast(SHMEM_TEAM_WORLD, symmetric, mine, 1, 0); }},
        {"off_the_heap",
         [&] { shmem_putmem_signal(symmetric, global, 2 * GiB, &global_signal, 1, SHMEM_SIGNAL_SET, 0); }},
        {"off_the_buffer", [&] { shmem_putmem(symmetric, mine, 100, 0); }},
        {"off_the_block", [&] { shmem_getmem(global, symmetric + 510, 32, 0); }},
    };
    if (shmem_my_pe() == 1) {
        misuses.at(argument())();
    }
    shmem_barrier_all();
}
