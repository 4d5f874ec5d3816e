// The route that each operation really takes, as counters show it.
#include "harness/catch.hpp"
#include "harness/pe.hpp"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <cstdarg>
#include <functional>
#include <sstream>

using namespace isoshmem::test;

namespace {

std::atomic<std::uint64_t> kernel_copies = 0;
std::atomic<unsigned long> tracer = 0;

/// Whether anything went by UCX's RMA, by active messages, and by cross-memory attach.
using Traces = std::array<bool, 3>;

Traces traces_left_by(const std::function<void(shmem_ctx_t)>& operation) {
    const Context ctx;
    const std::uint64_t copies_before = kernel_copies;
    operation(ctx);
    shmem_ctx_quiet(ctx);
    return {shmemx_ctx_counter(ctx, SHMEMX_COUNTER_RMA_OPERATIONS) != 0,
            shmemx_ctx_counter(ctx, SHMEMX_COUNTER_AM_OPERATIONS) != 0, kernel_copies != copies_before};
}

bool is_remote(int pe) {
    return layout().node_of(pe) != layout().node_of(shmem_my_pe());
}

// Loads, stores and the mailbox leave none. For memory that is not mapped, that leaves only the mailbox.
Traces traces_of(shmemx_route_t route, int pe) {
    return {route == SHMEMX_ROUTE_RMA, route == SHMEMX_ROUTE_AM && is_remote(pe), route == SHMEMX_ROUTE_CMA};
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
ssize_t process_vm_readv(pid_t process, const iovec* local, unsigned long local_count, const iovec* remote,
                         unsigned long remote_count, unsigned long flags) noexcept {
    ++kernel_copies;
    return syscall(SYS_process_vm_readv, process, local, local_count, remote, remote_count, flags);
}

ssize_t process_vm_writev(pid_t process, const iovec* local, unsigned long local_count, const iovec* remote,
                          unsigned long remote_count, unsigned long flags) noexcept {
    ++kernel_copies;
    return syscall(SYS_process_vm_writev, process, local, local_count, remote, remote_count, flags);
}

int prctl(int option, ...) noexcept {
    va_list list;
    va_start(list, option);
    std::array<unsigned long, 4> arguments{};
    std::ranges::generate(arguments, [&] { return va_arg(list, unsigned long); });
    va_end(list);
    if (option == PR_SET_PTRACER) {
        tracer = arguments[0];
    }
    return static_cast<int>(
        syscall(SYS_prctl, option, arguments[0], arguments[1], arguments[2], arguments[3]));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// The harness has compared the answers of shmemx_data_route and shmemx_atomic_route with the layout.
TEST_CASE("Every operation takes the route that the queries name", "[routes]") {
    constexpr std::size_t count = 4096;
    for (const Segment segment : segments) {
        const Symmetric<long> words(count, segment);
        const Symmetric<std::uint64_t> signal(1, segment);
        std::vector<long> local(count);
        for (int pe = 0; pe < shmem_n_pes() && shmem_my_pe() == 0; ++pe) {
            CAPTURE(segment, pe);
            const Traces data = traces_of(shmemx_data_route(words, pe), pe);
            const Traces atomic = traces_of(shmemx_atomic_route(words, pe), pe);
            // In place of cma, a short transfer takes the mailbox while the target polls that.
            const auto is_short_route = [&](Traces traces) {
                return traces == data || traces == Traces{data[0], data[1], false};
            };
            CHECK(is_short_route(traces_left_by([&](auto ctx) { shmem_ctx_long_p(ctx, words, 1, pe); })));
            CHECK(is_short_route(traces_left_by([&](auto ctx) { shmem_ctx_long_g(ctx, words, pe); })));
            CHECK(traces_left_by([&](auto ctx) {
                      shmem_ctx_long_put_nbi(ctx, words, local.data(), count, pe);
                  }) == data);
            CHECK(traces_left_by([&](auto ctx) {
                      shmem_ctx_long_get_nbi(ctx, local.data(), words, count, pe);
                  }) == data);
            CHECK(traces_left_by(
                      [&](auto ctx) { shmem_ctx_long_iput(ctx, words, local.data(), 2, 3, 9, pe); }) == data);
            CHECK(traces_left_by(
                      [&](auto ctx) { shmem_ctx_long_iget(ctx, local.data(), words, 2, 3, 9, pe); }) == data);
            CHECK(traces_left_by([&](auto ctx) { shmem_ctx_long_atomic_inc(ctx, words, pe); }) == atomic);
            CHECK(traces_left_by([&](auto ctx) { shmem_ctx_long_atomic_swap(ctx, words, 2, pe); }) == atomic);
            CHECK(traces_left_by([&](auto ctx) { shmem_ctx_signal_add(ctx, signal, 1, pe); }) == atomic);

            // Between nodes the data goes where its signal goes.
            const Traces each_its_own_way{atomic[0], false, data[2]};
            CHECK(traces_left_by([&](auto ctx) {
                      shmem_ctx_long_put_signal(ctx, words, local.data(), count, signal, 1, SHMEM_SIGNAL_ADD,
                                                pe);
                  }) == (is_remote(pe) ? atomic : each_its_own_way));
        }
    }
}

TEST_CASE("A window admits only the launcher's processes", "[routes]") {
    const Symmetric<long> word(1, Segment::window);
    if (layout().nodes == 1) {
        CHECK(static_cast<pid_t>(tracer.load()) ==
              (std::getenv("SHMEM_CROSS_MEMORY") != nullptr ? 0 : getppid()));
    }
}

// The agent sends a stream to the slow path for 256 operations when it takes the lock, so the best try
// counts.
TEST_CASE("A stream stays on the hot path", "[hot-path]") {
    constexpr long count = 100'000;
    const Team reversed(last_pe(), -1, shmem_n_pes());
    for (const Segment segment : cross_mapped_segments) {
        const Symmetric<long> words(8, segment);
        std::array<long, 8> local{};
        const auto require_hot = [&](shmem_ctx_t ctx, const auto& operation) {
            long fewest = count;
            for (int attempt = 0; attempt < 20 && fewest > count / 10; ++attempt) {
                const std::uint64_t before = shmemx_ctx_counter(ctx, SHMEMX_COUNTER_SLOW_OPERATIONS);
                for (long i = 0; i < count; ++i) {
                    operation();
                }
                shmem_ctx_quiet(ctx);
                fewest =
                    std::min(fewest, long(shmemx_ctx_counter(ctx, SHMEMX_COUNTER_SLOW_OPERATIONS) - before));
            }
            CHECK(fewest <= count / 10);
        };
        if (shmem_my_pe() == 0 && std::getenv("SHMEM_CHECK") == nullptr) {
            const Context on_team(0, reversed);
            require_hot(on_team, [&] { shmem_ctx_long_p(on_team, words, 1, 0); });
            require_hot(SHMEM_CTX_DEFAULT, [&] { shmem_long_put_nbi(words, local.data(), 8, last_pe()); });
            require_hot(SHMEM_CTX_DEFAULT, [&] { shmem_long_atomic_add(words, 1, last_pe()); });
        }
    }
}

TEST_CASE("Over TCP, a long put is libfabric's own, and UCX's from its version 1.16 on", "[routes]") {
    constexpr std::size_t size = 128 * KiB;
    const Symmetric<std::byte> block(size);
    const std::vector<std::byte> data(size);
    for (int pe = 0; pe < shmem_n_pes() && shmem_my_pe() == 0; ++pe) {
        shmemx_network_info_t info;
        shmemx_network_info(pe, &info);
        std::array<int, 2> version{};
        char dot = 0;
        std::istringstream(info.ucx_version) >> version[0] >> dot >> version[1];
        const bool takes_rma =
            is_remote(pe) && layout().network == Network::automatic &&
            (version >= std::array{1, 16} || std::string_view(shmemx_network()).starts_with("ofi"));
        const auto traces_of_put = [&](std::size_t length) {
            return traces_left_by(
                [&](auto ctx) { shmem_ctx_putmem_nbi(ctx, block, data.data(), length, pe); });
        };
        const shmemx_route_t usual = shmemx_data_route(block, pe);
        CAPTURE(pe, info.ucx_version);
        CHECK(traces_of_put(size - 1) == traces_of(usual, pe));
        CHECK(traces_of_put(size) == traces_of(takes_rma ? SHMEMX_ROUTE_RMA : usual, pe));
    }
}
