/* The heat equation u_t = u_xx + u_yy on the unit square, with u = 0 on the border.
 *
 *     mpicc heat.c -o heat -lm
 *     mpiexec -n 4 ./heat [POINTS [STEPS]]
 *
 * The ranks form a grid. Each owns a block of the POINTS x POINTS inner points, inside a halo of one point that it
 * fetches from its four neighbours before each step. The start is sin(pi x) sin(2 pi y), which keeps its shape and
 * decays as exp(-5 pi^2 t), so the program can check its answer. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define PI 3.14159265358979323846
#define STEP_RATIO 0.2 /* dt / h^2; the explicit scheme is stable up to 0.25 */

/* This rank's share of one dimension. */
typedef struct {
    int first, count;
    int before, after; /* the neighbours; MPI_PROC_NULL at the border */
} Share;

typedef struct {
    MPI_Comm grid;
    Share rows, columns;
    MPI_Datatype column;
    double spacing;
} Block;

static Share share_of(MPI_Comm grid, int dimension, int points) {
    int dims[2], periods[2], coords[2];
    MPI_Cart_get(grid, 2, dims, periods, coords);
    const int each = points / dims[dimension], spare = points % dims[dimension], place = coords[dimension];

    Share share = {.first = place * each + (place < spare ? place : spare), .count = each + (place < spare)};
    MPI_Cart_shift(grid, dimension, 1, &share.before, &share.after);
    return share;
}

/* Row and column 0 are halo, as are those after the last. */
static size_t at(const Block* block, int row, int column) { return (size_t)row * (block->columns.count + 2) + column; }

static double exact(const Block* block, int row, int column, double time) {
    const double x = (block->columns.first + column) * block->spacing, y = (block->rows.first + row) * block->spacing;
    return exp(-5 * PI * PI * time) * sin(PI * x) * sin(2 * PI * y);
}

static void exchange_halo(const Block* block, double* u) {
    const Share rows = block->rows, columns = block->columns;
    MPI_Request requests[8];
    MPI_Irecv(&u[at(block, 0, 1)], columns.count, MPI_DOUBLE, rows.before, 0, block->grid, &requests[0]);
    MPI_Irecv(&u[at(block, rows.count + 1, 1)], columns.count, MPI_DOUBLE, rows.after, 0, block->grid, &requests[1]);
    MPI_Irecv(&u[at(block, 1, 0)], 1, block->column, columns.before, 0, block->grid, &requests[2]);
    MPI_Irecv(&u[at(block, 1, columns.count + 1)], 1, block->column, columns.after, 0, block->grid, &requests[3]);
    MPI_Isend(&u[at(block, 1, 1)], columns.count, MPI_DOUBLE, rows.before, 0, block->grid, &requests[4]);
    MPI_Isend(&u[at(block, rows.count, 1)], columns.count, MPI_DOUBLE, rows.after, 0, block->grid, &requests[5]);
    MPI_Isend(&u[at(block, 1, 1)], 1, block->column, columns.before, 0, block->grid, &requests[6]);
    MPI_Isend(&u[at(block, 1, columns.count)], 1, block->column, columns.after, 0, block->grid, &requests[7]);
    MPI_Waitall(8, requests, MPI_STATUSES_IGNORE);
}

static void advance(const Block* block, const double* u, double* next) {
    const size_t down = at(block, 1, 0);
    for (int row = 1; row <= block->rows.count; ++row)
        for (size_t i = at(block, row, 1); i <= at(block, row, block->columns.count); ++i)
            next[i] = u[i] + STEP_RATIO * (u[i - 1] + u[i + 1] + u[i - down] + u[i + down] - 4 * u[i]);
}

/* Takes the steps, and returns the largest difference from the exact solution on this rank. */
static double solve(const Block* block, int steps) {
    const size_t cells = at(block, block->rows.count + 2, 0);
    double* const memory = calloc(2 * cells, sizeof *memory);
    if (!memory) {
        fprintf(stderr, "heat: no memory for %zu points; use fewer points or more ranks\n", cells);
        MPI_Abort(block->grid, EXIT_FAILURE);
    }
    double *u = memory, *next = memory + cells;
    for (int row = 1; row <= block->rows.count; ++row)
        for (int column = 1; column <= block->columns.count; ++column)
            u[at(block, row, column)] = exact(block, row, column, 0);

    for (int step = 0; step < steps; ++step) {
        exchange_halo(block, u);
        advance(block, u, next);
        double* const old = u;
        u = next;
        next = old;
    }

    const double time = steps * STEP_RATIO * block->spacing * block->spacing;
    double error = 0;
    for (int row = 1; row <= block->rows.count; ++row)
        for (int column = 1; column <= block->columns.count; ++column) {
            const double difference = fabs(u[at(block, row, column)] - exact(block, row, column, time));
            error = isnan(difference) ? INFINITY : fmax(error, difference);
        }
    free(memory);
    return error;
}

/* 0 unless the text is a number from 1 to a million. */
static int parse_count(const char* text) {
    char* end;
    const long value = strtol(text, &end, 10);
    return *end == '\0' && value >= 1 && value <= 1000000 ? (int)value : 0;
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank, size, dims[2] = {0, 0};
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Dims_create(size, 2, dims);

    const int points = argc > 1 ? parse_count(argv[1]) : (dims[0] > 256 ? dims[0] : 256);
    const int steps = argc > 2 ? parse_count(argv[2]) : 1000;
    if (argc > 3 || points < dims[0] || steps == 0) {
        if (rank == 0) fprintf(stderr, "usage: heat [POINTS [STEPS]], with %d to 1000000 points\n", dims[0]);
        MPI_Finalize();
        return EXIT_FAILURE;
    }

    Block block = {.spacing = 1.0 / (points + 1)};
    MPI_Cart_create(MPI_COMM_WORLD, 2, dims, (int[]){0, 0}, 1, &block.grid);
    block.rows = share_of(block.grid, 0, points);
    block.columns = share_of(block.grid, 1, points);
    MPI_Type_vector(block.rows.count, 1, block.columns.count + 2, MPI_DOUBLE, &block.column);
    MPI_Type_commit(&block.column);

    const double start = MPI_Wtime();
    double error = solve(&block, steps);
    MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, block.grid);

    /* The scheme is of second order. A halo that is wrong or late gives an error far above this. */
    const double tolerance = 4 * block.spacing * block.spacing;
    if (rank == 0)
        printf("%d x %d points, %d steps, %d x %d ranks, %.3f s: error %.2e, tolerance %.2e: %s\n", points, points,
               steps, dims[0], dims[1], MPI_Wtime() - start, error, tolerance,
               error <= tolerance ? "correct" : "WRONG");

    MPI_Type_free(&block.column);
    MPI_Comm_free(&block.grid);
    MPI_Finalize();
    return error <= tolerance ? EXIT_SUCCESS : EXIT_FAILURE;
}
