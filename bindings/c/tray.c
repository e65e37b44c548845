//go:build cgo && unix

/* The host's side of the tray, which internal/calls/tray.go describes. */
#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "internal.h"
#include "weft.h"

struct tray {
    _Atomic uint64_t state; /* 0 if it is closed, or else one more than the bytes of events that are in use */
    uint64_t federate;
    double earliest;
    char topics[512]; /* strings one after another, and then an empty one */
    char events[4096];
};

/* The data follows each. */
struct event { double time; uint32_t topic, size; };

static int leave_event(struct tray *tray, weft_federate federate, const char *topic, double time, const void *data, size_t size) {
    uint64_t state = tray->state;
    if (!state || (uintptr_t)federate != tray->federate || !isfinite(time) || time < tray->earliest) return 0;
    if (size > sizeof tray->events || state - 1 + sizeof(struct event) + size > sizeof tray->events) return 0;
    const char *known = tray->topics;
    while (*known && strcmp(known, topic) != 0) known += strlen(known) + 1;
    if (!*known) return 0;
    struct event event = {time, (uint32_t)(known - tray->topics), (uint32_t)size};
    memcpy(tray->events + state - 1, &event, sizeof event);
    memcpy(tray->events + state - 1 + sizeof event, data, size);
    return atomic_compare_exchange_strong(&tray->state, &state, state + sizeof event + size);
}

/* weft_send for the Python package alone. It reads its pointers on the host's thread, where a wild one would end the process. */
int weft_python_send(weft_federate federate, const char *topic, double time, const void *data, size_t size) {
    struct tray *tray = weftTakeTray();
    if (tray) {
        int left = leave_event(tray, federate, topic, time, data, size);
        weftReturnTray();
        if (left) return WEFT_OK;
    }
    return weftSend(federate, topic, time, data, size, 1);
}
