/* What the library's own C files share. It is not installed. */
#include <stddef.h>
#include <stdint.h>

/* Who may see that a call failed. */
enum weftManner {
    CHECKED,   /* a weft_ call: it returns a code, and may return WEFT_PENDING */
    MANUAL,    /* an RTI-Kit call that returns an outcome */
    UNCHECKED, /* an RTI-Kit call whose callers expect none, so a failure is also printed */
};

/* Has Go make the named call, and runs its handlers meanwhile. The value may be NULL. */
int weftCall(const char *name, enum weftManner manner, const uint64_t *arguments, size_t count, uint64_t *value);
/* Fails a call without asking Go. */
int weftRefuse(const char *name, int code, const char *why);

/* The numbers that joining writes, in the order of job.go. */
enum { SIZE, RANK, PROGRAM_SIZE, PROGRAM_RANK, PLACE_WORDS };
int64_t *weftPlace(void);
void weftFinishAtExit(void);

uintptr_t weftAlloc(size_t size);
void weftFree(uintptr_t address);
