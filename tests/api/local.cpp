// Local allocation.
#include "harness/catch.hpp"
#include "harness/pe.hpp"
#include "harness/process.hpp"

#include <dlfcn.h>

#include <cstring>
#include <thread>

using namespace isoshmem::test;

namespace {

std::span<std::byte> allocate(std::size_t size) {
    auto* const block = static_cast<std::byte*>(shmemx_malloc_local(size));
    expect(block != nullptr && reinterpret_cast<std::uintptr_t>(block) % 16 == 0,
           "there is an aligned block");
    return {block, size};
}

// Allocates and frees at random, and checks that no block disturbs another.
void churn(std::uint64_t seed, std::span<std::span<std::byte>> blocks) {
    for (std::uint64_t step = 0; step < 2000; ++step) {
        std::span<std::byte>& block = blocks[scramble(seed, step, 0) % blocks.size()];
        expect(holds(block, block.size()), "a block keeps its contents");
        shmemx_free_local(block.data());
        const std::uint64_t bits = step % 200 == 0 ? 22 : scramble(seed, step, 1) % 14;
        block = allocate(1 + scramble(seed, step, 2) % (std::size_t{1} << bits));
        fill(block, block.size());
    }
}

} // namespace

TEST_CASE("A local block's offset lets any PE put, get and add, on the heap's routes", "[local]") {
    const Symmetric<shmemx_offset_t> published;
    for (const std::size_t size : {16UL, 100 * KiB, 3 * MiB}) {
        const std::span<std::byte> shifter = allocate(size * static_cast<std::size_t>(shmem_my_pe()) + 1);
        const std::span<std::byte> mine = allocate(size + sizeof(long));
        std::ranges::fill(mine, std::byte{0});
        *published = shmemx_offset_of(mine.data());
        REQUIRE(shmemx_address_of(*published) == mine.data());
        shmem_barrier_all();

        auto* const theirs = static_cast<std::byte*>(shmemx_address_of(shmem_uint64_g(published, next_pe())));
        REQUIRE(shmemx_data_route(theirs, next_pe()) == shmemx_data_route(published, next_pe()));
        REQUIRE(shmemx_atomic_route(theirs, next_pe()) == shmemx_atomic_route(published, next_pe()));
        std::vector<std::byte> data(size);
        fill(data, size);
        shmem_putmem(theirs, data.data(), size, next_pe());
        REQUIRE(shmem_long_atomic_fetch_add(reinterpret_cast<long*>(theirs + size), 7, next_pe()) == 0);
        shmem_long_wait_until(reinterpret_cast<long*>(&mine[size]), SHMEM_CMP_EQ, 7);
        shmem_barrier_all();

        REQUIRE(holds(mine.first(size), size));
        std::ranges::fill(data, std::byte{0});
        shmem_getmem(data.data(), theirs, size, next_pe());
        REQUIRE(holds(data, size));
        if (const auto* const mapped = static_cast<std::byte*>(shmem_ptr(theirs, next_pe()))) {
            REQUIRE(holds({mapped, size}, size));
        }
        shmem_barrier_all();
        shmemx_free_local(mine.data());
        shmemx_free_local(shifter.data());
    }
}

TEST_CASE("Local allocation on one PE leaves the symmetric heap as it is on the others", "[local]") {
    const std::span<std::byte> block = allocate(shmem_my_pe() == 0 ? GiB : 1);
    const Symmetric<shmemx_offset_t> after;
    *after = shmemx_offset_of(after);
    shmem_barrier_all();
    REQUIRE(shmem_uint64_g(after, next_pe()) == *after);
    shmemx_free_local(block.data());
}

TEST_CASE("shmemx_align_local honours every power of two, and refuses anything else", "[local]") {
    for (std::size_t alignment = 1; alignment <= GiB; alignment *= 2) {
        auto* const block = static_cast<char*>(shmemx_align_local(alignment, 24));
        REQUIRE(block != nullptr);
        REQUIRE(reinterpret_cast<std::uintptr_t>(block) % alignment == 0);
        block[23] = 1;
        shmemx_free_local(block);
    }
    for (const std::size_t alignment : {0UL, 24UL, 2 * GiB}) {
        REQUIRE(shmemx_align_local(alignment, 24) == nullptr);
    }
    REQUIRE(shmemx_malloc_local(0) == nullptr);
    shmemx_free_local(nullptr);
}

TEST_CASE("A large local block goes back to the system, and its range serves a larger one", "[local]") {
    const std::size_t resident = shared_resident_bytes();
    // Together these are far more than the area.
    for (std::size_t size = GiB; size < GiB + 40 * MiB; size += MiB) {
        const std::span<std::byte> block = allocate(size);
        std::memset(block.data(), 1, MiB);
        shmemx_free_local(block.data());
    }
    REQUIRE(shared_resident_bytes() < resident + 4 * MiB);
}

TEST_CASE("The program's malloc and operator new are not jemalloc's", "[local]") {
    for (const char* const name : {"malloc", "free", "_Znwm", "_ZdlPv"}) {
        Dl_info library{};
        REQUIRE(dladdr(dlsym(RTLD_DEFAULT, name), &library) != 0);
        REQUIRE(std::strstr(library.dli_fname, "jemalloc") == nullptr);
    }
}

TEST_CASE("Threads allocate at once, and free the blocks of threads that have ended", "[threads]") {
    std::array<std::array<std::span<std::byte>, 64>, 4> blocks{};
    for (std::size_t turn = 0; turn < 5; ++turn) {
        std::vector<std::jthread> threads;
        threads.reserve(blocks.size());
        for (std::size_t thread = 0; thread < blocks.size(); ++thread) {
            threads.emplace_back(churn, scramble(turn, thread),
                                 std::span(blocks.at((thread + turn) % blocks.size())));
        }
    }
    for (const auto& some : blocks) {
        for (const std::span<std::byte> block : some) {
            REQUIRE(holds(block, block.size()));
            shmemx_free_local(block.data());
        }
    }
}
