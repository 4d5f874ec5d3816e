// Two kernels on a grid that wraps around, of which each PE has a band of rows: a Jacobi stencil, and
// conjugate gradients.
#include "kernels.h"

#include <string.h>

enum { COLUMNS = 256, GRADIENT_STEPS = 10 };

static long products; // since the trial began

// The first words of the space are two flags. Each symmetric array has a halo row on either side.
static double* symmetric_band(Trial trial, size_t index) {
    return (double*)symmetric_space + COLUMNS * (2 + 2 * index) + index * (trial.bytes / sizeof(double));
}

static size_t points_of(Trial trial) {
    return trial.bytes / sizeof(double) / COLUMNS * COLUMNS;
}

// result = own * point + other * the sum of its four neighbours
static void apply(double* result, double* band, size_t points, double own, double other) {
    const int pes = shmem_n_pes();
    const int above = (shmem_my_pe() + pes - 1) % pes;
    const int below = (shmem_my_pe() + 1) % pes;
    long* flags = symmetric_space;
    shmem_double_put(band + points, band, COLUMNS, above);
    shmem_double_put(band - COLUMNS, band + points - COLUMNS, COLUMNS, below);
    shmem_fence();
    shmem_long_p(&flags[0], ++products, above);
    shmem_long_p(&flags[1], products, below);
    shmem_long_wait_until(&flags[0], SHMEM_CMP_GE, products);
    shmem_long_wait_until(&flags[1], SHMEM_CMP_GE, products);
    for (size_t start = 0; start < points; start += COLUMNS) {
        const double* row = band + start;
        for (long i = 0; i < COLUMNS; ++i) {
            result[start + (size_t)i] =
                own * row[i] + other * (row[i - COLUMNS] + row[i + COLUMNS] + row[(i + 1) & (COLUMNS - 1)] +
                                        row[(i - 1) & (COLUMNS - 1)]);
        }
    }
}

static double value_at(size_t point) {
    return (double)((point * 7 + (size_t)shmem_my_pe() * 13) % 101);
}

static void prepare(Trial trial) {
    products = symmetric_space[0] = symmetric_space[1] = 0;
    double* band = symmetric_band(trial, 0);
    for (size_t i = 0; i < points_of(trial); ++i) {
        band[i] = value_at(i);
    }
}

static void run_stencil(Trial trial) {
    for (size_t step = 0; step < (size_t)trial.count; ++step) {
        apply(symmetric_band(trial, (step + 1) % 2), symmetric_band(trial, step % 2), points_of(trial), 0.5,
              0.125);
    }
}

// Heat is conserved.
static bool check_stencil(Trial trial) {
    const double* band = symmetric_band(trial, (size_t)trial.count % 2);
    double heat[2] = {0, 0};
    for (size_t i = 0; i < points_of(trial); ++i) {
        heat[0] += value_at(i);
        heat[1] += band[i];
    }
    sum_over_pes(heat, 2);
    return heat[1] > heat[0] * (1 - 1e-9) && heat[1] < heat[0] * (1 + 1e-9);
}

static double dot(const double* left, const double* right, size_t points) {
    double sum = 0;
    for (size_t i = 0; i < points; ++i) {
        sum += left[i] * right[i];
    }
    sum_over_pes(&sum, 1);
    return sum;
}

static void solve(Trial trial) {
    const size_t points = points_of(trial);
    double* p = symmetric_band(trial, 0);
    double* x = (double*)private_space;
    double* r = x + points;
    double* q = r + points;
    for (size_t i = 0; i < points; ++i) {
        x[i] = 0;
        p[i] = r[i] = value_at(i);
    }
    double norm = dot(r, r, points);
    for (int step = 0; step < GRADIENT_STEPS; ++step) {
        apply(q, p, points, 8, -1);
        const double alpha = norm / dot(p, q, points);
        for (size_t i = 0; i < points; ++i) {
            x[i] += alpha * p[i];
            r[i] -= alpha * q[i];
        }
        const double beta = dot(r, r, points) / norm;
        norm *= beta;
        for (size_t i = 0; i < points; ++i) {
            p[i] = r[i] + beta * p[i];
        }
    }
}

static void run_gradient(Trial trial) {
    for (long i = 0; i < trial.count; ++i) {
        solve(trial);
    }
}

static bool check_gradient(Trial trial) {
    const size_t points = points_of(trial);
    double* x = memcpy(symmetric_band(trial, 1), private_space, points * sizeof(double));
    double* product = (double*)private_space;
    apply(product, x, points, 8, -1);
    bool correct = true;
    for (size_t i = 0; i < points; ++i) {
        correct &= product[i] > value_at(i) - 0.05 && product[i] < value_at(i) + 0.05;
    }
    return correct;
}

const Measurement stencil_kernel = {"stencil",
                                    "a step of a five-point stencil",
                                    SMALLEST_KERNEL,
                                    LARGEST_KERNEL,
                                    .prepare = prepare,
                                    .run = run_stencil,
                                    .check = check_stencil};
const Measurement gradient_kernel = {"gradient",
                                     "ten iterations of conjugate gradients",
                                     SMALLEST_KERNEL,
                                     LARGEST_KERNEL,
                                     .prepare = prepare,
                                     .run = run_gradient,
                                     .check = check_gradient};
