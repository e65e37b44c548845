//go:build cgo && unix

/* The pipes between the host's threads and Go. The other end is internal/calls/server.go.
 *
 * A thread that waits in a pipe runs no Go code, so its signal handlers need no special stack, and
 * RTI-Kit's handlers run with nothing but C beneath them. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "_cgo_export.h"
#include "weft.h"

_Static_assert(sizeof(void *) == 8 && sizeof(long) == 8, "the library is for 64-bit systems");

/* A request without a name is a handler's result. */
struct request { uint64_t name, serial, words[30]; };

/* A reply ends the innermost call, or asks for a handler to be run. */
enum { RETURN, FM_HANDLER, WHERE_PROC, MESSAGE_HANDLER, END_PROC, STARTED_PROC, DONE_PROC };
struct reply { uint64_t kind, words[5]; };

/* The library's only global state. Whoever holds busy may use the fields that are not atomic. */
static struct {
    atomic_bool busy, started;
    _Atomic uint64_t serial; /* of the outermost call in progress, or else of the last */
    int requests, interrupts, replies;
    int forked, polling_ms;
    int64_t place[PLACE_WORDS];
} library;

static _Thread_local struct {
    int depth; /* the calls in progress, which nest through handlers */
    int pending, code;
    uint64_t printed; /* a hash of the last failure that was printed */
    char *message;
} thread;

static int outcome(int code, char *message) {
    free(thread.message);
    thread.message = message;
    return thread.code = code;
}

int weftRefuse(const char *name, int code, const char *why) {
    char *message;
    return outcome(code, asprintf(&message, "%s: %s", name, why) < 0 ? NULL : message);
}

static void *start_go(void *ends) {
    weftStart(((int *)ends)[0], ((int *)ends)[1], ((int *)ends)[2]);
    return NULL;
}

/* Otherwise a pipe or socket of the library's would get what the program prints to a stream that it has closed. */
static void fill_standard_streams(void) {
    int fd;
    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO) {}
    if (fd >= 0) close(fd);
}

static int start(void) {
    fill_standard_streams();
    int fds[6], made = 0;
    while (made < 6 && pipe(fds + made) == 0) made += 2;
    for (int i = 0; i < made; i++) fcntl(fds[i], F_SETFD, FD_CLOEXEC);
    if (made == 6) {
        int go_ends[] = {fds[0], fds[2], fds[5]};
        fcntl(fds[2], F_SETFL, O_NONBLOCK);
        fcntl(fds[3], F_SETFL, O_NONBLOCK);
        /* Go changes the signal stack and mask of a thread that calls it, so it gets one of its own. */
        pthread_t starter;
        sigset_t all, mask;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &mask);
        int failed = pthread_create(&starter, NULL, start_go, go_ends);
        pthread_sigmask(SIG_SETMASK, &mask, NULL);
        if (!failed) {
            pthread_join(starter, NULL);
            library.requests = fds[1], library.interrupts = fds[3], library.replies = fds[4];
            return library.started = 1;
        }
    }
    while (made > 0) close(fds[--made]);
    return 0;
}

static void in_child(void) { library.forked = 1; }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, in_child); }

/* Both kinds of message are shorter than PIPE_BUF, so they pass whole. */
static int put(const struct request *request) {
    ssize_t n;
    while ((n = write(library.requests, request, sizeof *request)) < 0 && errno == EINTR) {}
    return n == sizeof *request;
}

static int get(struct reply *reply) {
    ssize_t n;
    while ((n = read(library.replies, reply, sizeof *reply)) < 0 && errno == EINTR) {}
    return n == sizeof *reply;
}

static void run_handler(const struct reply *r, uint64_t *results) {
    const uint64_t *w = r->words;
    TM_Time time = TM_IDENT;
    TM_LBTSDoneProc done = NULL;
    switch (r->kind) {
    case FM_HANDLER:
        ((FM_handler *)w[0])((FM_stream *)w[1], (unsigned)w[2]);
        break;
    case WHERE_PROC:
        results[0] = (uintptr_t)((MCAST_WhereProc)w[0])((long)w[1], (MCAST_Addr *)w[2], (long)w[3]);
        break;
    case MESSAGE_HANDLER:
        ((MCAST_MsgHandler)w[0])((MCAST_Addr *)w[1], (long)w[2], (MCAST_Addr *)w[3], (long)w[4]);
        break;
    case END_PROC:
        ((MCAST_EndProc)w[0])((MCAST_Addr *)w[1], (long)w[2], (MCAST_Addr *)w[3], (long)w[4]);
        break;
    case STARTED_PROC:
        results[0] = (uint64_t)((TM_LBTSStartedProc)w[0])((long)w[1], &time, &done);
        memcpy(&results[1], &time, sizeof time);
        results[2] = (uintptr_t)done;
        break;
    case DONE_PROC:
        memcpy(&time, &w[1], sizeof time);
        ((TM_LBTSDoneProc)w[0])(time, (long)w[2]);
        break;
    }
}

static void leave(void) {
    thread.pending = 0;
    if (--thread.depth == 0) library.busy = 0;
}

