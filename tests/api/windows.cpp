// What is particular to windows. The tests of each routine run on them as on any other segment.
#include "harness/catch.hpp"
#include "harness/pe.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <deque>
#include <filesystem>
#include <memory>
#include <thread>

using namespace isoshmem::test;

extern "C" long* library_global();
extern "C" long library_array[64];

namespace {

long global[8];

// Each PE puts to, adds to and reads the next one's word.
void require_usable(long* word) {
    *word = 0;
    shmem_barrier_all();
    shmem_long_p(word, 100 + shmem_my_pe(), next_pe());
    shmem_fence();
    shmem_long_atomic_add(word, 1000, next_pe());
    shmem_barrier_all();
    REQUIRE(*word == 1100 + previous_pe());
    REQUIRE(shmem_long_g(word, next_pe()) == 1100 + shmem_my_pe());
    shmem_barrier_all();
}

// The last PE offers `bad`, and the others something good.
int result_when_one_offers(void* bad, std::size_t size) {
    long good = 0;
    shmemx_window_t window = ISOSHMEM_HANDLE(shmemx_window_t, 99);
    const bool offends = shmem_my_pe() == last_pe();
    const int result =
        shmemx_window_create(SHMEM_TEAM_WORLD, offends ? bad : &good, offends ? size : sizeof good, &window);
    REQUIRE(window == SHMEMX_WINDOW_INVALID);
    REQUIRE(shmem_addr_accessible(&good, shmem_my_pe()) == 0);
    return result;
}

class Pages {
public:
    Pages(std::size_t count, int protection, int file = -1)
        : size_(count * page),
          start_(static_cast<std::byte*>(mmap(
              nullptr, size_, protection, file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, file, 0))) {
        REQUIRE(static_cast<void*>(start_) != MAP_FAILED);
    }
    Pages(const Pages&) = delete;
    Pages& operator=(const Pages&) = delete;
    ~Pages() { munmap(start_, size_); }

    std::byte* at(std::size_t index) const { return start_ + index * page; }

    static inline const auto page = static_cast<std::size_t>(getpagesize());

private:
    std::size_t size_;
    std::byte* start_;
};

struct CloseFile {
    void operator()(FILE* file) const { std::fclose(file); }
};

std::unique_ptr<FILE, CloseFile> file_of_one_page() {
    std::string path = std::filesystem::temp_directory_path() / "window-XXXXXX"; // tmpfile ignores TMPDIR
    std::unique_ptr<FILE, CloseFile> file(fdopen(mkstemp(path.data()), "w+"));
    REQUIRE(file != nullptr);
    std::filesystem::remove(path);
    REQUIRE(ftruncate(fileno(file.get()), static_cast<off_t>(Pages::page)) == 0);
    return file;
}

} // namespace

TEST_CASE("A window may be on the stack, from new, in a mapped file or a library's global", "[windows]") {
    long on_stack = 0;
    const auto from_new = std::make_unique<long>();
    const auto file = file_of_one_page();
    const Pages mapped(1, PROT_READ | PROT_WRITE, fileno(file.get()));
    const std::array words{&on_stack, from_new.get(), reinterpret_cast<long*>(mapped.at(0)),
                           library_global()};
    // Neighbours offer different kinds.
    for (std::size_t turn = 0; turn < words.size(); ++turn) {
        long* const word = words.at((turn + static_cast<std::size_t>(shmem_my_pe())) % words.size());
        const Window window(word, sizeof *word);
        require_usable(word);
        REQUIRE(shmem_ptr(word, shmem_my_pe()) == word);
    }
    long in_file = 0;
    REQUIRE(pread(fileno(file.get()), &in_file, sizeof in_file, 0) == sizeof in_file);
    REQUIRE(in_file == 1100 + previous_pe());
}

TEST_CASE("A library's global is accepted even where the linker has moved it into static data", "[windows]") {
    long* const base = library_array + shmem_my_pe() % 8;
    const Window window(base, 8 * sizeof(long));
    require_usable(base + 3);
    require_usable(global);
    REQUIRE(result_when_one_offers(base + 1, 8) == SHMEMX_ERR_OVERLAP);
}

