/* Communicators: the number that stands for each in the file, and the calls that make and free them. */
#include "shim.h"

#include <stdlib.h>

static struct table communicators;
static struct pool numbers;
static struct communicator world = {.holders = 1};

static struct communicator *find(uintptr_t handle) { return (struct communicator *)look_up(&communicators, handle, NULL); }

void define_world(void) {
  world.entry.handle = (uintptr_t)MPI_COMM_WORLD;
  REAL(Comm_rank)(MPI_COMM_WORLD, &world.rank);
  REAL(Comm_size)(MPI_COMM_WORLD, &world.size);
  insert(&communicators, &world.entry);
}

/* members_of lists a communicator's ranks in the world, or returns NULL if it reaches into another job. The caller frees the list. */
static int *members_of(MPI_Comm comm, int size) {
  int *members = allocate(NULL, 2 * (size_t)size * sizeof(int)), *ranks = members + size;
  for (int i = 0; i < size; i++)
    ranks[i] = i;
  MPI_Group group, everyone;
  REAL(Comm_group)(comm, &group);
  REAL(Comm_group)(MPI_COMM_WORLD, &everyone);
  REAL(Group_translate_ranks)(group, size, ranks, everyone, members);
  REAL(Group_free)(&group);
  REAL(Group_free)(&everyone);
  for (int i = 0; i < size; i++)
    if (members[i] == MPI_UNDEFINED) {
      free(members);
      return NULL;
    }
  return members;
}

/* add_members writes three or more evenly rising ranks as FIRST-LAST or FIRST-LAST/STEP. */
static void add_members(const int *members, int size) {
  for (int first = 0, last; first < size; first = last + 1) {
    int step = first + 1 < size ? members[first + 1] - members[first] : 0;
    for (last = first; last + 1 < size && members[last + 1] - members[last] == step;)
      last++;
    add_number(members[first]);
    if (step < 1 || last - first < 2) {
      last = first;
      continue;
    }
    add_text("-");
    add_digits(members[last]);
    if (step > 1) {
      add_text("/");
      add_digits(step);
    }
  }
}

/* add_new numbers a communicator with the members of another, or of itself, and adds the fields that define it. */
static struct communicator *add_new(MPI_Comm comm, MPI_Comm like) {
  if (comm == MPI_COMM_NULL)
    return NULL;
  struct communicator made = {.entry.handle = (uintptr_t)comm, .holders = 1};
  REAL(Comm_rank)(like, &made.rank);
  REAL(Comm_size)(like, &made.size);
  int *members = members_of(like, made.size);
  if (!members)
    return NULL;
  add_number(made.number = draw(&numbers));
  add_members(members, made.size);
  free(members);
  struct communicator *stale = find(made.entry.handle);
  if (stale) { /* it was freed inside another call, or another thread has just freed it */
    take_out(&communicators, &stale->entry);
    if (--stale->holders == 0)
      free(stale);
  }
  struct communicator *kept = allocate(NULL, sizeof made);
  *kept = made;
  insert(&communicators, &kept->entry);
  return kept;
}

/* returned_in is returned, for a call in a communicator, which it puts in call->comm. */
int returned_in(struct call *call, int error, MPI_Comm comm) {
  if (!returned(call, error))
    return 0;
  call->comm = find((uintptr_t)comm);
  int inter = 1;
  if (!call->comm) /* it may be MPI_COMM_SELF, or have been made inside another call */
    REAL(Comm_test_inter)(comm, &inter);
  if (!inter && (call->comm = add_new(comm, comm)))
    record(call, "define", 0);
  if (!call->comm)
    record_unrecorded(call, "intercommunicator");
  return call->comm != NULL;
}

#define MAKE(name, how, parameters, arguments) \
  WRAP(name, (MPI_Comm comm, LIST parameters), (comm, LIST arguments), \
       add_number(call.comm->number), add_new(*made, *made), record(&call, how, 0))

