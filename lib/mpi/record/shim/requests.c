/* Requests, from their start to their end. A line is written at the start, and corrected once it is known
 * what a wildcard matched, or that the request was cancelled. So a reader need never look ahead. */
#include "requests.h"

#include <stdlib.h>

/* Room for the digits of a rank and a tag. */
#define ROOM_FOR_MATCH "                    "

static struct table requests, messages;
static struct pool numbers;

static void add_choice(int wildcard, int asked, const int *matched) {
  if (!wildcard) {
    add_number(asked);
    return;
  }
  add_word("*");
  if (matched)
    add_digits(*matched);
}

/* add_wanted adds the fields of a receive, or of a probe, whose bytes are negative. match is NULL until it is known. */
void add_wanted(const struct wanted *wanted, const MPI_Status *match) {
  add_number(wanted->comm);
  add_choice(wanted->source == MPI_ANY_SOURCE, wanted->source, match ? &match->MPI_SOURCE : NULL);
  add_choice(wanted->tag == MPI_ANY_TAG, wanted->tag, match ? &match->MPI_TAG : NULL);
  if (wanted->bytes >= 0)
    add_number(wanted->bytes);
}

static struct request *new_request(struct table *table, uintptr_t handle, const void *variable, const char *name) {
  struct request *request = allocate(NULL, sizeof *request);
  *request = (struct request){.entry = {.handle = handle, .variable = variable}, .name = name};
  insert(table, &request->entry);
  return request;
}

struct request *find_request(MPI_Request handle, const MPI_Request *variable) {
  return (struct request *)look_up(&requests, (uintptr_t)handle, variable);
}

void forget_request(struct call *call, struct request *request) {
  if (request->comm)
    let_go(call, request->comm);
  take_out(&requests, &request->entry);
  free(request->fields);
  free(request);
}

static void start(struct call *call, struct request *request) {
  if (request->name)
    request->place = record(call, request->name, request->number = draw(&numbers));
}

static struct request *open_request(struct call *call, const char *name, enum form form, MPI_Request *handle) {
  struct request *request = new_request(&requests, (uintptr_t)*handle, handle, name);
  if ((request->persistent = form == PERSISTENT)) {
    request->fields = take_fields();
    request->comm = call->comm;
    request->comm->holders++;
  } else
    start(call, request);
  return request;
}

/* record_operation records the fields that have been added. A call that moves nothing has no name and no fields. */
void record_operation(struct call *call, const char *name, enum form form, MPI_Request *request) {
  if (form != BLOCKING)
    open_request(call, name, form, request);
  else if (name)
    record(call, name, 0);
}

/* record_receive records a receive that has yet to match. */
void record_receive(struct call *call, struct wanted wanted, enum form form, MPI_Request *handle) {
  if (wanted.source == MPI_PROC_NULL) {
    open_request(call, NULL, form, handle);
    return;
  }
  int wildcard = wanted.source == MPI_ANY_SOURCE || wanted.tag == MPI_ANY_TAG;
  add_wanted(&wanted, NULL);
  if (wildcard)
    add_text(ROOM_FOR_MATCH);
  struct request *request = open_request(call, "recv", form, handle);
  request->wanted = wanted, request->wildcard = wildcard;
}

/* record_exchange records MPI_Sendrecv as a receive, a send and a wait for both. */
void record_exchange(struct call *call, struct wanted wanted, const MPI_Status *match, int to, int tag, int64_t bytes) {
  int receives = wanted.source != MPI_PROC_NULL, sends = to != MPI_PROC_NULL;
  int receive = receives && sends ? draw(&numbers) : 0, send = receive ? draw(&numbers) : 0;
  if (receives) {
    add_wanted(&wanted, match);
    record(call, "recv", receive);
  }
  if (sends) {
    add_number(wanted.comm), add_number(to), add_number(tag), add_number(bytes);
    record(call, "send", send);
  }
  if (receive) {
    add_number(receive), add_number(send);
    record(call, "wait", 0);
    give_back(&numbers, send), give_back(&numbers, receive);
  }
}

/* record_claim starts a receive for MPI_Mprobe, since no other receive can have the message from then on. */
void record_claim(struct call *call, struct wanted wanted, const MPI_Status *match, MPI_Message message) {
  struct request *claim = new_request(&messages, (uintptr_t)message, NULL, wanted.source == MPI_PROC_NULL ? NULL : "recv");
  if (claim->name) {
    MPI_Count bytes;
    REAL(Get_elements_x)(match, MPI_BYTE, &bytes);
    wanted.bytes = bytes;
    add_wanted(&wanted, match);
  }
  start(call, claim);
}

