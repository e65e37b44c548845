/* Probes, which find a message without receiving it. */
#include "shim.h"

/* A matching probe has a message, which only MPI_Mrecv or MPI_Imrecv can then receive. */
static void record_probe(struct call *call, int source, int tag, int found, const MPI_Status *match, const MPI_Message *message) {
  struct wanted wanted = {call->comm->number, source, tag, -1};
  if (!found) {
    record_nothing_found(call);
    return;
  }
  if (source != MPI_PROC_NULL) {
    add_wanted(&wanted, match);
    record(call, "probe", 0);
  }
  if (message)
    record_claim(call, wanted, match, *message);
}

#define PROBE(name, polling, parameters, arguments, found, message) \
  DEFINE(name, (int source, int tag, LIST parameters, MPI_Status *status)) { \
    struct call call = enter("MPI_" #name); \
    NEED_STATUS(status); \
    call.polls = polling; \
    int error = REAL(name)(source, tag, LIST arguments, status); \
    if (returned_in(&call, error, comm)) \
      record_probe(&call, source, tag, found, status, message); \
    return leave(&call, error); \
  }

PROBE(Probe, 0, (MPI_Comm comm), (comm), 1, NULL)
PROBE(Iprobe, 1, (MPI_Comm comm, int *flag), (comm, flag), *flag, NULL)
PROBE(Mprobe, 0, (MPI_Comm comm, MPI_Message *message), (comm, message), 1, message)
PROBE(Improbe, 1, (MPI_Comm comm, int *flag, MPI_Message *message), (comm, flag, message), *flag, message)
