/* The wait and test families. Each is recorded as a wait for the requests that it really completed. */
#include "requests.h"

#include <stdlib.h>
#include <string.h>

void begin_batch(struct batch *batch, const struct call *call, int count, const MPI_Request handles[]) {
  batch->count = call->recorded && handles && count > 0 ? count : 0;
  batch->variables = handles;
  batch->heap = NULL, batch->before = batch->few_handles, batch->statuses = batch->few_statuses, batch->numbers = batch->few_numbers;
  size_t n = (size_t)batch->count;
  if (n > SMALL_BATCH) {
    batch->statuses = batch->heap = allocate(NULL, n * (sizeof(MPI_Status) + sizeof(MPI_Request) + sizeof(int)));
    batch->before = (MPI_Request *)(batch->statuses + n);
    batch->numbers = (int *)(batch->before + n);
  }
  if (n > 0)
    memcpy(batch->before, handles, n * sizeof(MPI_Request));
}

void end_batch(struct batch *batch) { free(batch->heap); }

/* record_completed takes the statuses of some of a batch: those with these indices, or else its first ones. */
static void record_completed(struct call *call, struct batch *batch, int count, const int indices[], const MPI_Status statuses[], int frees) {
  int waits = 0, unknown = 0;
  for (int i = 0; i < count; i++) {
    int index = indices ? indices[i] : i;
    if (index < 0 || index >= batch->count || batch->before[index] == MPI_REQUEST_NULL)
      continue;
    struct request *request = find_request(batch->before[index], &batch->variables[index]);
    if (!request) {
      unknown = 1;
      continue;
    }
    waits += (batch->numbers[waits] = complete(request, &statuses[i])) != 0;
    if (frees && !request->persistent)
      forget_request(call, request);
  }
  for (int i = 0; i < waits; i++)
    add_number(batch->numbers[i]);
  if (waits > 0)
    record(call, "wait", 0);
  else if (unknown)
    record_unrecorded(call, "request");
  else if (call->polls)
    record_nothing_found(call);
}

/* A call that fails may yet free requests, whose handles the library will give out again. */
static void forget_freed(struct call *call, const struct batch *batch) {
  for (int i = 0; i < batch->count; i++) {
    struct request *request = batch->variables[i] == MPI_REQUEST_NULL ? find_request(batch->before[i], &batch->variables[i]) : NULL;
    if (request) {
      abandon(call, request);
      forget_request(call, request);
    }
  }
}

/* The last two arguments say, once the call has returned, which requests it completed. */
#define COMPLETE(name, polling, parameters, arguments, count, ignored, completed, indices) \
  DEFINE(name, (LIST parameters, MPI_Status *statuses)) { \
    struct call call = enter("MPI_" #name); \
    struct batch batch; \
    call.polls = polling; \
    begin_batch(&batch, &call, count, handles); \
    if (call.recorded && statuses == ignored) \
      statuses = batch.statuses; \
    int error = REAL(name)(LIST arguments, statuses); \
    if (returned(&call, error)) \
      record_completed(&call, &batch, completed, indices, statuses, 1); \
    else \
      forget_freed(&call, &batch); \
    end_batch(&batch); \
    return leave(&call, error); \
  }

#define SOME(done) (done == MPI_UNDEFINED ? 0 : done)

COMPLETE(Wait, 0, (MPI_Request *handles), (handles), 1, MPI_STATUS_IGNORE, 1, NULL)
COMPLETE(Test, 1, (MPI_Request *handles, int *flag), (handles, flag), 1, MPI_STATUS_IGNORE, *flag != 0, NULL)
COMPLETE(Waitall, 0, (int count, MPI_Request handles[]), (count, handles), count, MPI_STATUSES_IGNORE, count, NULL)
COMPLETE(Testall, 1, (int count, MPI_Request handles[], int *flag), (count, handles, flag), count, MPI_STATUSES_IGNORE, *flag ? count : 0, NULL)
COMPLETE(Waitany, 0, (int count, MPI_Request handles[], int *index), (count, handles, index), count, MPI_STATUS_IGNORE, 1, index)
COMPLETE(Testany, 1, (int count, MPI_Request handles[], int *index, int *flag), (count, handles, index, flag), count, MPI_STATUS_IGNORE, *flag != 0, index)
COMPLETE(Waitsome, 0, (int count, MPI_Request handles[], int *done, int indices[]), (count, handles, done, indices), count, MPI_STATUSES_IGNORE, SOME(*done), indices)
COMPLETE(Testsome, 1, (int count, MPI_Request handles[], int *done, int indices[]), (count, handles, done, indices), count, MPI_STATUSES_IGNORE, SOME(*done), indices)

DEFINE(Request_get_status, (MPI_Request handle, int *flag, MPI_Status *status)) {
  struct call call = enter("MPI_Request_get_status");
  struct batch batch;
  NEED_STATUS(status);
  call.polls = 1;
  begin_batch(&batch, &call, 1, &handle);
  int error = REAL(Request_get_status)(handle, flag, status);
  if (returned(&call, error))
    record_completed(&call, &batch, *flag != 0, NULL, status, 0);
  return leave(&call, error);
}
