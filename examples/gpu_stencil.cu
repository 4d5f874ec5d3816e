// Heat diffusion on a ring of GPUs. Each PE holds a band of rows in the device heap, and puts its edge rows
// straight into its neighbours' halos, each with a signal. The interior is computed while they travel.
//
//     nvcc -ccbin oshc++ gpu_stencil.cu -o gpu_stencil
#include <shmemx.h>

#include <cmath>
#include <cstdio>
#include <vector>

namespace {

constexpr int rows = 512; // on each PE, with a halo row above and below
constexpr int columns = 1024;
constexpr int steps = 200;
constexpr double rate = 0.2;
constexpr size_t cells = size_t{rows + 2} * columns;

// Signals live in host memory. Each counts the halo rows that have come from one side.
uint64_t from_above;
uint64_t from_below;

void check(cudaError_t status) {
    if (status != cudaSuccess) {
        std::fprintf(stderr, "PE %d: %s\n", shmem_my_pe(), cudaGetErrorString(status));
        shmem_global_exit(1);
    }
}

__global__ void diffuse(double* next, const double* now, int first_row) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x;
    const int start = (first_row + blockIdx.y) * columns;
    const double* const row = now + start;
    const double around = row[column - columns] + row[column + columns] + row[(column + 1) % columns] +
                          row[(column + columns - 1) % columns];
    next[start + column] = row[column] + rate * (around - 4 * row[column]);
}

void launch(double* next, const double* now, int first_row, int count) {
    constexpr int block = 256;
    diffuse<<<dim3(columns / block, count), block>>>(next, now, first_row);
    check(cudaGetLastError());
}

// A wave keeps its shape as it diffuses, and loses a known share in each step.
double wave(int row, int column, int step) {
    const double down = 2 * M_PI * 7 / (rows * shmem_n_pes());
    const double across = 2 * M_PI * 3 / columns;
    const double kept = 1 - 2 * rate * (2 - std::cos(down) - std::cos(across));
    return std::pow(kept, step) * std::cos(down * (shmem_my_pe() * rows + row - 1) + 1) *
           std::cos(across * column);
}

} // namespace

int main() {
    shmem_init();
    const int above = (shmem_my_pe() + shmem_n_pes() - 1) % shmem_n_pes();
    const int below = (shmem_my_pe() + 1) % shmem_n_pes();

    // The first allocation also picks the nearest GPU and makes it current.
    auto* const grids = static_cast<double*>(shmemx_malloc_device(2 * cells * sizeof(double)));
    if (grids == nullptr) { // on every PE, and the library has said why
        shmem_finalize();
        return 1;
    }
    std::vector<double> band(cells);
    for (size_t cell = 0; cell < cells; ++cell) {
        band[cell] = wave(cell / columns, cell % columns, 0);
    }
    shmem_double_put(grids + columns, &band[columns], rows * columns, shmem_my_pe());
    shmem_quiet();

    // A neighbour can be at most one step ahead, and then writes to the halos of the other grid.
    for (int step = 0; step < steps; ++step) {
        double* const now = grids + step % 2 * cells;
        double* const next = grids + (step + 1) % 2 * cells;
        launch(next, now, 2, rows - 2);
        shmem_double_put_signal(now + (rows + 1) * columns, now + columns, columns, &from_below, 1,
                                SHMEM_SIGNAL_ADD, above);
        shmem_double_put_signal(now, now + rows * columns, columns, &from_above, 1, SHMEM_SIGNAL_ADD, below);
        shmem_fence(); // so that each signal counts rows in the order of the steps
        shmem_signal_wait_until(&from_above, SHMEM_CMP_GT, step);
        shmem_signal_wait_until(&from_below, SHMEM_CMP_GT, step);
        launch(next, now, 1, 1);
        launch(next, now, rows, 1);
        check(cudaDeviceSynchronize()); // the library does not wait for kernels
    }

    shmem_double_get(band.data(), grids + steps % 2 * cells, cells, shmem_my_pe());
    static long wrong;
    for (size_t cell = columns; cell < cells - columns; ++cell) {
        wrong += !(std::abs(band[cell] - wave(cell / columns, cell % columns, steps)) < 1e-10);
    }
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &wrong, &wrong, 1);
    if (shmem_my_pe() == 0) {
        std::printf("%d steps on %d x %d cells: %ld are wrong\n", steps, rows * shmem_n_pes(), columns,
                    wrong);
    }
    shmemx_free_device(grids);
    shmem_finalize();
    return wrong == 0 ? 0 : 1;
}