/* record_claimed waits for that receive, or makes it a request if there is a handle. */
void record_claimed(struct call *call, MPI_Message message, MPI_Request *handle) {
  struct request *claim = (struct request *)look_up(&messages, (uintptr_t)message, NULL);
  if (!claim) {
    record_unrecorded(call, "intercommunicator");
    return;
  }
  take_out(&messages, &claim->entry);
  if (handle) {
    claim->entry.handle = (uintptr_t)*handle, claim->entry.variable = handle;
    insert(&requests, &claim->entry);
    return;
  }
  if (claim->number) {
    add_number(complete(claim, NULL));
    record(call, "wait", 0);
  }
  free(claim);
}

/* complete ends a request, and returns the number that a replay must wait for, or 0. It needs the fields to be empty. */
int complete(struct request *request, const MPI_Status *status) {
  int number = request->number, cancelled = 0;
  if (number == 0)
    return 0;
  if (status && request->cancelling)
    REAL(Test_cancelled)(status, &cancelled);
  if (cancelled)
    rewrite_line(request->place, "cancelled", 0);
  else if (status && request->wildcard) {
    add_wanted(&request->wanted, status);
    rewrite_line(request->place, request->name, number);
  }
  give_back(&numbers, number);
  request->number = request->cancelling = 0;
  return cancelled ? 0 : number;
}

/* abandon ends a request that a replay will not wait for. It needs the fields to be empty. */
void abandon(struct call *call, struct request *request) {
  if (request->number) {
    add_number(complete(request, NULL));
    record(call, "free", 0);
  }
}

static void restart(struct call *call, int count, MPI_Request handles[]) {
  int unknown = 0;
  for (int i = 0; i < count; i++) {
    struct request *request = find_request(handles[i], &handles[i]);
    if (!request || !request->persistent) {
      unknown = 1;
      continue;
    }
    abandon(call, request); /* the wait for its last start may have failed */
    add_text(request->fields);
    start(call, request);
  }
  if (unknown)
    record_unrecorded(call, "request");
}

/* Open MPI may give a persistent request another handle when it starts again. */
static void follow(int count, const MPI_Request before[], MPI_Request after[]) {
  for (int i = 0; i < count; i++) {
    struct request *request = before[i] == after[i] ? NULL : find_request(before[i], &after[i]);
    if (request) {
      take_out(&requests, &request->entry);
      request->entry.handle = (uintptr_t)after[i];
      insert(&requests, &request->entry);
    }
  }
}

#define START(name, parameters, arguments, count) \
  DEFINE(name, parameters) { \
    struct call call = enter("MPI_" #name); \
    struct batch batch; \
    begin_batch(&batch, &call, count, handles); \
    int error = REAL(name) arguments; \
    if (returned(&call, error)) { \
      follow(count, batch.before, handles); \
      restart(&call, count, handles); \
    } \
    end_batch(&batch); \
    return leave(&call, error); \
  }

START(Start, (MPI_Request *handles), (handles), 1)
START(Startall, (int count, MPI_Request handles[]), (count, handles), count)

DEFINE(Cancel, (MPI_Request *handle)) {
  struct call call = enter("MPI_Cancel");
  int error = REAL(Cancel)(handle);
  struct request *request = returned(&call, error) ? find_request(*handle, handle) : NULL;
  if (request && request->number) { /* ask at once, since the program may free it and never wait */
    int done = 0, cancelled = 0;
    MPI_Status status;
    request->cancelling = 1;
    REAL(Request_get_status)(*handle, &done, &status);
    if (done)
      REAL(Test_cancelled)(&status, &cancelled);
    if (cancelled)
      complete(request, &status);
  }
  return leave(&call, error);
}

DEFINE(Request_free, (MPI_Request *handle)) {
  struct call call = enter("MPI_Request_free");
  MPI_Request before = handle ? *handle : MPI_REQUEST_NULL;
  int error = REAL(Request_free)(handle);
  struct request *request = returned(&call, error) ? find_request(before, handle) : NULL;
  if (request) {
    abandon(&call, request);
    forget_request(&call, request);
  }
  return leave(&call, error);
}
