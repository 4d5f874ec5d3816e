// usage: soak_workload SEED
// A short job that uses every kind of operation and checks the results. It allocates nothing of its own, so
// whatever runs short does so inside the library.
#include "harness/pe.hpp"
#include "soak/stages.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

using namespace isoshmem::test;
using namespace isoshmem::test::soak;

namespace {

constexpr long rounds = 6;
constexpr std::size_t block_size = 96 * KiB;

std::uint64_t seed = 0;
int me = 0;

long counter = 0;
long lock = 0;
long guarded = 0;
long contribution = 0;
long total = 0;
std::uint64_t arrived = 0;
std::array<std::byte, block_size> staging;

void check(bool holds, const char* what) {
    if (!holds) {
        std::fprintf(stderr, "%s of %s on PE %d\n", wrong_result, what, me);
        shmem_global_exit(EXIT_FAILURE);
    }
}

// PEs dawdle for different times, so that a fault finds some inside a call, waiting for the others.
void dawdle(std::uint64_t occasion) {
    usleep(static_cast<useconds_t>(scramble(seed, static_cast<std::uint64_t>(me), occasion) % 12'000));
}

void enter(Stage stage) {
    std::printf("PE %d %s\n", me, announcement_of(stage));
    std::fflush(stdout);
    dawdle(static_cast<std::uint64_t>(stage));
}

std::uint64_t key_of(int pe, long round) {
    return scramble(seed, static_cast<std::uint64_t>(pe), static_cast<std::uint64_t>(round));
}

void pass_block(shmem_ctx_t context, std::byte* block, long round) {
    fill(staging, key_of(me, round));
    shmem_ctx_putmem_signal(context, block, staging.data(), block_size, &arrived, 1, SHMEM_SIGNAL_ADD,
                            next_pe());
    shmem_ctx_quiet(context);
    shmem_signal_wait_until(&arrived, SHMEM_CMP_EQ, static_cast<std::uint64_t>(round));
    check(holds({block, block_size}, key_of(previous_pe(), round)), "a put");
    std::ranges::fill(staging, std::byte{});
    shmem_ctx_getmem(context, staging.data(), block, block_size, next_pe());
    check(holds(staging, key_of(me, round)), "a get");
}

void count(long round) {
    for (int pe = 0; pe < shmem_n_pes(); ++pe) {
        shmem_long_atomic_inc(&counter, pe);
    }
    shmem_set_lock(&lock);
    shmem_long_p(&guarded, shmem_long_g(&guarded, 0) + 1, 0);
    shmem_clear_lock(&lock);
    shmem_barrier_all();
    check(shmem_long_atomic_fetch(&counter, next_pe()) == round * shmem_n_pes(), "atomics");
    check(shmem_long_g(&guarded, 0) == round * shmem_n_pes(), "updates under a lock");
}

void use_window(long round) {
    long word = 0;
    shmemx_window_t window = SHMEMX_WINDOW_INVALID;
    if (shmemx_window_create(SHMEM_TEAM_WORLD, &word, sizeof word, &window) != 0) {
        return; // An error return is a proper answer to a shortage.
    }
    shmem_long_p(&word, round, next_pe());
    shmem_fence();
    shmem_long_atomic_add(&word, me, next_pe());
    shmemx_window_destroy(window);
    check(word == round + previous_pe(), "operations on a window");
}

void combine(long round) {
    contribution = round + me;
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &total, &contribution, 1);
    const long pes = shmem_n_pes();
    check(total == round * pes + pes * (pes - 1) / 2, "a reduction");
    shmem_long_broadcast(SHMEM_TEAM_WORLD, &total, &contribution, 1, last_pe());
    check(total == round + last_pe(), "a broadcast");
}

} // namespace

int main(int argc, char** argv) {
    const char* const rank = std::getenv("PMIX_RANK");
    expect(argc == 2 && rank != nullptr, "oshrun starts this program, with a seed");
    seed = std::strtoull(argv[1], nullptr, 10);
    me = std::atoi(rank);

    enter(Stage::init);
    shmem_init();
    enter(Stage::work);
    expect_layout(cross_mapped_segments);
    shmem_ctx_t context = SHMEM_CTX_DEFAULT;
    for (long round = 1; round <= rounds; ++round) {
        if (round == rounds / 2 + 1) {
            enter(Stage::more_work);
            if (shmem_ctx_create(0, &context) != 0) {
                context = SHMEM_CTX_DEFAULT;
            }
        }
        auto* const block = static_cast<std::byte*>(shmem_malloc(block_size));
        expect(block != nullptr, "the heap has room for one block");
        pass_block(context, block, round);
        count(round);
        use_window(round);
        combine(round);
        shmem_free(block);
    }
    enter(Stage::finalize);
    shmem_finalize();
    enter(Stage::exit);
}
