/* Sends and receives. */
#include "shim.h"

static void record_send(struct call *call, const char *name, int64_t bytes, int to, int tag, enum form form, MPI_Request *request) {
  if (to != MPI_PROC_NULL)
    add_number(call->comm->number), add_number(to), add_number(tag), add_number(bytes);
  record_operation(call, to == MPI_PROC_NULL ? NULL : name, form, request);
}

#define MESSAGE COUNT count, MPI_Datatype type, int peer, int tag, MPI_Comm comm
#define WANTED(count, type, source, tag) ((struct wanted){call.comm->number, source, tag, bytes_of(count, type)})

#define SEND_LATER(name, line, form) \
  WRAP(SIZED(name), (const void *data, MESSAGE, MPI_Request *request), (data, count, type, peer, tag, comm, request), \
       record_send(&call, line, bytes_of(count, type), peer, tag, form, request))

#define SEND(name, started, line) \
  WRAP(SIZED(name), (const void *data, MESSAGE), (data, count, type, peer, tag, comm), \
       record_send(&call, line, bytes_of(count, type), peer, tag, BLOCKING, NULL)) \
  SEND_LATER(started, line, STARTED) \
  SEND_LATER(name##_init, line, PERSISTENT)

SEND(Send, Isend, "send")
SEND(Rsend, Irsend, "send")
SEND(Ssend, Issend, "ssend")
SEND(Bsend, Ibsend, "bsend")

#define RECEIVE_LATER(name, form) \
  WRAP(SIZED(name), (void *data, MESSAGE, MPI_Request *request), (data, count, type, peer, tag, comm, request), \
       record_receive(&call, WANTED(count, type, peer, tag), form, request))

RECEIVE_LATER(Irecv, STARTED)
RECEIVE_LATER(Recv_init, PERSISTENT)

/* A receive that blocks is an exchange that may send nothing. */
#define EXCHANGE(name, parameters, arguments, ...) \
  DEFINE(name, (LIST parameters, MPI_Status *status)) { \
    struct call call = enter("MPI_" STRING(name)); \
    NEED_STATUS(status); \
    int error = REAL(name)(LIST arguments, status); \
    if (returned_in(&call, error, comm)) \
      record_exchange(&call, WANTED(count, type, peer, tag), status, __VA_ARGS__); \
    return leave(&call, error); \
  }

EXCHANGE(SIZED(Recv), (void *data, MESSAGE), (data, count, type, peer, tag, comm), MPI_PROC_NULL, 0, 0)
EXCHANGE(SIZED(Sendrecv), (const void *out, COUNT out_count, MPI_Datatype out_type, int to, int out_tag, void *data, MESSAGE),
         (out, out_count, out_type, to, out_tag, data, count, type, peer, tag, comm), to, out_tag, bytes_of(out_count, out_type))
EXCHANGE(SIZED(Sendrecv_replace), (void *data, COUNT count, MPI_Datatype type, int to, int out_tag, int peer, int tag, MPI_Comm comm),
         (data, count, type, to, out_tag, peer, tag, comm), to, out_tag, bytes_of(count, type))

#define RECEIVE_CLAIMED(name, last_type, request) \
  DEFINE(name, (void *data, COUNT count, MPI_Datatype type, MPI_Message *message, last_type *last)) { \
    struct call call = enter("MPI_" STRING(name)); \
    MPI_Message before = message ? *message : MPI_MESSAGE_NULL; \
    int error = REAL(name)(data, count, type, message, last); \
    if (returned(&call, error)) \
      record_claimed(&call, before, request); \
    return leave(&call, error); \
  }

RECEIVE_CLAIMED(SIZED(Mrecv), MPI_Status, NULL)
RECEIVE_CLAIMED(SIZED(Imrecv), MPI_Request, last)
