// Jobs for the tests of sockets, and of batches that one PE executes for another.
#include "harness/process.hpp"
#include "scenarios/programs/scenario.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <fstream>
#include <sstream>
#include <thread>

using namespace isoshmem::test;
using namespace std::chrono_literals;

namespace {

// The harness's check of the layout would make links that the counts are to show are not needed.
struct BareJob {
    BareJob() { shmem_init(); }
    BareJob(const BareJob&) = delete;
    BareJob& operator=(const BareJob&) = delete;
    ~BareJob() { shmem_finalize(); }
};

/// A counter of this network namespace's, from the line of names and the line of values.
long tcp_counter(std::string_view wanted) {
    std::ifstream file("/proc/net/snmp");
    std::string names;
    std::string values;
    while (std::getline(file, names) && std::getline(file, values) && !names.starts_with("Tcp:")) {
    }
    std::istringstream name_words(names);
    std::istringstream value_words(values);
    for (std::string name, value; name_words >> name && value_words >> value;) {
        if (name == wanted) {
            return std::stol(value);
        }
    }
    fail("the kernel has no such counter");
}

long counters[4096];
long flag;

} // namespace

SCENARIO(last_descriptor_takes_a_connection) {
    const BareJob job;
    flag = 7;
    shmem_barrier_all();
    if (shmem_my_pe() == 0) {
        const int lowest_free = dup(STDERR_FILENO);
        close(lowest_free);
        const rlimit limit{static_cast<rlim_t>(lowest_free) + 1, static_cast<rlim_t>(lowest_free) + 1};
        expect(setrlimit(RLIMIT_NOFILE, &limit) == 0, "setrlimit");
    }
    shmem_barrier_all();
    if (shmem_my_pe() == 1) {
        shmem_ctx_t context = SHMEM_CTX_INVALID;
        expect(shmem_ctx_create(0, &context) == 0, "a context");
        expect(shmem_ctx_long_g(context, &flag, 0) == 7, "a get over the context's own connection");
    }
    shmem_barrier_all();
}

SCENARIO(name_network) {
    const BareJob job;
    for (int pe = 0; pe < shmem_n_pes(); ++pe) {
        shmem_long_p(counters + shmem_my_pe(), 1, pe);
    }
    shmem_barrier_all();
    expect(std::count(counters, counters + shmem_n_pes(), 1) == shmem_n_pes(), "every put arrives");
    if (shmem_my_pe() == 0) {
        std::ifstream table("/proc/net/tcp");
        const bool is_rma = shmemx_data_route(counters, shmem_n_pes() - 1) == SHMEMX_ROUTE_RMA;
        std::printf("%s\n%s\n%s\n%s", shmemx_network(), has_mapped("libucp") ? "UCX is loaded" : "no UCX",
                    is_rma ? "rma" : "am", (std::ostringstream() << table.rdbuf()).str().c_str());
    }
    shmem_barrier_all();
}

// Every context talks to every PE.
SCENARIO(many_contexts) {
    const BareJob job;
    std::vector<shmem_ctx_t> contexts(100);
    for (shmem_ctx_t& ctx : contexts) {
        expect(shmem_ctx_create(0, &ctx) == 0, "a context is granted");
    }
    for (shmem_ctx_t ctx : contexts) {
        for (int pe = 0; pe < shmem_n_pes(); ++pe) {
            shmem_ctx_long_atomic_fetch_inc(ctx, counters, pe);
        }
    }
    shmem_barrier_all();
    expect(counters[0] == 100L * shmem_n_pes(), "each of them works");
    expect(std::ifstream("/proc/self/status").is_open(), "the program can still open a file");
}

// Adds to random words of all PEs, with a barrier after each 2,000. Prints the remote adds in a TCP segment,
// and the connections.
SCENARIO(spread) {
    const BareJob job;
    constexpr long rounds = 20;
    constexpr long adds = 2000;
    auto* const heap = static_cast<long*>(shmem_calloc(std::size(counters), sizeof(long)));
    static std::array<long, 2> totals;
    auto& [arrived, remote] = totals;
    const long segments_before = tcp_counter("OutSegs");
    shmem_barrier_all();
    for (long round = 0; round < rounds; ++round) {
        for (long i = 0; i < adds; ++i) {
            const std::uint64_t random =
                scramble(std::uint64_t(shmem_my_pe()), std::uint64_t(round), std::uint64_t(i));
            const auto pe = static_cast<int>((random >> 32) % static_cast<unsigned>(shmem_n_pes()));
            remote += layout().node_of(pe) != layout().node_of(shmem_my_pe()) ? 1 : 0;
            shmem_long_atomic_add((round % 2 == 0 ? heap : counters) + random % std::size(counters), pe + 1,
                                  pe);
        }
        shmem_barrier_all();
    }
    const long segments = tcp_counter("OutSegs") - segments_before;
    const long connections = tcp_counter("CurrEstab") / 2;
    for (std::size_t i = 0; i < std::size(counters); ++i) {
        expect((heap[i] + counters[i]) % (shmem_my_pe() + 1) == 0, "no add has reached another PE");
        arrived += (heap[i] + counters[i]) / (shmem_my_pe() + 1);
    }
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, totals.data(), totals.data(), totals.size());
    expect(arrived == rounds * adds * shmem_n_pes(), "every add has arrived");
    if (shmem_my_pe() == 0) {
        std::printf("%ld %ld\n", remote / segments, connections);
    }
}