TEST_CASE("Alignment is that of the target's part", "[windows]") {
    alignas(8) std::array<std::byte, 32> bytes{};
    std::byte* const base = bytes.data() + (shmem_my_pe() == 0 ? 0 : 3);
    const Window window(base, 16);
    shmem_long_atomic_add(reinterpret_cast<long*>(base + 8), 1, 0);
    shmem_putmem(base + 1, "abc", 3, next_pe());
    shmem_barrier_all();
    REQUIRE(std::memcmp(base, "\0abc\0", 5) == 0);
    REQUIRE(shmem_long_atomic_fetch(reinterpret_cast<long*>(base + 8), 0) == shmem_n_pes());
}

TEST_CASE("A PE with a short or empty part reaches all of a longer one", "[windows]") {
    const auto pes = static_cast<std::size_t>(shmem_n_pes());
    const std::size_t length = shmem_my_pe() == 0 ? 100 + pes : static_cast<std::size_t>(shmem_my_pe() % 2);
    std::vector<long> room(100 + pes);
    const Window window(room.data(), length * sizeof(long));
    shmem_long_p(&room[100] + shmem_my_pe(), shmem_my_pe() + 1, 0);
    shmem_barrier_all();
    std::vector<long> copy(100 + pes);
    shmem_long_get(copy.data(), room.data(), copy.size(), 0);
    for (std::size_t pe = 0; pe < pes; ++pe) {
        REQUIRE(copy[100 + pe] == static_cast<long>(pe + 1));
        REQUIRE(shmem_addr_accessible(&room[50], static_cast<int>(pe)) == (pe == 0 ? 1 : 0));
    }
}

TEST_CASE("Window addresses reach all of a longer part, though another window follows a short one",
          "[windows]") {
    // PE 0's part of the first window has this many elements, and all other parts have 16.
    for (const std::size_t short_length : {0UL, 4UL}) {
        const std::size_t length = shmem_my_pe() == 0 && last_pe() != 0 ? short_length : 16;
        std::vector<long> words(length + 16);
        const Window first_window(words.data(), length * sizeof(long));
        const Window second_window(&words[length], 16 * sizeof(long));
        long* const first = first_window.address();
        long* const second = second_window.address();
        auto* const signal = reinterpret_cast<std::uint64_t*>(first + 15);
        const int pe = last_pe();
        if (shmem_my_pe() == 0) {
            const std::array<long, 2> two{6, 7};
            const std::array pes{pe, pe};
            const std::array<std::size_t, 2> indices{11, 13};
            shmem_long_p(first + 5, 42, pe);
            shmem_long_p(second + 1, 43, pe);
            shmem_long_put_nbi(first + 6, two.data(), 2, pe);
            shmem_long_iput(first + 10, two.data(), -2, 1, 2, pe);
            shmemx_long_put_indexed(first, two.data(), pes.data(), indices.data(), 2);
            REQUIRE(shmem_long_atomic_fetch_add(first + 9, 9, pe) == 0);
            shmem_long_p(static_cast<long*>(shmemx_address_of(shmemx_offset_of(first) + 32)), 4, pe);
            shmem_long_p(static_cast<long*>(shmemx_address_of(shmemx_offset_of(second))), 44, pe);
            shmem_fence();
            shmem_long_put_signal(first + 14, two.data(), 1, signal, 1, SHMEM_SIGNAL_SET, pe);
        }
        const std::vector<long> expected{0, 0, 0, 0, 4, 42, 6, 7, 7, 9, 6, 6, 0, 7, 6, 1};
        if (shmem_my_pe() == pe) {
            REQUIRE(shmem_signal_wait_until(signal, SHMEM_CMP_NE, 0) == 1);
            REQUIRE(shmem_long_test(first + 5, SHMEM_CMP_EQ, 42) == 1);
            REQUIRE(shmem_long_wait_until_any(second, 16, nullptr, SHMEM_CMP_EQ, 43) == 1);
            REQUIRE(shmem_ptr(first + 5, pe) == &words[5]);
        }
        shmem_barrier_all();
        std::vector<long> right(words.size());
        if (shmem_my_pe() == pe) {
            std::ranges::copy(expected, right.begin());
            right[16] = 44;
            right[17] = 43;
        }
        REQUIRE(words == right);
        std::vector<long> fetched(16);
        shmem_long_get(fetched.data(), first, 16, pe);
        REQUIRE(fetched == expected);
        REQUIRE(shmem_long_g(second + 1, pe) == 43);
        REQUIRE(shmem_addr_accessible(first + 16, pe) == 0);
        shmem_barrier_all();

        // A lock is in this PE's own part, so either of its addresses has one meaning.
        for (long* const lock : {second + 2, &words[length + 2]}) {
            shmem_set_lock(lock);
            shmem_long_p(first + 12, shmem_long_g(first + 12, pe) + 1, pe);
            shmem_clear_lock(lock);
        }
        shmem_barrier_all();
        REQUIRE(shmem_long_g(first + 12, pe) == 2L * shmem_n_pes());
    }
}

