/* Handles that are freed and given out again, on two ranks. A comment gives the ranks that write a line, and the line. */
#include <mpi.h>

#define WORLD MPI_COMM_WORLD

static int rank, data[9];

static void request_outlives_communicator(void) {
  MPI_Comm comm;
  MPI_Request request;
  MPI_Comm_dup(WORLD, &comm); // 01> dup 0 1 0 1
  if (rank == 0)
    MPI_Send_init(data, 9, MPI_INT, 1, 0, comm, &request);
  else
    MPI_Recv_init(data, 9, MPI_INT, 0, 0, comm, &request);
  MPI_Comm_free(&comm);
  MPI_Comm_split(WORLD, 0, -rank, &comm); // 01> split 0 2 1 0
  MPI_Start(&request);                    // 0> isend a 1 1 0 36
                                          // 1> irecv a 1 0 0 36
  MPI_Wait(&request, MPI_STATUS_IGNORE);  // 01> wait a
  MPI_Request_free(&request);             // 01> release 1
  MPI_Comm_free(&comm);                   // 01> release 2
}

static int last_barrier(MPI_Comm comm, int key, void *value, void *state) { return MPI_Barrier(comm); }

static void callback_uses_communicator(void) {
  int key;
  MPI_Comm comm;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, last_barrier, &key, 0);
  MPI_Comm_dup(WORLD, &comm); // 01> dup 0 2 0 1
  MPI_Comm_set_attr(comm, key, 0);
  MPI_Comm_free(&comm);                                               // 01> barrier 2
                                                                      // 01> release 2
  MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, 1 - rank, 5, &comm); // 01> unrecorded MPI_Intercomm_create 1
  MPI_Barrier(comm);                                                  // 01> unrecorded MPI_Barrier 1 intercommunicator
  MPI_Comm_free(&comm);
}

static void wait_fails(void) {
  MPI_Request request;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  if (rank == 0) {
    MPI_Send(data, 9, MPI_INT, 1, 1, WORLD); // 0> send 0 1 1 36
    MPI_Send(data, 9, MPI_INT, 1, 2, WORLD); // 0> send 0 1 2 36
    return;
  }
  MPI_Irecv(data, 1, MPI_INT, 0, 1, WORLD, &request);           // 1> irecv a 0 0 1 4
  MPI_Wait(&request, MPI_STATUS_IGNORE);                        // 1> unrecorded MPI_Wait 1 failed
                                                                // 1> free a
  MPI_Irecv(data, 9, MPI_INT, 0, MPI_ANY_TAG, WORLD, &request); // 1> irecv a 0 0 *2 36
  MPI_Wait(&request, MPI_STATUS_IGNORE);                        // 1> wait a
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  request_outlives_communicator();
  callback_uses_communicator();
  wait_fails();
  return MPI_Finalize(); // 01> finalize
}