// Each PE writes its own word of each other PE twice, with a fence between, by every pair of ways.
SCENARIO(paths_keep_order) {
    // The others then send heartbeats before they know who shares a node.
    if (const char* const rank = std::getenv("PMIX_RANK");
        argument() == "late" && rank != nullptr && *rank == '1') {
        std::this_thread::sleep_for(1500ms);
    }
    const BareJob job;
    const auto pes = static_cast<std::size_t>(shmem_n_pes());
    constexpr std::size_t length = 5000;
    const Symmetric<std::uint64_t> filler(length);
    const Symmetric<std::uint64_t> signal;
    const Symmetric<std::uint64_t> in_window(1, Segment::window);
    std::uint64_t value = 0;
    std::vector<std::uint64_t> block(length);
    constexpr int ways = 6;
    const auto write = [&](int way, std::uint64_t* word, int pe) {
        ++value;
        if (way == 0) { // in a stream to all PEs
            for (int other = 0; other < 20; ++other) {
                shmem_uint64_atomic_add(filler, 1, other % shmem_n_pes());
            }
            shmem_uint64_p(word, value, pe);
        } else if (way == 1) {
            shmem_uint64_atomic_swap(word, value, pe);
        } else if (way == 2) {
            shmem_uint64_put_signal(word, &value, 1, signal, 1, SHMEM_SIGNAL_ADD, pe);
        } else if (way == 3) {
            shmem_uint64_put_signal(word, &value, 1, in_window, 1, SHMEM_SIGNAL_ADD, pe);
        } else if (way == 4) {
            block[0] = value;
            shmem_uint64_put(word, block.data(), length, pe);
        } else {
            shmem_ctx_session_start(SHMEM_CTX_DEFAULT, SHMEM_CTX_SESSION_BATCH, nullptr, 0);
            shmem_uint64_p(word, value, pe);
            shmem_ctx_session_stop(SHMEM_CTX_DEFAULT);
        }
    };
    for (const Segment segment : segments) {
        const Symmetric<std::uint64_t> words(pes * length, segment);
        std::uint64_t* const mine = words + static_cast<std::size_t>(shmem_my_pe()) * length;
        for (int pair = 0; pair < ways * ways; ++pair) {
            const int pe = (shmem_my_pe() + 1 + pair) % shmem_n_pes();
            write(pair / ways, mine, pe);
            shmem_fence();
            write(pair % ways, mine, pe);
            pair % 2 == 0 ? shmem_quiet() : shmem_pe_quiet(&pe, 1);
            const Context other;
            expect(shmem_ctx_uint64_g(other, mine, pe) == value, "the later write stays on top");
        }
    }
}

// PE 0 streams to PE 3 through PE 2, which first makes no call, and then is in finalize.
SCENARIO(counterpart_is_elsewhere) {
    const BareJob job;
    const auto stream_and_flag = [](long round) {
        for (long& counter : counters) {
            shmem_long_p(&counter, round, 3);
        }
        shmem_fence();
        shmem_long_p(&flag, round, 3);
    };
    for (long round = 1; round <= 20; ++round) {
        if (shmem_my_pe() == 0) {
            stream_and_flag(round);
            shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
        } else if (shmem_my_pe() == 3) {
            shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
            expect(std::ranges::count(counters, round) == std::ssize(counters),
                   "the flag follows the stream");
            shmem_long_p(&flag, round, 2);
            shmem_long_p(&flag, round, 0);
        }
        while (shmem_my_pe() == 2 && round <= 10 && std::atomic_ref(flag).load() < round) {
            std::this_thread::yield();
        }
    }
}

// Once PE 0 and PE 3 have had a few exchanges, they need neither one's counterpart.
SCENARIO(round_trips_go_direct) {
    const BareJob job;
    static int process;
    process = getpid();
    shmem_barrier_all();
    const int me = shmem_my_pe();
    if (me != 0 && me != 3) {
        return;
    }
    const auto exchange = [&, round = 0L]() mutable {
        for (int count = 0; count < 20; ++count) {
            ++round;
            me == 0 ? shmem_long_p(&flag, round, 3) : void();
            shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
            me == 3 ? shmem_long_p(&flag, round, 0) : void();
            shmem_long_atomic_fetch_inc(counters, 3 - me);
            shmem_long_p(counters + 1, round, 3 - me);
            shmem_quiet();
        }
    };
    auto exchanges = exchange;
    exchanges();
    const Stopped counterpart(shmem_int_g(&process, me == 0 ? 1 : 2));
    exchanges();
    expect(shmem_long_g(counters, 3 - me) == 40, "all arrives");
}