TEST_CASE("An address of the program's serves for as long as it has one meaning on the target", "[windows]") {
    const std::size_t length = shmem_my_pe() == 0 ? 4 : 6;
    std::vector<long> words(length + 4);
    long* const second = &words[length];
    const Window first_window(words.data(), length * sizeof(long));
    const Window second_window(second, 4 * sizeof(long));
    require_usable(&words[3]);
    require_usable(second + 2);
    for (int pe = 0; pe < shmem_n_pes(); ++pe) {
        REQUIRE(shmem_addr_accessible(second + 1, pe) == (shmem_my_pe() == 0 && pe != 0 ? 0 : 1));
    }
}

TEST_CASE("An empty part may be NULL", "[windows]") {
    long word = 0;
    const bool has_it = shmem_my_pe() == last_pe();
    const Window window(has_it ? &word : nullptr, has_it ? sizeof word : 0);
    shmem_long_atomic_inc(window.address(), last_pe());
    shmem_barrier_all();
    REQUIRE(word == (has_it ? shmem_n_pes() : 0));
}

TEST_CASE("A short part is refused if a longer one's addresses would be in another segment", "[windows]") {
    const Symmetric<long> on_heap;
    const std::unique_ptr<void, decltype(&shmemx_free_local)> local(shmemx_malloc_local(64),
                                                                    shmemx_free_local);
    // The heap starts on a multiple of 1 GiB.
    void* const before_heap =
        reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(on_heap.data()) / GiB * GiB - 4);
    if (last_pe() != 0) {
        for (void* const base : std::array<void*, 4>{on_heap.data(), before_heap, global, local.get()}) {
            REQUIRE(result_when_one_offers(base, 0) == SHMEMX_ERR_SHORT_PART);
        }
    }
    require_usable(on_heap);
    require_usable(global);
}

TEST_CASE("The addresses past a short part of a library's global are the window's", "[windows]") {
    std::ranges::fill(library_array, 0);
    const bool is_long = shmem_my_pe() == last_pe();
    long* const base = library_array + (is_long ? 8 : 0);
    const Window window(base, (is_long ? 8 : 2) * sizeof(long));
    shmem_long_atomic_inc(base + 5, last_pe());
    shmem_barrier_all();
    REQUIRE(library_array[5] == 0);
    REQUIRE(library_array[13] == (is_long ? shmem_n_pes() : 0));
}

TEST_CASE("A window of size 0 is legal, and has no address", "[windows]") {
    long word = 0;
    const Window at_null(nullptr, 0);
    const Window empty(&word, 0);
    REQUIRE(shmem_addr_accessible(&word, next_pe()) == 0);
    const Window over_it(&word, sizeof word);
    require_usable(&word);
}

