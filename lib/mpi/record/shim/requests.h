/* What requests.c, which starts requests, shares with waits.c, which ends them. */
#ifndef WEFT_REQUESTS_H
#define WEFT_REQUESTS_H

#include "shim.h"

#pragma GCC visibility push(hidden)

struct request {
  struct entry entry;
  int number;       /* in the file, while a replay has something to wait for; otherwise 0 */
  const char *name; /* of its line; NULL if it has none, as with MPI_PROC_NULL */
  char *fields;     /* of the line that each start of a persistent request writes */
  struct communicator *comm; /* which a persistent request holds */
  int persistent, wildcard, cancelling;
  struct wanted wanted;
  struct place place;
};

enum { SMALL_BATCH = 16 };

/* A batch is the requests of one call. It keeps their handles, which the call may change. */
struct batch {
  int count;
  MPI_Request *before;
  const MPI_Request *variables;
  MPI_Status *statuses; /* for a program that ignores them */
  int *numbers;
  void *heap;
  MPI_Request few_handles[SMALL_BATCH];
  MPI_Status few_statuses[SMALL_BATCH];
  int few_numbers[SMALL_BATCH];
};

void begin_batch(struct batch *batch, const struct call *call, int count, const MPI_Request handles[]);
void end_batch(struct batch *batch);

struct request *find_request(MPI_Request handle, const MPI_Request *variable);
int complete(struct request *request, const MPI_Status *status);
void abandon(struct call *call, struct request *request);
void forget_request(struct call *call, struct request *request);

#pragma GCC visibility pop

#endif
