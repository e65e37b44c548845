/* Measures two ranks for `weft calibrate`, and prints the tables as OSU's osu_latency and osu_bw do.
 * The argument is the time to spend on each size, in seconds. */
#include "mpi_distance.h"
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST = 4 << 20, WINDOW = 64, BATCHES = 9 };

static int rank;
static char *out, *in;

/* Each rank sends back what it has just received, so the bytes really move, as a program's do.
 * A buffer that never changes would stay in both cores' caches. */
static void ping_pong(int size) {
  if (rank == 1)
    MPI_Recv(in, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Send(in, size, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
  if (rank == 0)
    MPI_Recv(in, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void stream(int size) {
  MPI_Request requests[WINDOW];
  MPI_Status statuses[WINDOW];
  for (int i = 0; i < WINDOW; i++)
    if (rank == 0)
      MPI_Isend(out, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[i]);
    else
      MPI_Irecv(in, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &requests[i]);
  MPI_Waitall(WINDOW, requests, statuses);
  if (rank == 0)
    MPI_Recv(in, 0, MPI_BYTE, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  else
    MPI_Send(out, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD);
}

static double time_rounds(void (*round)(int), int size, int rounds) {
  MPI_Barrier(MPI_COMM_WORLD);
  double began = MPI_Wtime();
  for (int i = 0; i < rounds; i++)
    round(size);
  double took = MPI_Wtime() - began;
  MPI_Bcast(&took, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  return took;
}

static int by_value(const void *a, const void *b) { return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b); }

/* time_of is that of one round, in the median batch. */
static double time_of(void (*round)(int), int size, double budget) {
  double times[BATCHES];
  int rounds = 1;
  while (time_rounds(round, size, rounds) < budget / BATCHES / 2)
    rounds *= 2;
  for (int i = 0; i < BATCHES; i++)
    times[i] = time_rounds(round, size, rounds) / rounds;
  qsort(times, BATCHES, sizeof *times, by_value);
  return times[BATCHES / 2];
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double budget = argc > 1 ? atof(argv[1]) : 0.05, first = distance(rank);
  out = memset(malloc(LARGEST), 1, LARGEST), in = memset(malloc(LARGEST), 2, LARGEST);
  if (rank == 0)
    printf("# OSU MPI Latency Test\n# Size          Latency (us)\n");
  for (int size = 1; size <= LARGEST; size *= 2) {
    double time = time_of(ping_pong, size, budget);
    if (rank == 0)
      printf("%-10d%18.3f\n", size, time / 2 * 1e6);
  }
  if (rank == 0)
    printf("# OSU MPI Bandwidth Test\n# Size      Bandwidth (MB/s)\n");
  for (int size = 1; size <= LARGEST; size *= 2) {
    double time = time_of(stream, size, budget);
    if (rank == 0)
      printf("%-10d%18.2f\n", size, (double)size * WINDOW / time / 1e6);
  }
  double last = distance(rank);
  if (rank == 0)
    printf("# distance %.0f then %.0f ns\n", first, last);
  return MPI_Finalize();
}
