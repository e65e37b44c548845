/* Two ranks that each own one side of an interface, and relax towards each other: the program whose time
 * BenchmarkPrediction predicts. Each step swaps the sides and updates one, and every tenth sums a residual.
 * The arguments are the bytes of a side and the steps. It prints its time from MPI_Init to MPI_Finalize. */
#include "mpi_distance.h"
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  double began = MPI_Wtime(), residual = 0;
  int rank, cells = atoi(argv[1]) / (int)sizeof(double), steps = atoi(argv[2]);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double first = distance(rank);
  double *own = malloc(cells * sizeof *own), *other = malloc(cells * sizeof *other);
  for (int i = 0; i < cells; i++)
    own[i] = rank + i;
  for (int step = 0; step < steps; step++) {
    MPI_Sendrecv(own, cells, MPI_DOUBLE, 1 - rank, 0, other, cells, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < cells; i++)
      own[i] += 0.25 * (other[i] - own[i]) + rank;
    if (step % 10 == 0) {
      double difference = own[0] - other[0], square = difference * difference;
      MPI_Allreduce(&square, &residual, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
  }
  double last = distance(rank), took = MPI_Wtime() - began;
  MPI_Finalize();
  if (rank == 0)
    printf("residual %g in %.6f s, at distance %.0f then %.0f ns\n", residual, took, first, last);
  return 0;
}
