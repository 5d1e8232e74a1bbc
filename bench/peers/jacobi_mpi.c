// examples/jacobi.weft in C with MPI: the same strips, ghost rows and lagging test for convergence.
// Usage: jacobi_mpi SIZE STEPS
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { LAG = 2 };
static const double TOLERANCE = 1e-4;

static double *make_grid(long rows, long width, double top_edge) {
  double *grid = calloc((rows + 2) * width, sizeof *grid);
  for (long j = 0; j < width; j++) grid[j] = top_edge;
  return grid;
}

static double relax(const double *restrict old, double *restrict new, long rows, long width) {
  double change = 0;
  for (long i = 1; i <= rows; i++) {
#pragma omp simd reduction(max : change)
    for (long k = i * width + 1; k < (i + 1) * width - 1; k++) {
      new[k] = 0.25 * (old[k - width] + old[k + width] + old[k - 1] + old[k + 1]);
      double difference = fabs(new[k] - old[k]);
      change = difference > change ? difference : change;
    }
  }
  return change;
}

static void swap_ghosts(double *grid, long rows, long width, int above, int below) {
  MPI_Request requests[4];
  MPI_Irecv(grid, width, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(grid + (rows + 1) * width, width, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(grid + width, width, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(grid + rows * width, width, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[3]);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

// The rows' sums are added in order, so the total does not depend on the strips.
static double total_heat(const double *grid, long size, long first_row, long rows) {
  double *sums = calloc(size, sizeof *sums), total = 0;
  for (long i = 0; i < rows; i++)
    for (long j = 0; j < size + 2; j++) sums[first_row + i] += grid[(i + 1) * (size + 2) + j];
  MPI_Allreduce(MPI_IN_PLACE, sums, size, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  for (long i = 0; i < size; i++) total += sums[i];
  return total;
}

int main(int count, char **arguments) {
  if (count != 3) return 2;
  int rank, ranks;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  long size = atol(arguments[1]), most_steps = atol(arguments[2]), width = size + 2, step = 0;
  long first_row = size * rank / ranks, rows = size * (rank + 1) / ranks - first_row;
  double *old = make_grid(rows, width, rank == 0), *new = make_grid(rows, width, rank == 0);
  double changes[LAG];
  MPI_Request verdicts[LAG] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  for (; step < most_steps; step++) {
    MPI_Wait(&verdicts[step % LAG], MPI_STATUS_IGNORE);
    if (step >= LAG && changes[step % LAG] < TOLERANCE) break;
    swap_ghosts(old, rows, width, rank > 0 ? rank - 1 : MPI_PROC_NULL,
                rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL);
    changes[step % LAG] = relax(old, new, rows, width);
    MPI_Iallreduce(MPI_IN_PLACE, &changes[step % LAG], 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD,
                   &verdicts[step % LAG]);
    double *spare = old;
    old = new;
    new = spare;
  }
  MPI_Waitall(LAG, verdicts, MPI_STATUSES_IGNORE);
  double total = total_heat(old, size, first_row, rows);
  if (rank == 0) printf("%ld steps, total heat %.17g\n", step, total);
  MPI_Finalize();
}
