// Solves a Poisson problem on a square grid by pipelined conjugate gradients (Ghysels and Vanroose, 2014).
//
// The usual method waits for two sums in each iteration. This one needs only one, and does not need its
// result until after the product with the matrix, so the sum travels while the PEs exchange halos and
// multiply.
//
//     oshrun -n 4 conjugate_gradient [SIDE]
#include "example.h"

#include <math.h>
#include <shmemx.h>
#include <stdbool.h>

// Each PE has a band of rows. A vector has a halo row above and below it, which stays zero at the grid's
// edge.
typedef struct {
    size_t side;
    size_t first_row;
    size_t rows;
    size_t most_rows; // of any PE
} Band;

static size_t first_row_of(size_t side, int pe) {
    return side * (size_t)pe / (size_t)shmem_n_pes();
}

static size_t rows_of(size_t side, int pe) {
    return first_row_of(side, pe + 1) - first_row_of(side, pe);
}

// Collective. Points at the first element after the upper halo.
static double* new_vector(Band band) {
    return (double*)symmetric_array((band.most_rows + 2) * band.side, sizeof(double)) + band.side;
}

// Collective. Two products in a row must not be of the same vector, since a neighbour may still be reading
// its halo.
static void multiply(Band band, double* result, double* vector) {
    static uint64_t halos_arrived[2]; // from above and from below
    static uint64_t products;
    const int me = shmem_my_pe();
    const size_t side = band.side;
    ++products;
    if (me > 0) {
        shmem_double_put_signal(vector + rows_of(side, me - 1) * side, vector, side, &halos_arrived[1],
                                products, SHMEM_SIGNAL_SET, me - 1);
    }
    if (me + 1 < shmem_n_pes()) {
        shmem_double_put_signal(vector - side, vector + (band.rows - 1) * side, side, &halos_arrived[0],
                                products, SHMEM_SIGNAL_SET, me + 1);
        shmem_signal_wait_until(&halos_arrived[1], SHMEM_CMP_GE, products);
    }
    if (me > 0) {
        shmem_signal_wait_until(&halos_arrived[0], SHMEM_CMP_GE, products);
    }
    for (size_t row = 0; row < band.rows; ++row) {
        const double* here = vector + row * side;
        const double* above = here - side;
        const double* below = here + side;
        for (size_t i = 0; i < side; ++i) {
            result[row * side + i] = 4 * here[i] - above[i] - below[i] - (i > 0 ? here[i - 1] : 0) -
                                     (i + 1 < side ? here[i + 1] : 0);
        }
    }
}

// Collective. `r` starts as the right-hand side, and `x` as zero. Returns the number of iterations.
static int solve(Band band, double* x, double* r) {
    const size_t count = band.rows * band.side;
    // A neighbour can be one product ahead, so w alternates between two vectors.
    double* both_w[2];
    both_w[0] = new_vector(band);
    both_w[1] = new_vector(band);
    double* p = private_array(4 * count, sizeof(double));
    double* s = p + count;
    double* z = s + count;
    double* q = z + count;
    multiply(band, both_w[0], r);

    double alpha = 1;
    double last_gamma = INFINITY;
    double goal = 0;
    int iteration = 0;
    for (; iteration < 20 * (int)band.side; ++iteration) {
        double* w = both_w[iteration % 2];
        double sums[2] = {0, 0};
        for (size_t i = 0; i < count; ++i) {
            sums[0] += r[i] * r[i];
            sums[1] += w[i] * r[i];
        }
        shmemx_req_h request;
        shmemx_double_sum_reduce_nb(SHMEM_TEAM_WORLD, sums, sums, 2, &request);
        multiply(band, q, w);
        shmemx_req_wait(&request);

        const double gamma = sums[0];
        goal = iteration == 0 ? 1e-18 * gamma : goal;
        if (gamma <= goal) {
            break;
        }
        const double beta = gamma / last_gamma;
        alpha = gamma / (sums[1] - beta * gamma / alpha);
        last_gamma = gamma;
        double* next_w = both_w[(iteration + 1) % 2];
        for (size_t i = 0; i < count; ++i) {
            z[i] = q[i] + beta * z[i];
            s[i] = w[i] + beta * s[i];
            p[i] = r[i] + beta * p[i];
            x[i] += alpha * p[i];
            r[i] -= alpha * s[i];
            next_w[i] = w[i] - alpha * z[i];
        }
    }
    free(p);
    shmem_free(both_w[1] - band.side);
    shmem_free(both_w[0] - band.side);
    return iteration;
}

static double solution_at(Band band, size_t i) {
    return (double)(random_at(band.first_row * band.side + i) % 1000) / 1000;
}

int main(int argc, char** argv) {
    shmem_init();
    const int pes = shmem_n_pes();
    long side = pes > 400 ? pes : 400;
    const Argument arguments[] = {
        {"SIDE", "points along each side of the grid (default: 400)", pes, 100000, &side}};
    read_arguments(argc, argv, arguments, 1);
    const Band band = {(size_t)side, first_row_of((size_t)side, shmem_my_pe()),
                       rows_of((size_t)side, shmem_my_pe()), (size_t)((side + pes - 1) / pes)};
    const size_t count = band.rows * band.side;

    // The right-hand side is made from a known solution.
    double* x = new_vector(band);
    double* r = new_vector(band);
    for (size_t i = 0; i < count; ++i) {
        x[i] = solution_at(band, i);
    }
    multiply(band, r, x);
    memset(x, 0, count * sizeof(double));
    shmem_barrier_all();

    const double start = seconds_now();
    const int iterations = solve(band, x, r);
    const double seconds = seconds_now() - start;

    static double error;
    for (size_t i = 0; i < count; ++i) {
        const double difference = fabs(x[i] - solution_at(band, i));
        error = fmax(error, isnan(difference) ? INFINITY : difference);
    }
    shmem_double_max_reduce(SHMEM_TEAM_WORLD, &error, &error, 1);
    const bool is_right = error < 1e-4;
    if (shmem_my_pe() == 0) {
        printf("conjugate_gradient: %d PEs solved for %ld unknowns in %d iterations and %.3f s\n", pes,
               side * side, iterations, seconds);
        printf("conjugate_gradient: %s, with a largest error of %.1e\n", is_right ? "verified" : "FAILED",
               error);
    }
    shmem_free(r - band.side);
    shmem_free(x - band.side);
    shmem_finalize();
    return is_right ? 0 : 1;
}
