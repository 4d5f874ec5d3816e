// Programs that link the local allocator.
#include "harness/process.hpp"
#include "scenarios/programs/scenario.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <thread>

using namespace isoshmem::test;

SCENARIO(local_life_cycle) {
    for (std::uint64_t round = 0; round < 3; ++round) {
        void* outlives_finalize = nullptr;
        {
            const Job job;
            const std::span large(static_cast<std::byte*>(shmemx_malloc_local(9 * MiB)), 9 * MiB);
            fill(large, round);
            std::jthread([&] { outlives_finalize = shmemx_malloc_local(100); }).join();
            shmemx_free_local(shmemx_malloc_local(100));
            expect(shmemx_offset_of(outlives_finalize) != 0, "a block is in this init's area");

            const pid_t child = fork();
            if (child == 0) {
                shmemx_free_local(large.data());
                _exit(0);
            }
            int status = 1;
            waitpid(child, &status, 0);
            expect(status == 0 && holds(large, round),
                   "a forked child's free leaves the parent's block alone");
        }
        shmemx_free_local(outlives_finalize);
    }
}

SCENARIO(pages_are_touched) {
    const Job job;
    const std::size_t before = shared_resident_bytes();
    shmem_malloc(16 * MiB);
    expect(shared_resident_bytes() >= before + 15 * MiB, "a symmetric block is committed");
    shmemx_malloc_local(16 * MiB);
    expect(shared_resident_bytes() >= before + 31 * MiB, "a local block is committed");
}

// With an area of 32 MiB.
SCENARIO(exhaust_local_area) {
    const Job job;
    if (shmem_my_pe() == 0) {
        expect(shmemx_malloc_local(SIZE_MAX) == nullptr, "a vast block gives NULL");
        void* const whole = shmemx_malloc_local(32 * MiB);
        expect(whole != nullptr && shmemx_malloc_local(1) == nullptr, "one block takes the whole area");
        shmemx_free_local(whole);

        std::vector<void*> blocks;
        std::jthread([&] {
            while (void* const block = shmemx_malloc_local(1000)) {
                blocks.push_back(block);
            }
            std::ranges::for_each(blocks, shmemx_free_local);
        }).join();
        expect(blocks.size() > 30'000, "small blocks fill the area");
        expect(shmemx_malloc_local(2000) != nullptr, "what another thread's arena has freed can be had");
    }
}

SCENARIO(free_local_wrongly) {
    const Job job;
    if (shmem_my_pe() == 1) {
        auto* const small = static_cast<char*>(shmemx_malloc_local(100));
        void* const large = shmemx_malloc_local(4 * MiB);
        void* const freed = argument() == "large" ? large : small;
        if (argument() == "inside" || argument() == "foreign") {
            shmemx_free_local(argument() == "inside" ? small + 32 : std::make_unique<char>().get());
        } else {
            shmemx_free_local(freed);
            shmemx_free_local(freed);
        }
    }
}

SCENARIO(malloc_local_before_init) {
    shmemx_malloc_local(8);
}
