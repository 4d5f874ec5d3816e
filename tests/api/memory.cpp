// The symmetric heap, static data, and what a PE can learn about the job.
#include "harness/catch.hpp"
#include "harness/pe.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>
#include <thread>

using namespace isoshmem::test;

namespace {

std::uintptr_t number(const void* address) {
    return reinterpret_cast<std::uintptr_t>(address);
}

std::span<std::byte> bytes_at(void* block, std::size_t size) {
    return {static_cast<std::byte*>(block), size};
}

// Proves that every PE means the same block, by having the previous PE fill it.
bool is_symmetric(void* block, std::size_t size) {
    std::vector<std::byte> data(size);
    fill(data, static_cast<std::uint64_t>(shmem_my_pe()));
    shmem_barrier_all();
    shmem_putmem(block, data.data(), size, next_pe());
    shmem_barrier_all();
    return holds(bytes_at(block, size), static_cast<std::uint64_t>(previous_pe()));
}

} // namespace

TEST_CASE("The library says what it is and who takes part", "[memory]") {
    int major = 0;
    int minor = 0;
    shmem_info_get_version(&major, &minor);
    REQUIRE(std::pair(major, minor) == std::pair(1, 6));

    char name[SHMEM_MAX_NAME_LEN];
    std::memset(name, 'x', sizeof name);
    shmem_info_get_name(name);
    REQUIRE(std::string(name, strnlen(name, sizeof name)) == SHMEM_VENDOR_STRING);

    int level = -1;
    shmem_query_thread(&level);
    REQUIRE(level == (uses_default_thread_level() ? SHMEM_THREAD_SERIALIZED : SHMEM_THREAD_MULTIPLE));

    REQUIRE(_my_pe() == shmem_my_pe());
    REQUIRE(_num_pes() == shmem_n_pes());
    for (int pe = -1; pe <= shmem_n_pes(); ++pe) {
        REQUIRE(shmem_pe_accessible(pe) == (pe >= 0 && pe < shmem_n_pes() ? 1 : 0));
    }
}

TEST_CASE("Routines that do nothing leave memory as it is", "[memory]") {
    const Symmetric<long> word;
    *word = 7;
    shmem_pcontrol(0);
    shmem_pcontrol(2, "anything", 1.5);
    shmem_set_cache_inv();
    shmem_set_cache_line_inv(word);
    shmem_udcflush();
    shmem_udcflush_line(word);
    shmem_clear_cache_line_inv(word);
    shmem_clear_cache_inv();
    REQUIRE(*word == 7);
}

TEST_CASE("Every allocation routine gives a symmetric, aligned block", "[memory]") {
    constexpr std::size_t size = 1000;
    const long hints = SHMEM_MALLOC_ATOMICS_REMOTE | SHMEM_MALLOC_SIGNAL_REMOTE;
    for (void* const block :
         {shmem_malloc(size), shmem_malloc_with_hints(size, hints), shmem_calloc(10, size / 10),
          shmem_align(64, size), shmem_realloc(nullptr, size)}) {
        REQUIRE(block != nullptr);
        REQUIRE(number(block) % 64 == 0);
        REQUIRE(is_symmetric(block, size));
        shmem_free(block);
    }
    for (void* const block : {shmalloc(size), shmemalign(256, size), shrealloc(shmalloc(1), size)}) {
        REQUIRE(block != nullptr);
        REQUIRE(is_symmetric(block, size));
        shfree(block);
    }
}

TEST_CASE("Allocating or freeing nothing is not collective", "[memory]") {
    if (shmem_my_pe() == 0) {
        REQUIRE(shmem_malloc(0) == nullptr);
        REQUIRE(shmem_malloc_with_hints(0, 0) == nullptr);
        REQUIRE(shmem_calloc(0, 8) == nullptr);
        REQUIRE(shmem_calloc(8, 0) == nullptr);
        REQUIRE(shmem_align(64, 0) == nullptr);
        shmem_free(nullptr);
    }
    const Symmetric<std::byte> block(100);
    REQUIRE(is_symmetric(block, 100));
}

TEST_CASE("shmem_align aligns the address itself, and refuses what is no power of two", "[memory]") {
    const Symmetric<char> earlier_block;
    for (const std::size_t alignment : {1UL, 2UL, 4UL, 8UL, 4 * KiB, 2 * MiB, 64 * MiB}) {
        CAPTURE(alignment);
        void* const block = shmem_align(alignment, 24);
        REQUIRE(block != nullptr);
        REQUIRE(number(block) % alignment == 0);
        REQUIRE(is_symmetric(block, 24));
        shmem_free(block);
    }
    REQUIRE(shmem_align(0, 24) == nullptr);
    REQUIRE(shmem_align(3, 24) == nullptr);
}

TEST_CASE("Symmetric addresses agree modulo the page size", "[memory]") {
    for (const Segment segment : cross_mapped_segments) {
        const Symmetric<std::size_t> within_page(1, segment);
        *within_page = number(within_page) % 4096;
        shmem_barrier_all();
        REQUIRE(shmem_size_g(within_page, next_pe()) == *within_page);
    }
}

