// A 64 MiB put between two PEs' device heaps, against the copies that it cannot do without. On one node that
// is a plain copy between the same two addresses; between nodes, the slowest of the staged path's legs.
//
//     oshrun -n 2 [--virtual-nodes 2] device [--quick]
#include "base/backoff.hpp"
#include "device/gpu.hpp"

#include <shmemx.h>

#include <algorithm>

using namespace isoshmem;

namespace {

struct Contender {
    const char* name;
    std::function<void()> run;
    std::vector<double> seconds{};
};

// The driver's own calls, with none of the library's code between.
void plain_copy(std::byte* to, const std::byte* from, std::size_t size) {
    static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
    static const auto copy = reinterpret_cast<cuda::Result (*)(cuda::Address, cuda::Address, std::size_t)>(
        dlsym(driver, "cuMemcpy"));
    static const auto synchronize = reinterpret_cast<cuda::Result (*)()>(dlsym(driver, "cuCtxSynchronize"));
    cuda::check(copy(cuda::address_of(to), cuda::address_of(from), size), "copy");
    cuda::check(synchronize(), "wait for a copy");
}

double median(std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
}

// The first contender is the put. They take turns, and each round gives one ratio.
void compare(std::vector<Contender> contenders, std::size_t size, int rounds, double target) {
    std::vector<double> ratios;
    for (int round = -1; round < rounds; ++round) {
        double slowest_leg = 0;
        for (Contender& contender : contenders) {
            const Clock::time_point start = Clock::now();
            contender.run();
            contender.seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count());
            slowest_leg =
                &contender != contenders.data() ? std::max(slowest_leg, contender.seconds.back()) : 0;
        }
        if (round >= 0) { // the first only warms up
            ratios.push_back(slowest_leg / contenders.front().seconds.back());
        }
    }
    for (const Contender& contender : contenders) {
        fmt::print("{:<28}{:8.2f} GB/s\n", contender.name, double(size) / median(contender.seconds) / 1e9);
    }
    fmt::print("{:<28}{:8.2f}x (from {:.2f} to {:.2f}; the target is {:.2f})\n", "ratio", median(ratios),
               std::ranges::min(ratios), std::ranges::max(ratios), target);
}

bool measure(std::size_t size, int rounds) {
    auto* const source = static_cast<std::byte*>(shmemx_malloc_device(2 * size));
    auto* const on_host = static_cast<std::byte*>(shmem_calloc(1, size));
    if (source == nullptr || on_host == nullptr) {
        return false;
    }
    std::byte* const dest = source + size;
    bool arrived = true;
    if (const int pe = shmem_n_pes() - 1; shmem_my_pe() == 0) {
        const device::Gpu gpu(std::vector{cpus_of(0)});
        std::vector<std::byte> buffer(size);
        const auto pinning = gpu.pin(buffer);
        std::ranges::generate(buffer, [next = 0U]() mutable { return std::byte(++next % 251); });
        const auto copy = [&](std::byte* to, const std::byte* from) {
            return [=] { plain_copy(to, from, size); };
        };
        const auto put = [&](std::byte* to, const std::byte* from) {
            return [=] {
                shmem_putmem(to, from, size, pe);
                shmem_quiet();
            };
        };
        copy(source, buffer.data())();
        put(dest, source)();
        std::vector<std::byte> echo(size);
        shmem_getmem(echo.data(), dest, size, pe);
        arrived = echo == buffer;

        if (auto* const mapped = static_cast<std::byte*>(shmem_ptr(dest, pe))) {
            compare({{"put by IPC", put(dest, source)}, {"device-to-device copy", copy(mapped, source)}},
                    size, 10 * rounds, 0.95);
        } else {
            compare({{shmemx_data_route(dest, pe) == SHMEMX_ROUTE_RMA ? "put by GPUDirect" : "staged put",
                      put(dest, source)},
                     {"copy to the host", copy(buffer.data(), source)},
                     {"put between hosts", put(on_host, buffer.data())},
                     {"copy to the device", copy(source, buffer.data())}},
                    size, rounds, 0.8);
        }
    }
    shmem_barrier_all();
    return arrived;
}

} // namespace

int main(int argc, char** argv) try {
    const bool quick = argc == 2 && std::string_view(argv[1]) == "--quick";
    if (argc > 1 && !quick) {
        fmt::print(stderr, "usage: oshrun -n 2 [--virtual-nodes 2] device [--quick]\n");
        return 2;
    }
    shmem_init();
    if (!measure(quick ? mib : 64 * mib, quick ? 1 : 21)) {
        fail("there is no GPU or no room, or the put has not arrived");
    }
    shmem_finalize();
} catch (const std::exception& error) {
    std::fprintf(stderr, "device: %s\n", error.what());
    return 1;
}
