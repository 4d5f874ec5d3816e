// Programs that count what a PE needs for each other PE: calls of PMIx at start-up, and memory.
#include "harness/process.hpp"
#include "scenarios/programs/scenario.hpp"

#include <dlfcn.h>
#include <malloc.h>
#include <pmix.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdio>

using namespace isoshmem::test;

namespace {

std::atomic<long> pmix_gets = 0;
std::atomic<long> pmix_fences = 0;
std::atomic<long> collecting_fences = 0;

// The library is C++, and UCX and PMIx are C, so this counts only ours.
std::atomic<long> bytes_from_new = 0;

bool falls_silent = false; // after the first fence

// PMIx_Fence calls PMIx_Fence_nb.
thread_local bool is_in_fence = false;

void count_fence(std::size_t options) {
    pmix_fences += is_in_fence ? 0 : 1;
    collecting_fences += options != 0 && !is_in_fence ? 1 : 0;
}

} // namespace

extern "C" pmix_status_t PMIx_Get(const pmix_proc_t* proc, const char key[], const pmix_info_t info[],
                                  size_t ninfo, pmix_value_t** val) {
    ++pmix_gets;
    return reinterpret_cast<decltype(&PMIx_Get)>(dlsym(RTLD_NEXT, __func__))(proc, key, info, ninfo, val);
}

extern "C" pmix_status_t PMIx_Fence(const pmix_proc_t procs[], size_t nprocs, const pmix_info_t info[],
                                    size_t ninfo) {
    count_fence(ninfo);
    is_in_fence = true;
    const pmix_status_t status =
        reinterpret_cast<decltype(&PMIx_Fence)>(dlsym(RTLD_NEXT, __func__))(procs, nprocs, info, ninfo);
    is_in_fence = false;
    if (falls_silent && pmix_fences == 1) {
        pause();
    }
    return status;
}

extern "C" pmix_status_t PMIx_Fence_nb(const pmix_proc_t procs[], size_t nprocs, const pmix_info_t info[],
                                       size_t ninfo, pmix_op_cbfunc_t cbfunc, void* cbdata) {
    count_fence(ninfo);
    return reinterpret_cast<decltype(&PMIx_Fence_nb)>(dlsym(RTLD_NEXT, __func__))(procs, nprocs, info, ninfo,
                                                                                  cbfunc, cbdata);
}

#ifndef ISOSHMEM_SANITIZED // a sanitizer has its own
void* operator new(std::size_t size) {
    void* const block = std::malloc(size);
    bytes_from_new += static_cast<long>(malloc_usable_size(block));
    return block;
}

void operator delete(void* block) noexcept {
    bytes_from_new -= static_cast<long>(malloc_usable_size(block));
    std::free(block);
}

void operator delete(void* block, std::size_t) noexcept {
    operator delete(block);
}
#endif

SCENARIO(start_up_is_not_linear) {
    shmem_init();
    const long steps = std::bit_width(static_cast<unsigned>(shmem_n_pes() - 1));
    if (layout().nodes > 1) {
        expect(pmix_fences == 2, "start-up takes two fences");
        // Twice for each neighbour in the tree, once for each in the barrier and the ring, and the job's
        // facts.
        expect(pmix_gets <= 3 * steps + 5, "look-ups grow with the logarithm of the PEs");
    } else {
        expect(collecting_fences == 0, "no fence collects data on one host");
        expect(pmix_gets <= 2L * 16 * ((steps + 3) / 4) && pmix_gets < shmem_n_pes(),
               "so do they on one node");
    }
    shmem_finalize();
}

SCENARIO(one_pe_falls_silent_in_start_up) {
    const char* const rank = std::getenv("PMIX_RANK");
    const char* const silent = std::getenv("SILENT_PE");
    falls_silent = rank != nullptr && silent != nullptr && std::string_view(rank) == silent;
    shmem_init();
}

// Every PE both sends and receives, so this covers both ends of a link. Pools of buffers may grow in any one
// trial, so the least counts.
SCENARIO(memory_for_each_peer) {
    const Job job;
    if (sanitized) {
        std::puts("Skipped: a sanitizer replaces operator new.");
        return;
    }
    static long word;
    constexpr int first_peers = 3;
    long least = LONG_MAX;
    std::array<std::optional<Context>, 4> contexts;
    for (std::optional<Context>& ctx : contexts) {
        const auto use_peers = [handle = shmem_ctx_t(ctx.emplace())](int first, int end) {
            for (int step = first; step < end; ++step) {
                const int pe = (shmem_my_pe() + step) % shmem_n_pes();
                shmem_ctx_long_p(handle, &word, 1, pe);
                shmem_ctx_long_atomic_fetch_inc(handle, &word, pe);
                shmem_ctx_quiet(handle);
                shmem_barrier_all();
            }
        };
        use_peers(1, 1 + first_peers);
        const long before = bytes_from_new;
        use_peers(1 + first_peers, shmem_n_pes());
        least = std::min(least, (bytes_from_new - before) / (shmem_n_pes() - 1 - first_peers));
    }
    // The cost is the same on every PE, but a message that is under way at a reading counts on some.
    std::vector<long> of_all(static_cast<std::size_t>(shmem_n_pes()));
    shmemx_allgather(SHMEM_TEAM_WORLD, of_all.data(), &least, sizeof least);
    std::ranges::sort(of_all);
    least = of_all[of_all.size() / 2];
    if (argument() == "print" && shmem_my_pe() == 0) {
        std::printf("%ld bytes for each peer\n", least);
    }
    // With its entry in the channel's table of links.
    expect(least > 0 && least + long(sizeof(void*)) <= 512, "a peer costs a context at most 512 bytes");
}