TEST_CASE("shmem_calloc clears used memory, but never a put that follows it at once", "[memory]") {
    constexpr std::size_t count = 8 * KiB;
    for (long round = 1; round <= 200; ++round) {
        auto* const block = static_cast<long*>(shmem_calloc(count, sizeof(long)));
        shmem_long_p(block + count - 1, round, next_pe());
        shmem_barrier_all();
        REQUIRE(block[count - 1] == round);
        REQUIRE(std::count(block, block + count, 0) == count - 1);
        std::memset(block, 0xff, count * sizeof(long));
        shmem_free(block);
    }
}

TEST_CASE("shmem_realloc keeps the contents, with a put that was still on its way", "[memory]") {
    constexpr std::size_t size = 100 * KiB;
    void* block = shmem_malloc(size);
    const Symmetric<char> in_the_way;
    std::vector<std::byte> data(size);
    fill(data, 1);
    if (shmem_my_pe() == 0) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    shmem_putmem_nbi(block, data.data(), size, next_pe());

    block = shmem_realloc(block, 20 * size);
    REQUIRE(block != nullptr);
    std::ranges::fill(data, std::byte{0});
    shmem_getmem(data.data(), block, size, next_pe());
    REQUIRE(holds(data, 1));

    block = shmem_realloc(block, 800);
    REQUIRE(holds(bytes_at(block, 800), 1));
    REQUIRE(is_symmetric(block, 800));
    REQUIRE(shmem_realloc(block, 0) == nullptr);
}

TEST_CASE("Blocks stay apart and symmetric through a random sequence of calls", "[memory]") {
    std::array<std::span<std::byte>, 16> blocks;
    for (std::uint64_t step = 0; step < 200; ++step) {
        const std::size_t slot = scramble(step, 1) % blocks.size();
        const std::size_t size = 1 + scramble(step, 2) % (std::size_t{2} << scramble(step, 3) % 17);
        std::span<std::byte>& block = blocks[slot];
        REQUIRE(holds(block, slot));
        if (step % 3 == 0) {
            shmem_free(block.data());
            block = bytes_at(shmem_align(std::size_t{8} << step % 11, size), size);
        } else {
            const std::size_t kept = std::min(size, block.size());
            block = bytes_at(shmem_realloc(block.data(), size), size);
            REQUIRE(holds(block.first(kept), slot));
        }
        REQUIRE(is_symmetric(block.data(), size));
        fill(block, slot);
    }
    for (const std::span<std::byte> block : blocks) {
        shmem_free(block.data());
    }
}

TEST_CASE("shmem_ptr reaches exactly the PEs of SHMEM_TEAM_SHARED, which are those of the node", "[memory]") {
    for (const Segment segment : cross_mapped_segments) {
        const Symmetric<int> owner(1, segment);
        *owner = shmem_my_pe();
        shmem_barrier_all();
        REQUIRE(shmem_ptr(owner, shmem_my_pe()) == owner.data());

        std::vector<int> node;
        for (int pe = 0; pe < shmem_n_pes(); ++pe) {
            const auto* const copy = static_cast<const int*>(shmem_ptr(owner, pe));
            REQUIRE((copy != nullptr) == (layout().node_of(pe) == layout().node_of(shmem_my_pe())));
            if (copy != nullptr) {
                REQUIRE(*copy == pe);
                REQUIRE(shmem_team_ptr(SHMEM_TEAM_SHARED, owner, static_cast<int>(node.size())) == copy);
                node.push_back(pe);
            }
        }
        REQUIRE(members_of(SHMEM_TEAM_SHARED) == node);
        REQUIRE(shmem_team_ptr(SHMEM_TEAM_INVALID, owner, 0) == nullptr);
    }
}

TEST_CASE("Only symmetric addresses on real PEs are accessible", "[memory]") {
    for (const Segment segment : segments) {
        const Symmetric<long> word(1, segment);
        for (int pe = -1; pe <= shmem_n_pes(); ++pe) {
            REQUIRE(shmem_addr_accessible(word, pe) == shmem_pe_accessible(pe));
        }
        REQUIRE(shmemx_data_route(word, shmem_n_pes()) == SHMEMX_ROUTE_NONE);
    }
    const long on_stack = 0;
    const auto from_new = std::make_unique<long>();
    for (const long* const address : std::array<const long*, 3>{&on_stack, from_new.get(), nullptr}) {
        REQUIRE(shmem_addr_accessible(address, next_pe()) == 0);
        REQUIRE(shmem_ptr(address, next_pe()) == nullptr);
        REQUIRE(shmemx_data_route(address, next_pe()) == SHMEMX_ROUTE_NONE);
        REQUIRE(shmemx_atomic_route(address, next_pe()) == SHMEMX_ROUTE_NONE);
    }
}

TEST_CASE("The heap's usage follows allocation", "[memory]") {
    const auto usage = [] {
        shmemx_heap_usage_t now{};
        shmemx_heap_usage(&now);
        return now;
    };
    const shmemx_heap_usage_t before = usage();
    void* const all_but_a_line = shmem_malloc(before.largest_free - 64);
    REQUIRE(all_but_a_line != nullptr);
    REQUIRE(usage().in_use == before.in_use + before.largest_free - 64);
    REQUIRE(usage().largest_free <= before.size - usage().in_use);
    shmem_free(all_but_a_line);
    REQUIRE(usage().size == before.size);
    REQUIRE(usage().in_use == before.in_use);
    REQUIRE(usage().largest_free == before.largest_free);
}
