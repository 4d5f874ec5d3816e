// Heat diffusion on a square plate whose edges are held at zero, by a five-point stencil.
//
// The PEs form a grid of row and column teams, and each owns a tile. In every step a PE sends its edges
// to its neighbours with put-with-signal and waits for theirs. The time loop has no barrier.
//
//     oshrun -n 6 heat_stencil [SIZE] [STEPS]
#include "example.h"

#include <math.h>

static const double pi = 3.14159265358979323846;
static const double diffusion = 0.2; // per step and squared spacing; the scheme is stable up to 0.25
static const double tolerance = 1e-9;

enum { X, Y, AXES };
enum { LOW, HIGH, SIDES };

// One direction of the PE grid, and this PE's cells along it.
typedef struct {
    shmem_team_t team;
    shmem_ctx_t context; // numbers PEs as the team does, so the neighbours are at position - 1 and + 1
    int position;
    int pes;
    size_t first; // cells of the plate that come before the tile
    size_t cells;
    size_t stride; // distance in memory between adjacent cells
} Axis;

typedef struct {
    size_t size; // of the whole plate, in cells along one edge
    Axis axes[AXES];
    double* now; // the cells, inside a ring of halo cells
    double* next;
    double* outbox;  // an edge, packed for sending
    double* inboxes; // symmetric; see inbox()
} Tile;

// The latest step for which the neighbour on each side has delivered its edge.
static uint64_t delivered[AXES][SIDES];

// The divisor of `pes` that makes the grid most nearly square.
static int grid_width(int pes) {
    int width = 1;
    for (int candidate = 2; candidate * candidate <= pes; ++candidate) {
        width = pes % candidate == 0 ? candidate : width;
    }
    return width;
}

static void require(int status, const char* what) {
    if (status != 0) {
        fprintf(stderr, "heat_stencil: PE %d cannot create %s.\n", shmem_my_pe(), what);
        shmem_global_exit(1);
    }
}

static Axis create_axis(shmem_team_t team, size_t size) {
    Axis axis = {.team = team, .position = shmem_team_my_pe(team), .pes = shmem_team_n_pes(team)};
    require(shmem_team_create_ctx(team, SHMEM_CTX_PRIVATE, &axis.context), "a context");
    axis.first = size * (size_t)axis.position / (size_t)axis.pes;
    axis.cells = size * (size_t)(axis.position + 1) / (size_t)axis.pes - axis.first;
    return axis;
}

static Tile create_tile(size_t size) {
    const shmem_team_config_t config = {.num_contexts = 1};
    shmem_team_t row;
    shmem_team_t column;
    require(shmem_team_split_2d(SHMEM_TEAM_WORLD, grid_width(shmem_n_pes()), &config, SHMEM_TEAM_NUM_CONTEXTS,
                                &row, &config, SHMEM_TEAM_NUM_CONTEXTS, &column),
            "the grid of teams");

    Tile tile = {.size = size};
    tile.axes[X] = create_axis(row, size);
    tile.axes[Y] = create_axis(column, size);
    tile.axes[X].stride = 1;
    tile.axes[Y].stride = tile.axes[X].cells + 2;

    const size_t with_halo = (tile.axes[X].cells + 2) * (tile.axes[Y].cells + 2);
    tile.now = private_array(with_halo, sizeof(double));
    tile.next = private_array(with_halo, sizeof(double));
    tile.outbox = private_array(size, sizeof(double));
    tile.inboxes = symmetric_array(size * AXES * SIDES * 2, sizeof(double));
    return tile;
}

static void destroy_tile(Tile* tile) {
    for (int axis = 0; axis < AXES; ++axis) {
        shmem_ctx_destroy(tile->axes[axis].context);
        shmem_team_destroy(tile->axes[axis].team);
    }
    shmem_free(tile->inboxes);
    free(tile->outbox);
    free(tile->next);
    free(tile->now);
}

// A neighbour needs our edge for each of its steps, so it is never more than one step ahead. Two inboxes
// for each side, used in turn, therefore keep it from overwriting an edge that we have yet to read.
static double* inbox(const Tile* tile, int axis, int side, uint64_t step) {
    return &tile->inboxes[((size_t)(axis * SIDES + side) * 2 + step % 2) * tile->size];
}

// The neighbour's number in the axis's team, or -1 at the edge of the plate.
static int neighbour(const Axis* axis, int side) {
    const int position = axis->position + (side == LOW ? -1 : 1);
    return position < axis->pes ? position : -1;
}

static void send_edge(Tile* tile, int axis, int side, uint64_t step) {
    const Axis* across = &tile->axes[axis];
    const Axis* along = &tile->axes[!axis];
    const int pe = neighbour(across, side);
    if (pe < 0) {
        return;
    }
    const double* edge = &tile->now[(side == LOW ? 1 : across->cells) * across->stride];
    for (size_t i = 0; i < along->cells; ++i) {
        tile->outbox[i] = edge[(i + 1) * along->stride];
    }
    // Signals may overtake each other; the fence keeps this one behind that of the step before.
    shmem_ctx_fence(across->context);
    shmem_ctx_double_put_signal(across->context, inbox(tile, axis, !side, step), tile->outbox, along->cells,
                                &delivered[axis][!side], step, SHMEM_SIGNAL_SET, pe);
}

