// Programs at the limits of memory, descriptors and job size.
#include "harness/process.hpp"
#include "scenarios/programs/scenario.hpp"

#include <linux/mempolicy.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <thread>

using namespace isoshmem::test;

namespace {

// Passes bytes round the ring at a few places in a block, its very end included.
void touch_sparsely(char* block, std::size_t size) {
    expect(block != nullptr, "the block is granted");
    for (const std::size_t offset : {std::size_t{0}, size / 2, size / 4 * 3, size - 1}) {
        shmem_char_p(block + offset, static_cast<char>(1 + shmem_my_pe()), next_pe());
        shmem_barrier_all();
        expect(block[offset] == 1 + previous_pe(), "a put reaches every part of the block");
    }
}

} // namespace

// The argument is the block's size in bytes.
SCENARIO(one_block) {
    const Job job;
    const std::size_t size = std::stoull(argument());
    auto* const block = static_cast<char*>(shmem_malloc(size));
    touch_sparsely(block, size);
    shmem_free(block);
}

SCENARIO(memory_follows_use) {
    const Job job;
    const std::size_t before = shared_resident_bytes();
    const auto growth_is_below = [&](std::size_t limit) { return shared_resident_bytes() < before + limit; };
    auto* const block = static_cast<char*>(shmem_calloc(1, GiB));
    touch_sparsely(block, GiB);
    expect(growth_is_below(8 * MiB), "a block that is barely touched stays cheap");
    shmem_barrier_all();
    std::memset(block, 1, 32 * MiB);
    expect(!growth_is_below(32 * MiB), "what is touched is committed");
    shmem_free(block);
    shmem_barrier_all();
    expect(growth_is_below(8 * MiB), "a freed block goes back to the system");

    // These get huge pages where the kernel has them, and lose parts of them again.
    for (const std::size_t size : {5 * MiB, 3 * MiB + 1, 6 * MiB}) {
        auto* const zeros = static_cast<char*>(shmem_calloc(size, 1));
        expect(std::count(zeros, zeros + size, 0) == static_cast<std::ptrdiff_t>(size), "calloc gives zeros");
        std::memset(zeros, 1, size);
        shmem_barrier_all();
        touch_sparsely(zeros, size);
        shmem_free(zeros);
    }
}

SCENARIO(dense_ranges_get_huge_pages) {
    const Job job;
    const auto on_huge_pages = [] {
        std::ifstream file("/proc/self/smaps_rollup");
        std::size_t kibibytes = 0;
        for (std::string word; file >> word && word != "ShmemPmdMapped:";) {
        }
        file >> kibibytes;
        return kibibytes * KiB;
    };
    if (!kernel_collapses_shared_memory()) {
        std::puts("Skipped: this kernel gives shared memory no huge pages.");
        shmem_global_exit(0);
    }
    const Symmetric<char> small(4 * MiB);
    small[2 * MiB] = 1;
    const std::size_t before = on_huge_pages();
    expect(before != 0, "the first block gets them as it is allocated");
    constexpr std::size_t dense = 32 * MiB;
    auto* const block = static_cast<volatile char*>(shmem_malloc(GiB));
    const auto touch = [&](std::size_t begin, std::size_t end, std::size_t step) {
        for (std::size_t at = begin; at < end; at += step) {
            block[at] = static_cast<char>(at / step);
        }
    };
    touch(0, dense, 4 * KiB);
    touch(dense, GiB, 256 * KiB);
    expect(on_huge_pages() <= before + 2 * MiB, "a vast block starts on small pages");
    shmem_barrier_all();
    for (std::size_t at = 0; at < dense; at += 4 * KiB) {
        expect(block[at] == static_cast<char>(at / (4 * KiB)), "the data stays");
    }
    expect(on_huge_pages() >= before + dense / 2, "the dense part is on huge pages");
    expect(on_huge_pages() <= before + dense + 2 * MiB, "the sparse part is not");
    shmem_free(const_cast<char*>(block));

    constexpr std::size_t hinted_size = 160 * MiB; // more than gets them with no hint
    auto* const hinted =
        static_cast<char*>(shmem_malloc_with_hints(hinted_size, SHMEM_MALLOC_ATOMICS_REMOTE));
    std::memset(hinted, 1, hinted_size);
    expect(on_huge_pages() >= hinted_size / 2, "a hint brings them at once");
}

// The policy belongs to the pages, so it holds for whichever PE touches them first.
SCENARIO(heap_is_numa_local) {
    const Job job;
    if (syscall(SYS_get_mempolicy, nullptr, nullptr, 0UL, nullptr, 0UL) != 0) {
        std::puts("Skipped: this kernel or container offers no NUMA policies.");
        return;
    }
    const Symmetric<long> word;
    for (void* const address : {static_cast<void*>(word), shmem_ptr(word, next_pe())}) {
        int policy = MPOL_DEFAULT;
        std::array<unsigned long, 16> nodes{};
        expect(syscall(SYS_get_mempolicy, &policy, nodes.data(), 1024UL, address, MPOL_F_ADDR) == 0,
               "the heap is mapped");
        unsigned my_node = 0;
        syscall(SYS_getcpu, nullptr, &my_node, nullptr);
        expect(policy != MPOL_DEFAULT, "the heap has a NUMA policy");
        expect(address != word || (nodes.at(my_node / 64) >> my_node % 64 & 1) != 0,
               "it prefers its PE's node");
    }
}

