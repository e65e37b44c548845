/* How far apart the two ranks' cores are. The host of a virtual machine moves them between runs, which can change every
 * cost of a message severalfold, so BenchmarkPrediction compares only runs at one distance. */
#include <fcntl.h>
#include <mpi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* distance is the time for one core to see the other's write, in ns. It sends no message, so a recording does not slow it. */
static double distance(int rank) {
  enum { TRIES = 5, TRIPS = 200 };
  static atomic_long *turn;
  char name[40];
  snprintf(name, sizeof name, "/weft-distance-%d", getppid());
  if (!turn) {
    int memory = shm_open(name, O_RDWR | O_CREAT, 0600);
    if (ftruncate(memory, sizeof *turn) != 0)
      MPI_Abort(MPI_COMM_WORLD, 1);
    turn = mmap(NULL, sizeof *turn, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
  }
  double least = 1;
  for (int batch = 0; batch < TRIES; batch++) {
    double began = MPI_Wtime();
    for (int i = 0; i < TRIPS; i++, ++*turn)
      while (*turn % 2 != rank)
        ;
    double each = (MPI_Wtime() - began) / (2 * TRIPS);
    least = each < least ? each : least;
  }
  shm_unlink(name);
  return least * 1e9;
}
