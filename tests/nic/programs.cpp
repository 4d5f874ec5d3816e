// Programs that count what the library asks of the model NIC.
#include "harness/process.hpp"
#include "nic/model.hpp"
#include "scenarios/programs/scenario.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include <cstring>
#include <thread>

using namespace isoshmem::test;
using namespace std::chrono_literals;
using isoshmem::model_nic::Counts;

namespace {

Counts counts() {
    return reinterpret_cast<decltype(&model_nic_counts)>(dlsym(RTLD_DEFAULT, "model_nic_counts"))();
}

bool nic_has_mapped(const void* address, std::size_t size) {
    return reinterpret_cast<decltype(&model_nic_has_mapped)>(dlsym(RTLD_DEFAULT, "model_nic_has_mapped"))(
        address, size);
}

/// The calls of UCX that `action` leads to. The agent's tick may add some, so this takes the try with the
/// fewest flushes.
Counts calls_for(const auto& action) {
    std::optional<Counts> fewest;
    for (int attempt = 0; attempt < 50; ++attempt) {
        shmem_quiet();
        const Counts before = counts();
        action();
        const Counts after = counts();
        const Counts made{after.puts - before.puts,
                          after.gets - before.gets,
                          after.atomics - before.atomics,
                          after.flushes - before.flushes,
                          after.fences - before.fences,
                          0,
                          0,
                          0};
        fewest = !fewest || made.flushes < fewest->flushes ? made : fewest;
    }
    return fewest.value_or(Counts{});
}

// As a library that does not know its NIC: a barrier of the test's would hang in a job that is to fail.
struct PlainJob {
    PlainJob() { shmem_init(); }
    PlainJob(const PlainJob&) = delete;
    PlainJob& operator=(const PlainJob&) = delete;
    ~PlainJob() { shmem_finalize(); }
};

long global_words[2];
std::uint64_t global_signal;

// PE 0 calls `write(word, value)`, and then sets a flag. Whoever sees the flag must see the word.
void require_flag_follows(const auto& write) {
    const PlainJob job;
    for (long round = 1; round <= 300; ++round) {
        if (shmem_my_pe() == 0) {
            write(global_words, round);
            round % 2 == 0 ? shmem_fence() : shmem_quiet();
            shmem_long_p(global_words + 1, round, 1);
            // A barrier's read-back would make both visible at once.
            shmem_long_wait_until(global_words + 1, SHMEM_CMP_EQ, round);
        } else {
            shmem_long_wait_until(global_words + 1, SHMEM_CMP_EQ, round);
            expect(global_words[0] == round, "the flag does not overtake the word");
            shmem_long_p(global_words + 1, round, 0);
        }
    }
}

} // namespace

SCENARIO(flag_follows_put) {
    require_flag_follows([](long* word, long value) { shmem_long_p(word, value, 1); });
}

SCENARIO(flag_follows_atomic) {
    require_flag_follows([](long* word, long value) { shmem_long_atomic_set(word, value, 1); });
}

SCENARIO(print_devices) {
    const PlainJob job;
    std::puts(reinterpret_cast<decltype(&model_nic_devices)>(dlsym(RTLD_DEFAULT, "model_nic_devices"))());
}

SCENARIO(nic_fence_saves_round_trips) {
    const Job job;
    const bool fences_puts = argument() == "strong-order";
    const bool has_one_lane = fences_puts || argument() == "one-lane";
    if (shmem_my_pe() != 0) {
        return;
    }
    const Counts fenced = calls_for([] {
        shmem_long_p(global_words, 1, 1);
        shmem_fence();
        shmem_long_p(global_words + 1, 1, 1);
    });
    expect(fenced.puts == 2 && (fenced.flushes == 0) == fences_puts && (fenced.fences == 1) == fences_puts,
           "a fence flushes only where the NIC's own is not safe");
    const Counts signalled = calls_for(
        [] { shmem_long_put_signal(global_words, global_words, 2, &global_signal, 1, SHMEM_SIGNAL_ADD, 1); });
    expect(has_one_lane ? signalled.atomics == 1 && signalled.flushes == 0 : signalled.flushes != 0,
           "a signal is posted with its data only there");
    const Counts completed = calls_for([] { shmem_long_p(global_words, 1, 1), shmem_quiet(); });
    expect(completed.gets == 1 && completed.flushes == (has_one_lane ? 1 : 2), "quiet reads back once");
}

