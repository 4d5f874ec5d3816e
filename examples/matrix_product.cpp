// Multiplies two matrices by patches, as a program for Global Arrays does. PEs take tasks from a shared
// counter, so a slow one does fewer. Each task gets a patch of A and one of B, and accumulates their product
// into C.
//
//     oshrun -n 4 matrix_product [SIZE] [PATCH]
#include "example.hpp"

#include <shmem/algorithm.hpp>
#include <shmem/array2d.hpp>

namespace {

using Matrix = shmem::array2d<double>;

void fill(Matrix& matrix, const auto& value_at) {
    for (const shmem::tile<double>& tile : matrix.local_tiles()) {
        for (std::size_t i = 0; i < tile.rows; ++i) {
            for (std::size_t j = 0; j < tile.columns; ++j) {
                tile(i, j) = value_at(static_cast<double>(tile.first_row + i),
                                      static_cast<double>(tile.first_column + j));
            }
        }
    }
    shmem::barrier();
}

// A real program calls dgemm here. All three patches have rows that start `stride` apart.
void multiply(std::span<const double> a, std::span<const double> b, std::span<double> c, shmem::region shape,
              std::size_t inner, std::size_t stride) {
    std::ranges::fill(c, 0);
    for (std::size_t i = 0; i < shape.rows; ++i) {
        for (std::size_t k = 0; k < inner; ++k) {
            for (std::size_t j = 0; j < shape.columns; ++j) {
                c[i * stride + j] += a[i * stride + k] * b[k * stride + j];
            }
        }
    }
}

void add_product(const Matrix& a, const Matrix& b, Matrix& c, std::size_t patch) {
    const std::size_t size = a.rows();
    const std::size_t count = (size + patch - 1) / patch;
    const auto region_of = [&](std::size_t down, std::size_t across) {
        return shmem::region{down * patch, across * patch, std::min(patch, size - down * patch),
                             std::min(patch, size - across * patch)};
    };
    std::vector<double> from_a(patch * patch);
    std::vector<double> from_b(patch * patch);
    std::vector<double> product(patch * patch);
    shmem::array<std::size_t> next_task(1);
    for (std::size_t task = 0; (task = next_task[0].fetch_add(1)) < count * count * count;) {
        const std::size_t i = task / count / count;
        const std::size_t j = task / count % count;
        const std::size_t k = task % count;
        a.get_nbi(region_of(i, k), from_a, patch);
        b.get(region_of(k, j), from_b, patch); // which completes both
        multiply(from_a, from_b, product, region_of(i, j), region_of(i, k).columns, patch);
        c.accumulate_nbi(region_of(i, j), product, 1, patch);
    }
    shmem::barrier();
}

void matrix_product(std::span<char*> arguments) {
    const std::size_t size = !arguments.empty() ? to_number(arguments[0]).value_or(0) : 500;
    const std::size_t patch = std::min(size, arguments.size() > 1 ? to_number(arguments[1]).value_or(0) : 64);
    if (arguments.size() > 2 || size > 100'000 || patch == 0) {
        throw BadInput("usage: matrix_product [SIZE] [PATCH]\nSIZE is from 1 to 100000 (default 500), and "
                       "PATCH at least 1 (default 64).");
    }
    Matrix a(size, size);
    Matrix b(size, size);
    Matrix c(size, size);
    fill(a, [](double i, double k) { return i + k; });
    fill(b, [](double k, double j) { return k - j; });

    // C starts as minus the right product, whose sums are exact in a double.
    const auto n = static_cast<double>(size);
    const double sum = n * (n - 1) / 2;
    const double sum_of_squares = sum * (2 * n - 1) / 3;
    fill(c, [&](double i, double j) { return n * i * j - (i - j) * sum - sum_of_squares; });
    add_product(a, b, c, patch);
    if (shmem::reduce(c, 0L, std::plus{}, [](double error) { return error != 0; }) != 0) {
        throw std::logic_error("the product is wrong");
    }
    if (shmem::my_pe() == 0) {
        std::printf("The product of two matrices of %zu by %zu is correct.\n", size, size);
    }
}

} // namespace

int main(int argc, char** argv) { // NOLINT(bugprone-exception-escape): the runtime reports it
    return run_example(argc, argv, matrix_product);
}
