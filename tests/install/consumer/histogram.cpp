// Needs what Isoshmem::pgas gives: C++20 and the local allocator.
#include <shmem/array.hpp>
#include <shmem/runtime.hpp>

#include <cstdio>

int main() try {
    const shmem::runtime runtime;
    shmem::array<long> bins(2);
    bins.scatter_add(std::vector{0, 1, 1}, 1);
    const long ones = bins[1];
    std::printf("PE %d of %d counts %ld ones\n", shmem::my_pe(), shmem::n_pes(), ones);
    return ones == 2L * shmem::n_pes() ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
