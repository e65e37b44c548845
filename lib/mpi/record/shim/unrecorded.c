/* The calls that move data or synchronise, and that a replay has no model of. Each is counted and timed.
 *
 * One wrapper serves them all. Every argument in MPI is an integer or a pointer, which Linux passes in a word of
 * its own, so passing on as many words as the longest call has passes on any call's. */
#include "shim.h"

typedef intptr_t word;
#define WORDS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l, word m

static __attribute__((noinline)) int pass_on(void **slot, const char *name, const word w[]) {
  void *real = __atomic_load_n(slot, __ATOMIC_RELAXED);
  int (*function)(WORDS) = __extension__(int (*)(WORDS))(real ? real : need_symbol(slot, name));
  struct call call = enter(name + 1);
  int error = function(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12]);
  if (returned(&call, error))
    record_unrecorded(&call, NULL);
  return leave(&call, error);
}

/* In C they have other names, since mpi.h declares the true ones with their true parameters. */
#define COUNT_CALLS(name) \
  int counted_##name(WORDS) __asm__(#name); \
  int counted_P##name(WORDS) __asm__("P" #name) __attribute__((alias(#name))); \
  int counted_##name(WORDS) { \
    static void *slot; \
    return pass_on(&slot, "P" #name, (const word[]){a, b, c, d, e, f, g, h, i, j, k, l, m}); \
  }

#define CALL(name) COUNT_CALLS(MPI_##name)
#if MPI_VERSION >= 4
#define SIZED_CALL(name) CALL(name) CALL(name##_c)
#else
#define SIZED_CALL(name) CALL(name)
#endif

/* One-sided communication. */
SIZED_CALL(Put) SIZED_CALL(Get) SIZED_CALL(Accumulate) SIZED_CALL(Get_accumulate) SIZED_CALL(Rput) SIZED_CALL(Rget)
SIZED_CALL(Raccumulate) SIZED_CALL(Rget_accumulate) SIZED_CALL(Win_create) SIZED_CALL(Win_allocate)
SIZED_CALL(Win_allocate_shared)
CALL(Fetch_and_op) CALL(Compare_and_swap) CALL(Win_create_dynamic) CALL(Win_free) CALL(Win_set_info) CALL(Win_fence)
CALL(Win_start) CALL(Win_complete) CALL(Win_post) CALL(Win_wait) CALL(Win_test) CALL(Win_lock) CALL(Win_lock_all) CALL(Win_unlock)
CALL(Win_unlock_all) CALL(Win_flush) CALL(Win_flush_all) CALL(Win_flush_local) CALL(Win_flush_local_all) CALL(Win_sync)

/* Files. */
SIZED_CALL(File_read) SIZED_CALL(File_read_all) SIZED_CALL(File_read_all_begin) SIZED_CALL(File_read_at)
SIZED_CALL(File_read_at_all) SIZED_CALL(File_read_at_all_begin) SIZED_CALL(File_read_ordered) SIZED_CALL(File_read_ordered_begin)
SIZED_CALL(File_read_shared) SIZED_CALL(File_write) SIZED_CALL(File_write_all) SIZED_CALL(File_write_all_begin)
SIZED_CALL(File_write_at) SIZED_CALL(File_write_at_all) SIZED_CALL(File_write_at_all_begin) SIZED_CALL(File_write_ordered)
SIZED_CALL(File_write_ordered_begin) SIZED_CALL(File_write_shared) SIZED_CALL(File_iread) SIZED_CALL(File_iread_all)
SIZED_CALL(File_iread_at) SIZED_CALL(File_iread_at_all) SIZED_CALL(File_iread_shared) SIZED_CALL(File_iwrite)
SIZED_CALL(File_iwrite_all) SIZED_CALL(File_iwrite_at) SIZED_CALL(File_iwrite_at_all) SIZED_CALL(File_iwrite_shared)
CALL(File_read_all_end) CALL(File_read_at_all_end) CALL(File_read_ordered_end) CALL(File_write_all_end)
CALL(File_write_at_all_end) CALL(File_write_ordered_end) CALL(File_open) CALL(File_close) CALL(File_delete) CALL(File_sync)
CALL(File_preallocate) CALL(File_set_size) CALL(File_get_size) CALL(File_set_view) CALL(File_set_info) CALL(File_set_atomicity)
CALL(File_seek) CALL(File_seek_shared) CALL(File_get_position_shared)

/* Neighbourhood collectives. */
SIZED_CALL(Neighbor_allgather) SIZED_CALL(Ineighbor_allgather) SIZED_CALL(Neighbor_allgather_init) SIZED_CALL(Neighbor_allgatherv)
SIZED_CALL(Ineighbor_allgatherv) SIZED_CALL(Neighbor_allgatherv_init) SIZED_CALL(Neighbor_alltoall) SIZED_CALL(Ineighbor_alltoall)
SIZED_CALL(Neighbor_alltoall_init) SIZED_CALL(Neighbor_alltoallv) SIZED_CALL(Ineighbor_alltoallv)
SIZED_CALL(Neighbor_alltoallv_init) SIZED_CALL(Neighbor_alltoallw) SIZED_CALL(Ineighbor_alltoallw)
SIZED_CALL(Neighbor_alltoallw_init)

/* Other jobs, and intercommunicators. */
CALL(Comm_spawn) CALL(Comm_spawn_multiple) CALL(Comm_accept) CALL(Comm_connect) CALL(Comm_join) CALL(Publish_name)
CALL(Unpublish_name) CALL(Lookup_name) CALL(Intercomm_create) CALL(Intercomm_create_from_groups)

/* Partitioned messages, and the rest. */
CALL(Psend_init) CALL(Precv_init) CALL(Pready) CALL(Pready_list) CALL(Pready_range) CALL(Parrived) CALL(Comm_set_info)
CALL(Buffer_flush) CALL(Buffer_iflush) CALL(Comm_flush_buffer) CALL(Comm_iflush_buffer) CALL(Comm_detach_buffer)
CALL(Request_get_status_all) CALL(Request_get_status_any) CALL(Request_get_status_some)
SIZED_CALL(Isendrecv) SIZED_CALL(Isendrecv_replace) SIZED_CALL(Buffer_detach)
COUNT_CALLS(MPIX_Comm_agree) COUNT_CALLS(MPIX_Comm_shrink) COUNT_CALLS(MPIX_Comm_revoke)

/* What a library may have of MPI 4 before it claims that version, under either name. */
#if MPI_VERSION < 4
#define EARLY(name) CALL(name##_init) COUNT_CALLS(MPIX_##name##_init)
EARLY(Allgather) EARLY(Allgatherv) EARLY(Allreduce) EARLY(Alltoall) EARLY(Alltoallv) EARLY(Alltoallw) EARLY(Barrier) EARLY(Bcast)
EARLY(Exscan) EARLY(Gather) EARLY(Gatherv) EARLY(Reduce) EARLY(Reduce_scatter) EARLY(Reduce_scatter_block) EARLY(Scan)
EARLY(Scatter) EARLY(Scatterv)
COUNT_CALLS(MPIX_Neighbor_allgather_init) COUNT_CALLS(MPIX_Neighbor_allgatherv_init) COUNT_CALLS(MPIX_Neighbor_alltoall_init)
COUNT_CALLS(MPIX_Neighbor_alltoallv_init) COUNT_CALLS(MPIX_Neighbor_alltoallw_init)
CALL(Comm_idup_with_info) CALL(Comm_create_from_group)
#endif
