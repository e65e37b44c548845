/* The profiling shim of `weft record`. docs/mpi/recording-format.md describes what it writes.
 *
 * It is preloaded, and defines each call under both its names, MPI_X and PMPI_X. The libraries' Fortran bindings
 * call one or the other, so they need no wrappers of their own. A call made inside another is the library's own
 * business, and passes through.
 *
 * It is loaded into the launcher and into shells too, so it refers to no symbol of MPI, and looks each up when needed. */
#ifndef WEFT_SHIM_H
#define WEFT_SHIM_H

#define _GNU_SOURCE
#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* library.c: the real MPI library. */

void *find_symbol(const char *name);
void *need_symbol(void **slot, const char *name);

#define SYMBOL(type, name) \
  (__extension__({ \
    static void *slot; \
    void *known = __atomic_load_n(&slot, __ATOMIC_RELAXED); \
    (type)(known ? known : need_symbol(&slot, name)); \
  }))
#define JOIN(a, b) a##b
#define STRING(name) #name
#define LIST(...) __VA_ARGS__
#define REAL(name) SYMBOL(__typeof__(&JOIN(PMPI_, name)), "PMPI_" STRING(name))

#ifdef OPEN_MPI /* whose constants are addresses in the library */
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) SYMBOL(type, #global)
#endif

#define DEFINE(name, parameters) \
  int JOIN(PMPI_, name) parameters __attribute__((alias("MPI_" STRING(name)))); \
  int JOIN(MPI_, name) parameters

/* large.c compiles the calls that have counts a second time, with other values for these. */
#ifndef SIZED
#define SIZED(name) name
#define COUNT int
#define DISPLACEMENT int
#endif

/* output.c: the rank's file. A line's fields are gathered first, and then written behind its time and name. */

struct place {
  int64_t offset;
  size_t length;
};

void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *allocate(void *old, size_t size);
int open_output(int rank);
void close_output(void);
void add_text(const char *text);
void add_word(const char *word);
void add_digits(int64_t n);
void add_number(int64_t n);
char *take_fields(void);
void write_fields(void);
struct place write_line(int64_t gap, const char *name, int request);
void rewrite_line(struct place place, const char *name, int request);
void withdraw_last_line(void);

/* table.c: handles, in the order of their coming. Libraries give one handle to all requests that are complete at once. */

struct entry {
  struct entry *next;
  uintptr_t handle;
  const void *variable; /* where the program keeps the handle */
};

struct table {
  struct bucket *buckets;
  size_t size, count;
};

void insert(struct table *table, struct entry *entry);
struct entry *look_up(const struct table *table, uintptr_t handle, const void *variable);
void take_out(struct table *table, struct entry *entry);

/* A pool gives out small numbers from 1, and uses again those that come back. */
struct pool {
  int *spare;
  int spares, highest;
};

int draw(struct pool *pool);
void give_back(struct pool *pool, int number);

/* call.c: the time in and between calls. A wrapper calls enter, the library, returned and leave, and
 * holds the lock on all of the shim's state between the last two. */

struct call {
  const char *name;
  int64_t start, end, gap, inside;
  struct communicator *comm;
  int recorded;  /* it is the program's own call, and there is a file to write to */
  int polls;     /* it is a test, or a probe that does not block */
  int accounted; /* a line stands for the time inside it */
};

extern int recording;

void start_clock(int with_threads);
struct call enter(const char *name);
int returned(struct call *call, int error);
int leave(struct call *call, int error);
struct place record(struct call *call, const char *name, int request);
void record_nothing_found(struct call *call);
void record_unrecorded(struct call *call, const char *reason);
void record_end(struct call *call);

/* communicators.c */

struct communicator {
  struct entry entry;
  int number, rank, size;
  int holders; /* its handle, and the persistent requests, which may outlive that */
};

void define_world(void);
int returned_in(struct call *call, int error, MPI_Comm comm);
void let_go(struct call *call, struct communicator *comm);

/* requests.c */

enum form { BLOCKING, STARTED, PERSISTENT };

/* What a receive or a probe asked for. */
struct wanted {
  int comm, source, tag;
  int64_t bytes;
};

void add_wanted(const struct wanted *wanted, const MPI_Status *match);
void record_operation(struct call *call, const char *name, enum form form, MPI_Request *request);
void record_receive(struct call *call, struct wanted wanted, enum form form, MPI_Request *request);
void record_exchange(struct call *call, struct wanted wanted, const MPI_Status *match, int to, int tag, int64_t bytes);
void record_claim(struct call *call, struct wanted wanted, const MPI_Status *match, MPI_Message message);
void record_claimed(struct call *call, MPI_Message message, MPI_Request *request);

static inline int64_t bytes_of(int64_t count, MPI_Datatype type) {
  MPI_Count size = 0;
  if (count > 0) /* otherwise the type need not be valid */
    REAL(Type_size_x)(type, &size);
  return count * size;
}

#pragma GCC visibility pop

/* WRAP defines a call in the communicator `comm`. The statements that follow its arguments record it. */
#define WRAP(name, parameters, arguments, ...) \
  DEFINE(name, parameters) { \
    struct call call = enter("MPI_" STRING(name)); \
    int error = REAL(name) arguments; \
    if (returned_in(&call, error, comm)) { \
      __VA_ARGS__; \
    } \
    return leave(&call, error); \
  }

/* NEED_STATUS stands in for a status that the program ignores, since it says what a wildcard matched. */
#define NEED_STATUS(status) \
  MPI_Status own_status; \
  if (status == MPI_STATUS_IGNORE) \
  status = &own_status

#endif
