/* Groups, a barrier and LBTS rounds, with only the calls of the RTI-Kit manual.
 *
 *     weft launch -n 4 ./lbts
 *
 * In an even round each process sends a time-stamped message round a ring, and takes in its
 * neighbour's only after it has answered, so all are transient. In an odd round one process starts,
 * and the others answer from their handlers. Every process works out what each bound must be. */
#include <stdio.h>
#include <stdlib.h>
#include <weft.h>

enum { ROUNDS = 12 };

typedef struct {
    TM_Time stamp;
    TM_TagType tag;
} Message;

static MB_BufferPool pool;
static Message *arrived;
static TM_Time bounds[ROUNDS];
static int finished[ROUNDS];

static void require(int holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "process %d: %s\n", RTIKIT_nodeid, what);
        exit(1);
    }
}

static TM_Time minimum(long round, int node) { return 100.0 * round + 50 + (node + round) % RTIKIT_numnodes; }

/* In round 6 the stamps are too late to matter. */
static TM_Time stamp(long round, int node) { return 100.0 * round + (round == 6 ? 80 : 20) + (node + round) % 3; }

static MCAST_Addr *where(long size, MCAST_Addr *context, long type) {
    (void)context, (void)type;
    return size == sizeof(Message) ? (MCAST_Addr *)MB_GetBuffer(pool) : 0;
}

static int *keep(MCAST_Addr *message, long size, MCAST_Addr *context, long type) {
    (void)size, (void)context, (void)type;
    arrived = (Message *)message;
    return 0;
}

static void done(TM_Time result, long round) {
    bounds[round] = result;
    finished[round]++;
}

static long started(long round, TM_Time *own, TM_LBTSDoneProc *handler) {
    if (round % 2 == 0) return TM_DEFER;
    *own = minimum(round, TM_nodeid);
    *handler = done;
    return TM_ACCEPT;
}

static void start(long round) {
    long number;
    require(TM_StartLBTS(minimum(round, TM_nodeid), done, &number) == TM_Success, "a round did not start");
    require(number == round, "a round has the wrong number");
}

static void pass_a_message(long round, MCAST_Handle next) {
    Message message;
    long copies;
    message.stamp = stamp(round, TM_nodeid);
    TM_PutTag(&message.tag);
    MCAST_Send(next, (MCAST_Addr *)&message, sizeof message, 0, &copies);
    TM_Out(copies);
    start(round);
    while (!arrived) RTIKIT_Tick();
    require(!finished[round], "a round ended with a message still on its way");
    TM_In(arrived->stamp, &arrived->tag);
    MB_FreeBuffer(pool, arrived);
    arrived = 0;
}

int main(void) {
    MCAST_Handle own, next;
    char name[32];
    long subscription;

    RTIKIT_UsingMCAST();
    TM_UsingTM();
    RTIKIT_Init();
    require(RTIKIT_numnodes > 0, "there is no job");
    TM_SetLBTSStartProc(started);
    require((pool = MB_MakePool(2, sizeof(Message))) != 0, "there is no pool");

    sprintf(name, "to %d", MCAST_nodeid);
    require(MCAST_Create(name, &own, MCAST_RELIABLE) == 0, "the group was not made");
    MCAST_SetWhereProc(own, where, 0);
    require(MCAST_Subscribe(own, keep, 0, &subscription) == 0, "the subscription failed");
    MCAST_Barrier();
    sprintf(name, "to %d", (MCAST_nodeid + 1) % MCAST_numnodes);
    require(MCAST_GetHandle(name, &next) == 0, "the neighbour has no group");

    for (long round = 0; round < ROUNDS; round++) {
        TM_Time expected = TM_IDENT;
        for (int node = 0; node < TM_numnodes; node++) {
            expected = TM_Min(expected, minimum(round, node));
            if (round % 2 == 0) expected = TM_Min(expected, stamp(round, node));
        }
        if (round % 2 == 0)
            pass_a_message(round, next);
        else if (round / 2 % TM_numnodes == TM_nodeid)
            start(round);
        while (!finished[round]) RTIKIT_Tick();
        require(finished[round] == 1 && TM_EQ(bounds[round], expected), "a bound is wrong");
        if (RTIKIT_nodeid == 0) printf("round %ld: LBTS %g\n", round, bounds[round]);
    }

    require(MCAST_UnSubscribe(&own, subscription) == 0, "leaving the group failed");
    MCAST_Barrier();
    free(own);
    free(next);
    return 0;
}
