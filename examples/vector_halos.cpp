// Diffusion along a ring of cells, whose halos go straight from one PE's std::vector into another's.
//
// A window makes each vector symmetric where it is: nothing is copied into the symmetric heap, and the
// vectors need not be of one length. Each has its halos in front, so they are at the same offsets everywhere.
//
//     oshrun -n 4 vector_halos
#include <shmemx.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <numbers>
#include <vector>

namespace {

constexpr int steps = 200;
constexpr double diffusion = 0.25;

enum Place : std::size_t { left_halo, right_halo, first_cell };

// Counts the halos that have arrived, for each of the two vectors.
std::array<std::uint64_t, 2> arrivals;

// PE p has 100 + p cells.
int cells_before(int pe) {
    return 100 * pe + pe * (pe - 1) / 2;
}

void diffuse(const std::vector<double>& from, std::vector<double>& to) {
    for (std::size_t i = first_cell; i < from.size(); ++i) {
        const double left = from[i == first_cell ? left_halo : i - 1];
        const double right = from[i + 1 == from.size() ? right_halo : i + 1];
        to[i] = from[i] + diffusion * (left - 2 * from[i] + right);
    }
}

} // namespace

int main() {
    shmem_init();
    const int me = shmem_my_pe();
    const int pes = shmem_n_pes();
    const double wave_number = 2 * std::numbers::pi / cells_before(pes);
    const auto wave_at = [&](std::size_t i) {
        return std::sin(wave_number * (cells_before(me) + double(i - first_cell)));
    };

    std::array<std::vector<double>, 2> fields;
    std::array<shmemx_window_t, 2> windows{};
    for (std::size_t which = 0; which < 2; ++which) {
        std::vector<double>& field = fields[which];
        field.resize(first_cell + std::size_t(cells_before(me + 1) - cells_before(me)));
        // From here until the window is destroyed, the vector must not reallocate.
        if (const int error = shmemx_window_create(SHMEM_TEAM_WORLD, field.data(),
                                                   field.size() * sizeof(double), &windows[which])) {
            std::fprintf(stderr, "vector_halos: no window: %s\n", shmemx_error_string(error));
            shmem_global_exit(1);
        }
    }
    for (std::size_t i = first_cell; i < fields[0].size(); ++i) {
        fields[0][i] = wave_at(i);
    }

    // A neighbour is at most a step ahead, and then writes to the other vector, so no barrier is needed.
    for (std::size_t step = 0; step < steps; ++step) {
        std::vector<double>& field = fields[step % 2];
        // The vectors differ in length, so the neighbours' cells are named by the window's own address.
        auto* const theirs = static_cast<double*>(shmemx_window_address(windows[step % 2]));
        std::uint64_t* const arrived = &arrivals[step % 2];
        shmem_double_put_signal(&theirs[right_halo], &field[first_cell], 1, arrived, 1, SHMEM_SIGNAL_ADD,
                                (me + pes - 1) % pes);
        shmem_double_put_signal(&theirs[left_halo], &field.back(), 1, arrived, 1, SHMEM_SIGNAL_ADD,
                                (me + 1) % pes);
        shmem_signal_wait_until(arrived, SHMEM_CMP_GE, 2 * (step / 2 + 1));
        diffuse(field, fields[1 - step % 2]);
    }

    // A sine wave keeps its shape, and shrinks by the same factor in every step.
    const double decay = std::pow(1 - 2 * diffusion * (1 - std::cos(wave_number)), steps);
    static double worst_error;
    for (std::size_t i = first_cell; i < fields[0].size(); ++i) {
        const double error = std::fabs(fields[steps % 2][i] - decay * wave_at(i));
        worst_error = std::isnan(error) ? HUGE_VAL : std::fmax(worst_error, error);
    }
    shmem_double_max_reduce(SHMEM_TEAM_WORLD, &worst_error, &worst_error, 1);
    const bool correct = worst_error < 1e-12;
    if (me == 0) {
        std::printf("%d cells on %d PEs, %d steps: %s (largest error %.1e)\n", cells_before(pes), pes, steps,
                    correct ? "correct" : "WRONG", worst_error);
    }

    for (shmemx_window_t window : windows) {
        shmemx_window_destroy(window);
    }
    shmem_finalize();
    return correct ? 0 : 1;
}