static void receive_edge(Tile* tile, int axis, int side, uint64_t step) {
    const Axis* across = &tile->axes[axis];
    const Axis* along = &tile->axes[!axis];
    if (neighbour(across, side) < 0) {
        return; // the halo stays zero
    }
    shmem_signal_wait_until(&delivered[axis][side], SHMEM_CMP_GE, step);
    const double* edge = inbox(tile, axis, side, step);
    double* halo = &tile->now[(side == LOW ? 0 : across->cells + 1) * across->stride];
    for (size_t i = 0; i < along->cells; ++i) {
        halo[(i + 1) * along->stride] = edge[i];
    }
}

static void exchange_halos(Tile* tile, uint64_t step) {
    for (int axis = 0; axis < AXES; ++axis) {
        send_edge(tile, axis, LOW, step);
        send_edge(tile, axis, HIGH, step);
    }
    for (int axis = 0; axis < AXES; ++axis) {
        receive_edge(tile, axis, LOW, step);
        receive_edge(tile, axis, HIGH, step);
    }
}

static void diffuse(Tile* tile) {
    const size_t row = tile->axes[Y].stride;
    double* restrict now = tile->now;
    double* restrict next = tile->next;
    for (size_t y = 1; y <= tile->axes[Y].cells; ++y) {
        for (size_t i = y * row + 1; i <= y * row + tile->axes[X].cells; ++i) {
            next[i] =
                now[i] + diffusion * (now[i - 1] + now[i + 1] + now[i - row] + now[i + row] - 4 * now[i]);
        }
    }
    tile->now = next;
    tile->next = now;
}

// A product of sine waves keeps its shape under the stencil and shrinks by a known factor in each step.
// That gives the exact answer, up to rounding. The two waves differ, so that swapped axes would show.
static double exact(const Tile* tile, size_t x, size_t y, long steps) {
    const double kx = pi / (double)(tile->size + 1);
    const double ky = 2 * kx;
    const double decay = 1 - 2 * diffusion * (2 - cos(kx) - cos(ky));
    return pow(decay, (double)steps) * sin(kx * (double)(tile->axes[X].first + x)) *
           sin(ky * (double)(tile->axes[Y].first + y));
}

static void set_initial_heat(Tile* tile) {
    for (size_t y = 1; y <= tile->axes[Y].cells; ++y) {
        for (size_t x = 1; x <= tile->axes[X].cells; ++x) {
            tile->now[y * tile->axes[Y].stride + x] = exact(tile, x, y, 0);
        }
    }
}

// Collective: the largest error anywhere on the plate.
static double largest_error(const Tile* tile, long steps) {
    static double largest;
    largest = 0;
    for (size_t y = 1; y <= tile->axes[Y].cells; ++y) {
        for (size_t x = 1; x <= tile->axes[X].cells; ++x) {
            const double error = fabs(tile->now[y * tile->axes[Y].stride + x] - exact(tile, x, y, steps));
            largest = isnan(error) ? INFINITY : fmax(largest, error);
        }
    }
    shmem_double_max_reduce(SHMEM_TEAM_WORLD, &largest, &largest, 1);
    return largest;
}

int main(int argc, char** argv) {
    shmem_init();
    const long grid_height = shmem_n_pes() / grid_width(shmem_n_pes());

    long size = grid_height > 512 ? grid_height : 512;
    long steps = 500;
    const Argument arguments[] = {
        {"SIZE", "cells along an edge, at least one for each row of PEs (default 512)", grid_height, 1L << 20,
         &size},
        {"STEPS", "time steps (default 500)", 0, 1L << 30, &steps},
    };
    read_arguments(argc, argv, arguments, 2);

    Tile tile = create_tile((size_t)size);
    set_initial_heat(&tile);
    shmem_barrier_all();

    const double start = seconds_now();
    for (uint64_t step = 1; step <= (uint64_t)steps; ++step) {
        exchange_halos(&tile, step);
        diffuse(&tile);
    }
    const double seconds = seconds_now() - start;

    const double error = largest_error(&tile, steps);
    if (shmem_my_pe() == 0) {
        printf("heat_stencil: %ld steps on %ld x %ld cells and %d x %d PEs in %.3f s\n", steps, size, size,
               tile.axes[X].pes, tile.axes[Y].pes, seconds);
        printf("heat_stencil: %s, the largest error is %.1e\n", error <= tolerance ? "verified" : "FAILED",
               error);
    }
    destroy_tile(&tile);
    shmem_finalize();
    return error <= tolerance ? 0 : 1;
}