static int broken(void) {
    leave();
    return weftRefuse("weft", WEFT_INTERNAL, "the program has closed the library's pipes");
}

enum waiting { TO_THE_END, POLLING, WITHOUT_HANDLERS };

/* Waits for the end of the innermost call. */
static int await(enum waiting how, uint64_t *value) {
    for (;;) {
        struct pollfd replies = {.fd = library.replies, .events = POLLIN};
        if (how == POLLING && poll(&replies, 1, library.polling_ms) <= 0) {
            thread.pending = 1;
            return outcome(WEFT_PENDING, NULL);
        }
        struct reply reply;
        if (!get(&reply)) return broken();
        if (reply.kind == RETURN) {
            if (value) *value = reply.words[1];
            leave();
            return outcome((int)reply.words[0], (char *)reply.words[2]);
        }
        struct request results = {0};
        thread.pending = 0;
        if (how != WITHOUT_HANDLERS) run_handler(&reply, results.words);
        if (!put(&results)) return broken();
    }
}

static int call(const char *name, enum weftManner manner, const uint64_t *arguments, size_t count, uint64_t *value) {
    if (library.forked) return weftRefuse(name, WEFT_BAD_STATE, "a child made by fork cannot use its parent's library");
    if (thread.pending) weft_cancel();
    if (thread.depth == 0) {
        if (atomic_exchange(&library.busy, 1)) return weftRefuse(name, WEFT_BUSY, "another thread is inside a call");
        library.serial++;
    }
    thread.depth++;
    if (!library.started && !start()) {
        leave();
        return weftRefuse(name, WEFT_NO_MEMORY, "the system has no pipe or thread to spare");
    }
    struct request request = {.name = (uintptr_t)name, .serial = library.serial};
    memcpy(request.words, arguments, count * sizeof *arguments);
    if (!put(&request)) return broken();
    return await(manner == CHECKED && library.polling_ms && thread.depth == 1 ? POLLING : TO_THE_END, value);
}

int weftCall(const char *name, enum weftManner manner, const uint64_t *arguments, size_t count, uint64_t *value) {
    int code = call(name, manner, arguments, count, value);
    if (manner == UNCHECKED && code != WEFT_OK) {
        /* A loop of ticks would repeat one failure for ever. */
        uint64_t hash = 0;
        for (const char *c = weft_message(); *c; c++) hash = hash * 31 + (unsigned char)*c;
        if (hash != thread.printed) fprintf(stderr, "weft: %s\n", weft_message());
        thread.printed = hash;
    }
    return code;
}

int weft_error(void) { return thread.code; }

const char *weft_message(void) { return thread.message ? thread.message : ""; }

void weft_interrupt(void) {
    int saved = errno;
    uint64_t serial = library.serial;
    if (library.started && library.busy && !library.forked) {
        /* It fails only if the pipe is already full of interrupts. */
        ssize_t ignored = write(library.interrupts, &serial, sizeof serial);
        (void)ignored;
    }
    errno = saved;
}

int weft_set_polling(int milliseconds) {
    if (milliseconds < 0) return weftRefuse(__func__, WEFT_INVALID, "the interval cannot be negative");
    if (atomic_exchange(&library.busy, 1)) return weftRefuse(__func__, WEFT_BUSY, "a call is in progress");
    library.polling_ms = milliseconds;
    library.busy = 0;
    return outcome(WEFT_OK, NULL);
}

static const char none_pending[] = "this thread has no pending call; another call, as from a signal handler, interrupts one";

int weft_resume(void) {
    if (!thread.pending || library.forked) return weftRefuse(__func__, WEFT_BAD_STATE, none_pending);
    return await(POLLING, NULL);
}

int weft_cancel(void) {
    if (!thread.pending || library.forked) return weftRefuse(__func__, WEFT_BAD_STATE, none_pending);
    weft_interrupt();
    return await(TO_THE_END, NULL);
}

int64_t *weftPlace(void) { return library.place; }

static int finish(int status) {
    if (library.forked) return WEFT_OK;
    /* If a handler called exit, the calls beneath it must end first. */
    while (thread.depth > 0) {
        struct request no_results = {0};
        weft_interrupt();
        if (!thread.pending && !put(&no_results)) return broken();
        await(WITHOUT_HANDLERS, NULL);
    }
    fflush(NULL);
    uint64_t argument = (uint64_t)status;
    return weftCall("exit", UNCHECKED, &argument, 1, NULL);
}

#ifdef __GLIBC__
/* A program written from the manual cannot see that its job has failed, and must not report success.
 * In glibc, a second exit changes the status and goes on with the remaining handlers. */
static void at_exit(int status, void *unused) {
    (void)unused;
    int code = finish(status);
    if (code != WEFT_OK && (status & 0xff) == 0) exit(code == WEFT_STALLED ? 3 : 1);
}

void weftFinishAtExit(void) { on_exit(at_exit, NULL); }
#else
static void at_exit(void) { finish(0); }

void weftFinishAtExit(void) { atexit(at_exit); }
#endif
