// usage: random_program THREADS SEED...
// Runs a random program on each thread, for each seed. TEST_SEED_OFFSET is added to the seeds.
#include "random/program.hpp"

#include <cstdlib>
#include <string>
#include <thread>

namespace isoshmem::test {
namespace {

void run_programs(Word threads, Word seed) {
    const Symmetric<Word> tally;
    std::deque<Program> programs;
    for (Word thread = 0; thread < threads; ++thread) {
        programs.emplace_back(seed * threads + thread, tally);
    }
    {
        std::vector<std::jthread> others;
        for (Word thread = 1; thread < threads; ++thread) {
            others.emplace_back([&, thread] { programs[thread].run(false); });
        }
        programs.front().run(true);
    }
    shmem_barrier_all();
    Word expected = 0;
    for (; !programs.empty(); programs.pop_back()) {
        expected += programs.back().expected_tally();
    }
    expect(*tally == expected, "atomics of different threads on one word lose no update");
}

} // namespace
} // namespace isoshmem::test

int main(int argc, char** argv) {
    using namespace isoshmem::test;
    expect(argc > 2, "a number of threads and at least one seed are given");
    const Word threads = std::stoull(argv[1]);
    const char* const offset = std::getenv("TEST_SEED_OFFSET");
    shmem_init_thread(threads == 1 ? SHMEM_THREAD_SINGLE : SHMEM_THREAD_MULTIPLE, nullptr);
    expect_layout();
    for (const char* const seed : std::span(argv + 2, argv + argc)) {
        run_programs(threads, std::stoull(seed) + (offset != nullptr ? std::stoull(offset) : 0));
    }
    shmem_finalize();
}