SCENARIO(fill_256_mib) {
    const Job job;
    auto* const block = static_cast<char*>(shmem_malloc(256 * MiB));
    expect(block != nullptr, "the block is granted");
    std::memset(block, 0x55, 256 * MiB);
    shmem_barrier_all();
    touch_sparsely(block, 256 * MiB);
}

// Needs SHMEM_SYMMETRIC_SIZE=0.25G.
SCENARIO(exhaust_heap) {
    const Job job;
    auto* const block = static_cast<char*>(shmem_malloc(200 * MiB));
    touch_sparsely(block, 200 * MiB);
    expect(shmem_malloc(100 * MiB) == nullptr, "malloc refuses");
    expect(shmem_malloc(SIZE_MAX) == nullptr, "malloc refuses the largest size");
    expect(shmem_calloc(SIZE_MAX / 2 + 2, 2) == nullptr, "calloc refuses a product that wraps round");
    expect(shmem_align(4096, 100 * MiB) == nullptr, "align refuses");
    expect(shmem_realloc(block, 300 * MiB) == nullptr, "realloc refuses");
    expect(block[0] == 1 + previous_pe(), "a refused realloc keeps the block");
    touch_sparsely(static_cast<char*>(shmem_malloc(8)), 8);
}

SCENARIO(empty_heap) {
    static char global[8];
    shmem_init();
    touch_sparsely(global, sizeof global);
    shmem_finalize();
}

SCENARIO(contexts_with_few_descriptors) {
    int provided = 0;
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
    expect_layout();
    static long sum;
    static long created;
    const rlimit few{96, 96};
    expect(setrlimit(RLIMIT_NOFILE, &few) == 0, "setrlimit");
    {
        const auto create_many = [] {
            std::vector<shmem_ctx_t> contexts(50, SHMEM_CTX_DEFAULT);
            for (shmem_ctx_t& ctx : contexts) {
                if (shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx) != 0) {
                    expect(ctx == SHMEM_CTX_INVALID, "a refusal gives the invalid context");
                    continue;
                }
                shmem_ctx_long_atomic_inc(ctx, &sum, next_pe());
                shmem_long_atomic_inc(&created, next_pe());
            }
            std::ranges::for_each(contexts, shmem_ctx_destroy);
        };
        const std::array threads{std::jthread(create_many), std::jthread(create_many),
                                 std::jthread(create_many)};
    }
    shmem_barrier_all();
    expect(sum == created, "every context that was granted works");
    shmem_finalize();
}

SCENARIO(large_job) {
    const Job job;
    const long pes = shmem_n_pes();
    const auto count = static_cast<std::size_t>(pes);
    const Symmetric<long> words(2);
    const Symmetric<long> all(count);
    shmem_long_atomic_add(words, shmem_my_pe(), 0);
    words[1] = shmem_my_pe();
    shmem_barrier_all();
    shmem_long_broadcast(SHMEM_TEAM_WORLD, words, words, 1, 0);
    expect(words[0] == pes * (pes - 1) / 2, "atomics and a broadcast reach across the job");
    shmem_long_fcollect(SHMEM_TEAM_WORLD, all, words + 1, 1);
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, all, all, count);
    for (long pe = 0; pe < pes; ++pe) {
        expect(all[pe] == pe * pes, "fcollect and a reduction are right");
    }
    const Team odd(last_pe(), -2, shmem_n_pes() / 2);
    if (odd.has_me()) {
        words[1] = 1;
        shmem_long_sum_exscan(odd, words + 1, words + 1, 1);
        expect(words[1] == shmem_team_my_pe(odd), "a scan over a team is right");
    }
}

// Prints a digest of sums that depend on the order of their terms. The argument varies when PEs arrive.
SCENARIO(inexact_sums) {
    const Job job;
    const auto me = static_cast<std::uint64_t>(shmem_my_pe());
    std::uint64_t digest = 0;
    for (const std::size_t count : {5UL, 300UL, 50'000UL}) {
        const Symmetric<double> terms(count);
        for (std::size_t i = 0; i < count; ++i) {
            const std::uint64_t bits = scramble(me, i);
            terms[i] =
                std::ldexp(static_cast<double>(static_cast<std::int64_t>(bits)), static_cast<int>(bits % 8));
        }
        std::this_thread::sleep_for(
            std::chrono::milliseconds(scramble(me, count, std::stoull(argument())) % 10));
        shmem_double_sum_reduce(SHMEM_TEAM_WORLD, terms, terms, count);
        for (std::size_t i = 0; i < count; ++i) {
            digest = scramble(digest, std::bit_cast<std::uint64_t>(terms[i]));
        }
    }
    std::printf("%016" PRIx64 "\n", digest);
}
