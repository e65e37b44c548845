/* Tables of MPI's handles, and pools of the numbers that stand for them in the file. */
#include "shim.h"

#include <stdlib.h>
#include <string.h>

/* Of the entries with one handle, so many are searched for the one in the same variable. */
enum { MOST_ALIKE = 256 };

struct bucket {
  struct entry *first, *last;
};

static struct bucket *bucket_of(const struct table *table, uintptr_t handle) {
  return &table->buckets[(handle * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (table->size - 1)];
}

static void append(struct table *table, struct entry *entry) {
  struct bucket *bucket = bucket_of(table, entry->handle);
  entry->next = NULL;
  *(bucket->first ? &bucket->last->next : &bucket->first) = entry;
  bucket->last = entry;
}

static void grow(struct table *table) {
  struct table old = *table;
  table->size = old.size ? 2 * old.size : 64;
  size_t bytes = table->size * sizeof(struct bucket);
  table->buckets = memset(allocate(NULL, bytes), 0, bytes);
  for (size_t i = 0; i < old.size; i++)
    for (struct entry *entry = old.buckets[i].first, *next; entry; entry = next) {
      next = entry->next;
      append(table, entry);
    }
  free(old.buckets);
}

void insert(struct table *table, struct entry *entry) {
  if (table->count++ == table->size)
    grow(table);
  append(table, entry);
}

/* look_up finds the entry of a handle that is kept in that variable, or else the oldest of that handle. */
struct entry *look_up(const struct table *table, uintptr_t handle, const void *variable) {
  struct entry *oldest = NULL;
  int alike = 0;
  for (struct entry *entry = table->size ? bucket_of(table, handle)->first : NULL; entry && alike < MOST_ALIKE; entry = entry->next) {
    if (entry->handle != handle)
      continue;
    if (entry->variable == variable)
      return entry;
    if (alike++ == 0)
      oldest = entry;
  }
  return oldest;
}

void take_out(struct table *table, struct entry *entry) {
  struct bucket *bucket = bucket_of(table, entry->handle);
  struct entry *before = NULL;
  for (struct entry *other = bucket->first; other != entry; other = other->next)
    before = other;
  *(before ? &before->next : &bucket->first) = entry->next;
  if (bucket->last == entry)
    bucket->last = before;
  table->count--;
}

int draw(struct pool *pool) {
  if (pool->spares > 0)
    return pool->spare[--pool->spares];
  int number = ++pool->highest;
  if ((number & (number - 1)) == 0)
    pool->spare = allocate(pool->spare, 2 * (size_t)number * sizeof(int));
  return number;
}

void give_back(struct pool *pool, int number) { pool->spare[pool->spares++] = number; }
