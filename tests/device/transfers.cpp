// Puts and gets between every pairing of host and device memory. Each PE works on the next.
#include "device/buffers.hpp"

#include <cstring>
#include <thread>

using namespace isoshmem::test;
using isoshmem::Blocks;

namespace {

// The tests set SHMEM_DEVICE_PIECE_SIZE to this. The longest size has more pieces than there are packets.
constexpr std::size_t piece = 160 * KiB;
constexpr std::array<std::size_t, 7> sizes{1, 8, 100, 5000, 20'000, piece, 10 * piece + 13};
constexpr std::size_t margin = 24;
constexpr std::size_t capacity = sizes.back() + 2 * margin;

std::uint64_t signal_word = 0;
std::uint64_t round_number = 0;

std::uint64_t key_of(int pe) {
    return scramble(round_number, std::uint64_t(pe));
}

void for_each_pairing(std::size_t size,
                      const std::function<void(const Buffer& local, const Buffer& remote)>& test) {
    for (const Memory local_memory : {Memory::host, Memory::heap, Memory::device, Memory::device_heap}) {
        for (const Memory remote_memory : {Memory::heap, Memory::window, Memory::device_heap}) {
            if (local_memory >= Memory::device || remote_memory >= Memory::device) {
                test(Buffer(size, local_memory), Buffer(size, remote_memory));
            }
        }
    }
}

/// One transfer of `size` bytes, between margins that must stay as they are.
class Trial {
public:
    Trial(const char* name, const Buffer& dest, const Buffer& source, std::size_t size)
        : what_(fmt::format("{} of {} bytes from {} to {}", name, size, source.name(), dest.name())),
          dest_(dest), size_(size) {
        ++round_number;
        store(dest, Bytes(size + 2 * margin));
        store(source + margin, pattern(size, key_of(shmem_my_pe())));
        shmem_barrier_all();
    }

    void expect_from(int pe) const {
        Bytes expected(size_ + 2 * margin);
        fill(std::span(expected).subspan(margin, size_), key_of(pe));
        expect(load(dest_, expected.size()) == expected, what_);
        shmem_sync_all();
    }

private:
    std::string what_;
    const Buffer& dest_;
    std::size_t size_;
};

void try_puts(shmem_ctx_t ctx, const Buffer& local, const Buffer& remote, std::size_t size) {
    std::byte* const dest = remote + margin;
    std::byte* const source = local + margin;
    const int pe = next_pe();
    const auto spoil_source = [&] { store(source, Bytes(size)); };
    const auto await_signal = [] { shmem_signal_wait_until(&signal_word, SHMEM_CMP_EQ, round_number); };
    const auto attempt = [&](const char* name, const auto& put) {
        const Trial trial(name, remote, local, size);
        put();
        trial.expect_from(previous_pe());
    };
    attempt("a put and a fence", [&] {
        shmem_ctx_putmem(ctx, dest, source, size, pe);
        spoil_source();
        shmem_ctx_fence(ctx);
        shmem_ctx_uint64_p(ctx, &signal_word, round_number, pe);
        await_signal();
    });
    attempt("a non-blocking put and a fence", [&] {
        shmem_ctx_putmem_nbi(ctx, dest, source, size, pe);
        shmem_ctx_fence(ctx);
        shmem_ctx_uint64_atomic_set(ctx, &signal_word, round_number, pe);
        await_signal();
        shmem_ctx_quiet(ctx);
    });
    attempt("a non-blocking put and a quiet", [&] {
        shmem_ctx_putmem_nbi(ctx, dest, source, size, pe);
        round_number % 2 == 0 ? shmem_ctx_quiet(ctx) : shmem_ctx_pe_quiet(ctx, &pe, 1);
        spoil_source();
        shmem_sync_all();
    });
    attempt("a non-blocking put and a barrier", [&] {
        shmem_putmem_nbi(dest, source, size, pe);
        shmem_barrier_all();
    });
    attempt("a put with a signal", [&] {
        shmem_ctx_putmem_signal(ctx, dest, source, size, &signal_word, round_number, SHMEM_SIGNAL_SET, pe);
        spoil_source();
        await_signal();
    });
    attempt("a non-blocking put with a signal", [&] {
        shmem_putmem_signal_nbi(dest, source, size, &signal_word, round_number, SHMEM_SIGNAL_SET, pe);
        await_signal();
        shmem_quiet();
    });
}

void try_gets(shmem_ctx_t ctx, const Buffer& local, const Buffer& remote, std::size_t size) {
    const Trial blocking("a get", local, remote, size);
    shmem_getmem(local + margin, remote + margin, size, next_pe());
    blocking.expect_from(next_pe());

    const Trial non_blocking("a non-blocking get", local, remote, size);
    shmem_ctx_getmem_nbi(ctx, local + margin, remote + margin, size, next_pe());
    shmem_ctx_quiet(ctx);
    non_blocking.expect_from(next_pe());
}

struct Shape {
    Blocks blocks;
    std::ptrdiff_t dest_stride;
    std::ptrdiff_t source_stride;
};

void try_strided(const Buffer& dest, const Buffer& source, const Shape& shape, bool puts) {
    const auto [to_start, to_size] =
        isoshmem::extent_of(shape.blocks, shape.dest_stride).value_or(isoshmem::Extent{});
    const auto [from_start, from_size] =
        isoshmem::extent_of(shape.blocks, shape.source_stride).value_or(isoshmem::Extent{});
    ++round_number;
    store(dest, Bytes(to_size + margin));
    store(source, pattern(from_size, key_of(shmem_my_pe())));
    shmem_barrier_all();
    (puts ? shmem_ibput8 : shmem_ibget8)(dest + to_start, source + from_start, shape.dest_stride,
                                         shape.source_stride, shape.blocks.size, shape.blocks.count,
                                         next_pe());
    if (puts) {
        store(source, Bytes(from_size));
        shmem_barrier_all();
    }
    const Bytes arrived = load(dest, to_size + margin);
    Bytes expected(arrived.size());
    isoshmem::copy_blocks(expected.data() + to_start, shape.dest_stride,
                          pattern(from_size, key_of(puts ? previous_pe() : next_pe())).data() + from_start,
                          shape.source_stride, shape.blocks);
    expect(arrived == expected,
           fmt::format("a {} of {} blocks of {} bytes from {} to {}", puts ? "put" : "get",
                       shape.blocks.count, shape.blocks.size, source.name(), dest.name()));
    shmem_barrier_all();
}

} // namespace

SCENARIO(contiguous) {
    const GpuJob job;
    const Context context;
    for_each_pairing(capacity, [&](const Buffer& local, const Buffer& remote) {
        for (const std::size_t size : sizes) {
            try_puts(context, local, remote, size);
            try_gets(context, local, remote, size);
        }
    });
}

SCENARIO(strided) {
    const GpuJob job;
    constexpr std::ptrdiff_t longer = piece + 100;
    const std::array<Shape, 8> shapes{{{{8, 50}, 24, 16},
                                       {{4, 30}, 512, 1024},
                                       {{8, 40}, -16, 8},
                                       {{3, 20}, 3, 0},
                                       {{100, 10}, 100, 100},
                                       {{400, 500}, 512, 400}, // several pieces, and many batches
                                       {{50'000, 7}, 50'001, -60'000},
                                       {{longer, 2}, longer + 7, longer}}};
    for_each_pairing(capacity, [&](const Buffer& local, const Buffer& remote) {
        for (const Shape& shape : shapes) {
            try_strided(remote, local, shape, true);
            try_strided(local, remote, shape, false);
        }
    });
}

// With optimisation these would be inlined, and the CPU would follow the pointers.
SCENARIO(single_values) {
    const GpuJob job;
    const Buffer on_device(64, Memory::device_heap);
    const Buffer mine(64, Memory::device);
    const Symmetric<long> on_heap;
    auto* const word = reinterpret_cast<long*>(on_device.data());
    shmem_long_p(word, 100 + shmem_my_pe(), next_pe());
    shmem_barrier_all();
    const long sent = 100 + previous_pe();
    expect(std::memcmp(load(on_device, sizeof sent).data(), &sent, sizeof sent) == 0,
           "the barrier has completed the put");
    shmem_barrier_all();
    expect(shmem_long_g(word, next_pe()) == 100 + shmem_my_pe(), "g reads what p wrote");
    shmem_putmem(on_heap, word, sizeof(long), next_pe());
    shmem_barrier_all();
    shmem_getmem(mine, on_heap, sizeof(long), next_pe());
    expect(load(mine, sizeof(long)) == load(on_device, sizeof(long)),
           "a short put and get take device buffers");
    shmem_putmem(word, word, sizeof(long), shmem_my_pe());
}

SCENARIO(pointers) {
    const GpuJob job;
    const Buffer first(1, Memory::device_heap);
    const Buffer block(1000, Memory::device_heap);
    expect(reinterpret_cast<std::uintptr_t>(block.data()) % 256 == 0,
           "blocks are aligned as cudaMalloc's are");
    store(block, pattern(1000, key_of(shmem_my_pe())));
    shmem_barrier_all();
    for (int pe = 0; pe < shmem_n_pes(); ++pe) {
        // Without peer access, PEs take the stand-in's two GPUs in turn.
        const bool same_node = layout().node_of(pe) == layout().node_of(shmem_my_pe());
        const bool by_ipc =
            same_node && (std::getenv("STAND_IN_PEER_ACCESS") == nullptr || (pe - shmem_my_pe()) % 2 == 0);
        const shmemx_route_t route = shmemx_data_route(block, pe);
        if (driver_counts()) {
            const bool by_nic = !same_node && std::getenv("STAND_IN_NIC_LIBRARY") != nullptr;
            expect(route == (by_ipc   ? SHMEMX_ROUTE_DIRECT
                             : by_nic ? SHMEMX_ROUTE_RMA
                                      : SHMEMX_ROUTE_AM),
                   "the route suits the layout");
        }
        const auto* const there = static_cast<std::byte*>(shmem_ptr(block + 8, pe));
        expect((there != nullptr) == (route == SHMEMX_ROUTE_DIRECT), "shmem_ptr follows the route");
        expect(there == nullptr || load(there - 8, 1000) == pattern(1000, key_of(pe)),
               "it leads to that PE's block");
        expect(shmem_addr_accessible(block, pe) == 1, "the block is accessible");
        expect(shmemx_atomic_route(block, pe) == SHMEMX_ROUTE_NONE, "atomics have no route");
    }
    shmemx_window_t window = SHMEMX_WINDOW_INVALID;
    for (const Memory memory : {Memory::device, Memory::device_heap}) {
        const Buffer buffer(64, memory);
        expect(shmemx_window_create(SHMEM_TEAM_WORLD, buffer, 64, &window) == SHMEMX_ERR_DEVICE,
               "there is no window on a GPU");
        expect(shmemx_register(buffer, 64) == SHMEMX_ERR_DEVICE, "device memory is not registered by hand");
    }
}

// More threads than there are packets, on one context and on their own.
SCENARIO(threads) {
    const GpuJob job;
    constexpr std::size_t thread_count = 10;
    constexpr std::size_t size = 3 * piece;
    const Buffer remote(thread_count * size, Memory::device_heap);
    const Buffer local(thread_count * size, Memory::device);
    const std::array<Context, 2> contexts{Context(), Context()};
    const auto work = [&](std::size_t thread) {
        shmem_ctx_t ctx = thread < contexts.size() ? contexts.at(thread) : SHMEM_CTX_DEFAULT;
        std::byte* const mine = local + thread * size;
        for (std::uint64_t round = 0; round < 4; ++round) {
            const Bytes sent = pattern(size, scramble(thread, round, std::uint64_t(shmem_my_pe())));
            store(mine, sent);
            shmem_ctx_putmem_nbi(ctx, remote + thread * size, mine, size, next_pe());
            shmem_ctx_quiet(ctx);
            store(mine, Bytes(size));
            shmem_ctx_getmem(ctx, mine, remote + thread * size, size, next_pe());
            expect(load(mine, size) == sent, "a thread gets back what it has put");
        }
    };
    std::vector<std::jthread> workers;
    workers.reserve(thread_count);
    for (std::size_t thread = 0; thread < thread_count; ++thread) {
        workers.emplace_back(work, thread);
    }
}

SCENARIO(unequal_pieces) {
    const char* const rank = std::getenv("PMIX_RANK");
    if (rank != nullptr && std::string_view(rank) == "1") {
        setenv("SHMEM_DEVICE_PIECE_SIZE", "4K", 1);
    }
    const GpuJob job;
    const Buffer local(capacity, Memory::device);
    const Buffer remote(capacity, Memory::device_heap);
    try_puts(SHMEM_CTX_DEFAULT, local, remote, 3 * piece);
    try_gets(SHMEM_CTX_DEFAULT, local, remote, 3 * piece);
}

// Only PE 0 acts, so that every copy by a driver is part of its transfers.
SCENARIO(copies_made) {
    const GpuJob job;
    constexpr long pieces = 10;
    const Buffer remote(pieces * piece, Memory::device_heap);
    const Buffer local(pieces * piece, Memory::device_heap);
    if (shmem_my_pe() == 0) {
        shmem_putmem(remote, local, pieces * piece, last_pe());
        shmem_quiet();
        shmem_getmem(local, remote, pieces * piece, last_pe());
    }
    shmem_barrier_all();
    const auto counts = driver_counts().value_or(isoshmem::stand_in::Counts{-1, -1, -1, -1});
    const shmemx_route_t route = shmemx_data_route(remote, next_pe());
    const long by_ipc = shmem_my_pe() == 0 ? 2 : 0;
    expect(counts.copies == (route == SHMEMX_ROUTE_DIRECT ? by_ipc
                             : route == SHMEMX_ROUTE_RMA  ? 0
                                                          : 2 * pieces),
           "IPC takes one copy, GPUDirect none, and staging one a piece at each end");
    expect(counts.pageable_bytes == 0, "staging uses pinned memory");
    expect(counts.synchronous_allocations == 1, "cudaMemcpy to the heap is over when it returns");
}

SCENARIO(after_memset) {
    const GpuJob job;
    const Buffer remote(piece, Memory::heap);
    namespace cuda = isoshmem::cuda;
    const cuda::Driver& driver = cuda::driver();
    const auto memset =
        from_stand_in<cuda::Result(cuda::Address, unsigned char, std::size_t)>("cuMemsetD8_v2");
    cuda::Address source = 0;
    expect(driver.allocate(&source, piece) == cuda::Result::success, "there is room");
    for (unsigned char value = 1; value <= 3; ++value) {
        expect(memset(source, value, piece) == cuda::Result::success, "the memset starts");
        shmem_putmem(remote, cuda::pointer_to(source), piece, next_pe());
        shmem_barrier_all();
        expect(load(remote, piece) == Bytes(piece, std::byte{value}),
               "a put sends what the memset has written");
        shmem_barrier_all();
    }
    driver.free(source);
    const auto counts = driver_counts();
    expect(!counts || counts->synchronous_allocations == 2,
           "only the first put has waited for the default stream");
}

SCENARIO(pageable_memory) {
    const GpuJob job;
    const Buffer remote(piece, Memory::device_heap);
    const Bytes sent = pattern(piece, 5);
    Bytes received(piece);
    shmem_putmem_nbi(remote, sent.data(), piece, next_pe());
    shmemx_req_h request = SHMEMX_REQ_INVALID;
    shmemx_barrier_all_nb(&request);
    shmemx_req_wait(&request);
    shmem_getmem_nbi(received.data(), remote, piece, previous_pe());
    shmem_quiet();
    expect(received == sent, "both copies are complete");
    const auto blocking_copies = from_stand_in<long()>("stand_in_blocking_copies");
    expect(blocking_copies == nullptr || blocking_copies() == 0,
           "no non-blocking call has waited for a copy");
}
