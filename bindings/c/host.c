//go:build cgo && unix

/* What Go needs of the host program: its allocator, and a signal mask to start with. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "internal.h"

uintptr_t weftAlloc(size_t size) { return (uintptr_t)calloc(size ? size : 1, 1); }

void weftFree(uintptr_t address) { free((void *)address); }

/* Go starts in a constructor, and its threads keep the mask that it finds. These two run before and
 * after it, so that signals meant for the host go to the host's threads. Only Go refers to this file,
 * which is what puts it after Go's in a static link. */
static sigset_t host_mask;

__attribute__((constructor(101))) static void before_go_starts(void) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &host_mask);
}

__attribute__((constructor)) static void after_go_starts(void) { pthread_sigmask(SIG_SETMASK, &host_mask, NULL); }