TEST_CASE("A window on a team is its members' alone, and outlives the team", "[windows]") {
    std::array<long, 3> words{};
    std::optional<Window> window;
    std::vector<int> members;
    {
        const Team alternate(last_pe(), -2, (shmem_n_pes() + 1) / 2);
        if (alternate.has_me()) {
            members = members_of(alternate);
            window.emplace(words.data(), sizeof words, alternate);
            words[0] = 1;
            shmem_long_sum_reduce(alternate, words.data(), words.data(), 1);
            REQUIRE(words[0] == std::ssize(members));
        }
    }
    if (window) {
        shmem_set_lock(&words[1]);
        shmem_long_p(&words[2], shmem_long_g(&words[2], last_pe()) + 1, last_pe());
        shmem_clear_lock(&words[1]);
        for (int pe = 0; pe < shmem_n_pes(); ++pe) {
            REQUIRE(shmem_addr_accessible(words.data(), pe) == std::ranges::count(members, pe));
        }
    }
    window.reset();
    REQUIRE(words[2] == (shmem_my_pe() == last_pe() ? std::ssize(members) : 0));
}

TEST_CASE("Destroying a window completes the operations of every context", "[windows]") {
    const Context ctx;
    std::vector<long> words(20'000);
    const std::vector<long> ones(words.size() - 1, 1);
    {
        const Window window(words.data(), words.size() * sizeof(long));
        shmem_ctx_long_put_nbi(ctx, &words[1], ones.data(), ones.size(), next_pe());
        for (int i = 0; i < 100; ++i) {
            shmem_ctx_long_atomic_inc(ctx, words.data(), next_pe());
        }
    }
    REQUIRE(words[0] == 100);
    REQUIRE(std::ranges::count(words, 1) == std::ssize(ones));
    REQUIRE(shmem_addr_accessible(words.data(), next_pe()) == 0);
}

TEST_CASE("Long strided transfers are cut at any block size", "[windows]") {
    const Symmetric<std::byte> theirs(MiB, Segment::window);
    for (const std::size_t block : {1UL, 24UL, 5000UL, 40'000UL}) {
        const std::size_t count = std::min(MiB / (block + 3), 3000UL);
        std::vector<std::byte> sent(block * count);
        std::vector<std::byte> back(sent.size());
        fill(sent, block);
        const auto packed = static_cast<std::ptrdiff_t>(block);
        shmem_ibput8(theirs, sent.data(), packed + 3, packed, block, count, next_pe());
        shmem_barrier_all();
        REQUIRE(std::memcmp(theirs + (count - 1) * (block + 3), &sent[(count - 1) * block], block) == 0);
        shmem_ibget8(back.data(), theirs, packed, packed + 3, block, count, next_pe());
        REQUIRE(holds(back, block));
        shmem_barrier_all();
    }
}

TEST_CASE("A range that one PE cannot offer fails on all, with its code", "[windows]") {
    const Pages pages(4, PROT_READ | PROT_WRITE);
    REQUIRE(mprotect(pages.at(1), Pages::page, PROT_READ) == 0);
    REQUIRE(mprotect(pages.at(3), Pages::page, PROT_NONE) == 0);
    const auto file = file_of_one_page();
    const Pages past_its_file(2, PROT_READ | PROT_WRITE, fileno(file.get()));
    const Symmetric<long> on_heap;
    const Symmetric<long> in_window(8, Segment::window);
    const std::unique_ptr<void, decltype(&shmemx_free_local)> local(shmemx_malloc_local(64),
                                                                    shmemx_free_local);

    REQUIRE(result_when_one_offers(pages.at(0), Pages::page + 1) == SHMEMX_ERR_READ_ONLY);
    REQUIRE(result_when_one_offers(const_cast<char*>("constant"), 8) == SHMEMX_ERR_READ_ONLY);
    REQUIRE(result_when_one_offers(pages.at(2), Pages::page + 1) == SHMEMX_ERR_UNMAPPED);
    REQUIRE(result_when_one_offers(nullptr, 8) == SHMEMX_ERR_UNMAPPED);
    REQUIRE(result_when_one_offers(past_its_file.at(0), 2 * Pages::page) == SHMEMX_ERR_UNMAPPED);
    REQUIRE(result_when_one_offers(pages.at(0), SIZE_MAX) == SHMEMX_ERR_LIMIT);
    for (void* const taken : std::array<void*, 4>{on_heap.data(), global, in_window + 7, local.get()}) {
        REQUIRE(result_when_one_offers(taken, 16) == SHMEMX_ERR_OVERLAP);
    }
    require_usable(in_window);

    shmemx_window_t window = SHMEMX_WINDOW_INVALID;
    REQUIRE(shmemx_window_create(SHMEM_TEAM_INVALID, pages.at(0), 8, &window) == SHMEMX_ERR_TEAM);
    shmemx_window_destroy(window);
}

TEST_CASE("An offset in any segment means the same on another PE", "[windows]") {
    for (const Segment segment : segments) {
        const Symmetric<long> words(4, segment);
        std::vector<shmemx_offset_t> offsets(static_cast<std::size_t>(shmem_n_pes()));
        const shmemx_offset_t mine = shmemx_offset_of(words + 1);
        shmemx_allgather(SHMEM_TEAM_WORLD, offsets.data(), &mine, sizeof mine);
        for (const shmemx_offset_t offset : offsets) {
            REQUIRE(shmemx_address_of(offset + sizeof(long)) == words + 2);
        }
    }
    const long on_stack = 0;
    REQUIRE(shmemx_offset_of(&on_stack) == 0);
    REQUIRE(shmemx_address_of(0) == nullptr);
}

TEST_CASE("shmemx_allgather takes private memory of any size", "[windows]") {
    const Team reversed(last_pe(), -1, shmem_n_pes());
    for (const std::size_t size : {0UL, 1UL, 1008UL, 5000UL}) {
        std::vector<std::byte> mine(size);
        std::vector<std::byte> all(size * static_cast<std::size_t>(shmem_n_pes()));
        fill(mine, static_cast<std::uint64_t>(shmem_team_my_pe(reversed)));
        shmemx_allgather(reversed, all.data(), mine.data(), size);
        for (std::size_t rank = 0; rank < static_cast<std::size_t>(shmem_n_pes()); ++rank) {
            REQUIRE(holds(std::span(all).subspan(rank * size, size), rank));
        }
    }
}

TEST_CASE("Threads create, use and destroy windows at once, on different teams", "[threads]") {
    const std::array<Team, 3> teams{Team(0, 1, shmem_n_pes()), Team(0, 1, shmem_n_pes()),
                                    Team(0, 1, shmem_n_pes())};
    std::vector<std::jthread> threads;
    threads.reserve(teams.size());
    for (const Team& team : teams) {
        threads.emplace_back([&team] {
            const Context ctx(SHMEM_CTX_PRIVATE);
            for (long round = 1; round <= scaled(100); ++round) {
                const auto word = std::make_unique<long>();
                const Window window(word.get(), sizeof(long), team);
                shmem_ctx_long_atomic_add(ctx, word.get(), round, next_pe());
                expect(shmem_ctx_long_atomic_fetch(ctx, word.get(), shmem_my_pe()) <= round,
                       "no other window's add arrives");
                shmem_ctx_quiet(ctx);
                shmem_long_wait_until(word.get(), SHMEM_CMP_EQ, round);
            }
        });
    }
}

TEST_CASE("4,096 windows can be open; one more fails on all PEs, which go on", "[window-limits]") {
    std::vector<long> words(4097);
    std::deque<Window> windows;
    for (std::size_t i = 0; i < 4096; ++i) {
        windows.emplace_back(&words[i * 1031 % 4096], sizeof(long));
    }
    REQUIRE(result_when_one_offers(&words[4096], sizeof(long)) == SHMEMX_ERR_LIMIT);
    for (std::size_t i = 0; i < 4096; ++i) {
        shmem_long_p(&words[i], static_cast<long>(i), next_pe());
    }
    shmem_barrier_all();
    for (std::size_t i = 0; i < 4096; ++i) {
        expect(words[i] == static_cast<long>(i), "each put finds its window");
    }
    for (std::size_t i = 0; i < 4096; ++i) {
        expect(shmem_ptr(windows[i].address(), shmem_my_pe()) == &words[i * 1031 % 4096],
               "each window has its own address");
    }
    windows.pop_front();
    windows.emplace_back(&words[4096], sizeof(long));
    require_usable(&words[4096]);
}
