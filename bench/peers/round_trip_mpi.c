// Prints the nanoseconds of a round trip of one integer between two ranks.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments) {
  if (count != 2) return 2;
  long trips = atol(arguments[1]), ball;
  int rank;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int is_timed = 0; is_timed < 2; is_timed++) {
    double start = MPI_Wtime();
    for (long i = 0; i < trips; i++) {
      if (rank == 0) MPI_Send(&i, 1, MPI_LONG, 1, 0, MPI_COMM_WORLD);
      MPI_Recv(&ball, 1, MPI_LONG, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      if (rank == 1) MPI_Send(&ball, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD);
    }
    if (rank == 0 && is_timed) printf("%f\n", (MPI_Wtime() - start) * 1e9 / trips);
  }
  MPI_Finalize();
}