MAKE(Comm_dup, "dup", (MPI_Comm *made), (made))
MAKE(Comm_dup_with_info, "dup", (MPI_Info info, MPI_Comm *made), (info, made))
MAKE(Comm_split, "split", (int colour, int key, MPI_Comm *made), (colour, key, made))
MAKE(Comm_split_type, "split_type", (int type, int key, MPI_Info info, MPI_Comm *made), (type, key, info, made))
MAKE(Comm_create, "create", (MPI_Group group, MPI_Comm *made), (group, made))
MAKE(Cart_create, "create", (int count, const int sizes[], const int periodic[], int reorder, MPI_Comm *made), (count, sizes, periodic, reorder, made))
MAKE(Cart_sub, "split", (const int kept[], MPI_Comm *made), (kept, made))
MAKE(Graph_create, "create", (int nodes, const int index[], const int edges[], int reorder, MPI_Comm *made), (nodes, index, edges, reorder, made))
MAKE(Dist_graph_create, "create",
     (int count, const int from[], const int degrees[], const int to[], const int weights[], MPI_Info info, int reorder, MPI_Comm *made),
     (count, from, degrees, to, weights, info, reorder, made))
MAKE(Dist_graph_create_adjacent, "create",
     (int ins, const int from[], const int in_weights[], int outs, const int to[], const int out_weights[], MPI_Info info, int reorder, MPI_Comm *made),
     (ins, from, in_weights, outs, to, out_weights, info, reorder, made))

WRAP(Comm_create_group, (MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *made), (comm, group, tag, made),
     if (add_new(*made, *made)) record(&call, "create_group", 0))

/* The copy cannot be asked for its members until the request is complete. */
#define START_DUP(name, parameters, arguments) \
  WRAP(name, (LIST parameters, MPI_Comm *made, MPI_Request *request), (LIST arguments, made, request), \
       add_number(call.comm->number), add_new(*made, comm), record_operation(&call, "dup", STARTED, request))

START_DUP(Comm_idup, (MPI_Comm comm), (comm))

/* The making of these is not recorded, but what they carry is. */
#define MAKE_UNRECORDED(name, parameters, arguments) \
  DEFINE(name, (LIST parameters, MPI_Comm *made)) { \
    struct call call = enter("MPI_" #name); \
    int error = REAL(name)(LIST arguments, made); \
    if (returned(&call, error)) { \
      record_unrecorded(&call, NULL); \
      if (add_new(*made, *made)) \
        record(&call, "define", 0); \
    } \
    return leave(&call, error); \
  }

MAKE_UNRECORDED(Intercomm_merge, (MPI_Comm comm, int high), (comm, high))

#if MPI_VERSION >= 4
START_DUP(Comm_idup_with_info, (MPI_Comm comm, MPI_Info info), (comm, info))
MAKE_UNRECORDED(Comm_create_from_group, (MPI_Group group, const char *tag, MPI_Info info, MPI_Errhandler handler), (group, tag, info, handler))
#endif

/* let_go frees a communicator's number once nothing can use it. It needs the fields to be empty. */
void let_go(struct call *call, struct communicator *comm) {
  if (--comm->holders > 0)
    return;
  add_number(comm->number);
  record(call, "release", 0);
  give_back(&numbers, comm->number);
  free(comm);
}

static void release(struct call *call, struct communicator *freed) {
  if (!freed || freed == &world || find(freed->entry.handle) != freed)
    return;
  take_out(&communicators, &freed->entry);
  let_go(call, freed);
}

/* The library's call lies between two of the shim's, as if the program made it, since an attribute's callback may
 * go on to use MPI, and this communicator too. */
DEFINE(Comm_free, (MPI_Comm *comm)) {
  struct call call = enter("MPI_Comm_free");
  struct communicator *freed = returned(&call, MPI_SUCCESS) && comm ? find((uintptr_t)*comm) : NULL;
  if (freed)
    freed->holders++;
  leave(&call, MPI_SUCCESS);
  int error = REAL(Comm_free)(comm);
  call = enter("MPI_Comm_free");
  if (returned(&call, error))
    release(&call, freed);
  if (call.recorded && freed)
    let_go(&call, freed);
  return leave(&call, error);
}

DEFINE(Comm_disconnect, (MPI_Comm *comm)) {
  struct call call = enter("MPI_Comm_disconnect");
  uintptr_t handle = comm ? (uintptr_t)*comm : 0;
  int error = REAL(Comm_disconnect)(comm);
  if (returned(&call, error)) {
    record_unrecorded(&call, NULL);
    release(&call, find(handle));
  }
  return leave(&call, error);
}
