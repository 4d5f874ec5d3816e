#include "oshverify/measurements.hpp"

namespace isoshmem::oshverify {
namespace {

/// The mean of the last of a series of ever longer bursts, each with the quiet that completes it.
double microseconds_for(const auto& operation) {
    using namespace std::chrono_literals;
    operation(0);
    shmem_quiet();
    for (std::size_t count = 8;; count *= 2) {
        const Clock::time_point start = Clock::now();
        for (std::size_t i = 0; i < count; ++i) {
            operation(i);
        }
        shmem_quiet();
        if (const std::chrono::duration<double, std::micro> elapsed = Clock::now() - start; elapsed > 100ms) {
            return elapsed.count() / static_cast<double>(count);
        }
    }
}

} // namespace

std::vector<Measurement> run_measurements(const Job& job) {
    const int pe = job.target();
    long* const block = job.block;
    constexpr double block_bytes = Job::block_words * sizeof(long);
    const auto put_word = [=](std::size_t i) { shmem_long_p(block + i % Job::block_words, 1, pe); };
    std::vector<Measurement> results{
        {"8-byte get", microseconds_for([=](std::size_t) { shmem_long_g(block, pe); }), "us"},
        {"8-byte put and quiet", microseconds_for([=](std::size_t i) { put_word(i), shmem_quiet(); }), "us"},
        {"fetch-add", microseconds_for([=](std::size_t) { shmem_long_atomic_fetch_inc(block, pe); }), "us"},
        {"1 MiB puts", block_bytes / microseconds_for([=](std::size_t) {
                           shmem_long_put_nbi(block, block, Job::block_words, pe);
                       }),
         "MB/s"},
        {"1 MiB gets", block_bytes / microseconds_for([=](std::size_t) {
                           shmem_long_get(block, block, Job::block_words, pe);
                       }),
         "MB/s"},
        {"8-byte puts", 1 / microseconds_for(put_word), "million/s"},
    };
    shmem_ctx_session_start(SHMEM_CTX_DEFAULT, SHMEM_CTX_SESSION_BATCH, nullptr, 0);
    results.push_back({"8-byte puts in a batching session", 1 / microseconds_for(put_word), "million/s"});
    shmem_ctx_session_stop(SHMEM_CTX_DEFAULT);
    return results;
}

} // namespace isoshmem::oshverify