// Each write replaces one that took the other route.
SCENARIO(sessions_batch_on_rdma) {
    const Job job;
    constexpr long count = 50'000;
    const Symmetric<long> words(count);
    const Symmetric<long> sum;
    const Symmetric<std::uint64_t> signal;
    const Context ctx;
    const auto counter = [&](shmemx_counter_t which) { return long(shmemx_ctx_counter(ctx, which)); };
    const bool adds = shmemx_atomic_route(sum, next_pe()) == SHMEMX_ROUTE_AM;
    shmem_ctx_session_start(ctx, SHMEM_CTX_SESSION_BATCH, nullptr, 0);
    for (long i = 0; i < count; ++i) {
        shmem_ctx_long_p(ctx, words + i, i, next_pe());
        if (adds) {
            shmem_ctx_long_atomic_inc(ctx, sum, next_pe());
        }
    }
    shmem_ctx_quiet(ctx);
    expect(counter(SHMEMX_COUNTER_RMA_OPERATIONS) == 0, "short operations take the am route");
    expect(counter(SHMEMX_COUNTER_AM_OPERATIONS) >= 100 * counter(SHMEMX_COUNTER_AM_MESSAGES) || sanitized,
           "a message carries at least 100 operations");
    shmem_barrier_all();
    expect(words[count - 1] == count - 1 && *sum == (adds ? count : 0), "they arrive");
    shmem_barrier_all();

    constexpr std::size_t length = 100;
    for (long round = 1; round <= 200; ++round) {
        const std::vector<long> block(length, round);
        shmem_ctx_long_p(ctx, words, -1, next_pe());
        shmem_ctx_fence(ctx);
        shmem_ctx_long_put(ctx, words, block.data(), length, next_pe());
        shmem_ctx_fence(ctx);
        shmem_ctx_long_p(ctx, words + 1, -round, next_pe());
        round % 2 == 0 ? shmem_ctx_fence(ctx) : shmem_ctx_quiet(ctx);
        shmem_ctx_signal_add(ctx, signal, 1, next_pe());
        shmem_signal_wait_until(signal, SHMEM_CMP_EQ, std::uint64_t(round));
        expect(words[0] == round && words[1] == -round && words[length - 1] == round,
               "order holds across the routes");
        shmem_sync_all();
    }
    expect(counter(SHMEMX_COUNTER_RMA_OPERATIONS) >= 200, "long puts stay on the rma route");
    shmem_ctx_session_stop(ctx);
}

SCENARIO(signal_arrives_while_sender_computes) {
    const Job job;
    const Symmetric<std::byte> data(64 * KiB);
    const Symmetric<std::uint64_t> signal;
    const Context ctx;
    std::vector<std::byte> source(64 * KiB);
    for (std::uint64_t round = 1; round <= 50; ++round) {
        const auto send = [&] {
            fill(source, round);
            shmem_ctx_putmem_signal_nbi(round % 2 == 0 ? ctx : SHMEM_CTX_DEFAULT, data, source.data(),
                                        source.size(), signal, round, SHMEM_SIGNAL_SET, next_pe());
        };
        shmem_my_pe() == 0 ? send() : void();
        while (std::atomic_ref(*signal).load() != round) {
            std::this_thread::yield();
        }
        expect(holds(data.bytes(), round), "the data is there before the signal");
        shmem_my_pe() != 0 ? send() : void();
        shmem_ctx_quiet(ctx);
        shmem_barrier_all();
    }
}

SCENARIO(each_link_takes_its_own_route) {
    const PlainJob job;
    for (int pe = 0; pe < shmem_n_pes(); ++pe) {
        const bool by_tcp = std::min(pe, shmem_my_pe()) == 0 && std::max(pe, shmem_my_pe()) == last_pe();
        expect(pe == shmem_my_pe() ||
                   shmemx_data_route(global_words, pe) == (by_tcp ? SHMEMX_ROUTE_AM : SHMEMX_ROUTE_RMA),
               "data goes by RDMA where the link has it");
        shmem_long_atomic_inc(global_words, pe);
        shmem_long_p(global_words + 1, 7, pe);
    }
    shmem_barrier_all();
    expect(global_words[0] == shmem_n_pes() && global_words[1] == 7, "all arrives");
}

SCENARIO(all_add_to_one_word) {
    const PlainJob job;
    for (int i = 0; i < 500; ++i) {
        shmem_long_atomic_inc(global_words, 0);
    }
    shmem_barrier_all();
    expect(shmem_long_g(global_words, 0) == 500L * shmem_n_pes(), "no update is lost");
}

SCENARIO(idle_job_pings_a_ring) {
    const Job job;
    for (int pe = 0; pe < shmem_n_pes(); ++pe) {
        shmem_long_p(global_words, 1, pe);
    }
    shmem_barrier_all();
    std::this_thread::sleep_for(1500ms); // the barrier's messages are confirmed once
    const long before = counts().active_messages;
    const auto begin = std::chrono::steady_clock::now();
    std::this_thread::sleep_for(3s);
    const long sent = counts().active_messages - before;
    const long beats = 1 + (std::chrono::steady_clock::now() - begin) / 1s;
    expect(sent > 0 && sent <= 2 * beats + 4, "a PE sends one ping and one reply a second");
}

SCENARIO(nic_maps_memory_ahead_of_use) {
    const Job job;
    const bool expected = std::getenv("SHMEM_PREFETCH") == nullptr;
    auto* block = static_cast<std::byte*>(shmem_malloc(MiB));
    expect(nic_has_mapped(block, MiB) == expected, "a block");
    expect(!nic_has_mapped(block + 32 * MiB, 1), "the rest of the heap stays uncommitted");
    block = static_cast<std::byte*>(shmem_realloc(block, 3 * MiB));
    expect(nic_has_mapped(block + MiB, 2 * MiB) == expected, "a block that has grown");
    expect(nic_has_mapped(global_words, sizeof global_words) == expected, "static data");
    const Symmetric<std::byte> window(MiB, Segment::window);
    expect(nic_has_mapped(window, MiB) == expected, "a window");
    expect(nic_has_mapped(shmemx_malloc_local(MiB), MiB) == expected, "a local block");
}

SCENARIO(heap_is_on_huge_pages_when_pinned) {
    const Job job;
    const Counts pinned = counts();
    expect(pinned.pinned_bytes == long(64 * MiB), "the heap is pinned");
    if (!kernel_collapses_shared_memory()) {
        std::puts("Skipped: this kernel gives no huge pages for shared memory.");
        return;
    }
    expect(pinned.pinned_huge_bytes >= pinned.pinned_bytes / 2, "it was on huge pages by then");
}
