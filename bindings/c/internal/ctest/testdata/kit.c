/* What examples/lbts.c leaves out, on three processes: FM, the order of MCAST's procedures, its queue, and channels. */
#include "check.h"

static unsigned int ask, answer;
static int answered, finished;
static char order[64], place[16];
static TM_Time bound;

static void post(unsigned int to, unsigned int handler, int a, int b) {
    FM_stream *stream = FM_begin_message(to, 2 * sizeof a, handler);
    FM_send_piece(stream, &a, sizeof a);
    FM_send_piece(stream, &b, sizeof b);
    OK(FM_end_message(stream));
}

static int on_ask(FM_stream *stream, unsigned int sender) {
    int pair[2];
    OK(FM_receive(pair, stream, sizeof pair));
    post(sender, answer, pair[0] * pair[1], 0);
    return FM_CONTINUE;
}

static int on_answer(FM_stream *stream, unsigned int sender) {
    REQUIRE((int)sender == (RTIKIT_nodeid + 1) % 3);
    OK(FM_receive(&answered, stream, sizeof answered));
    return FM_CONTINUE;
}

static MCAST_Addr *where(long size, MCAST_Addr *context, long type) {
    REQUIRE(size == 6);
    strcat(order, "w");
    return type == -7 ? context : 0;
}

static int *handler(MCAST_Addr *message, long size, MCAST_Addr *context, long type) {
    REQUIRE(size == 6 && strcmp((char *)message, "hello") == 0);
    if (type == -7) sprintf(order + strlen(order), "%ld/%ld", MCAST_HandlerNumber(), MCAST_NumberOfHandlers());
    strcat(order, (char *)context);
    return 0;
}

static int end(MCAST_Addr *message, long size, MCAST_Addr *context, long type) {
    REQUIRE((char *)message == place && size == 6 && type == -7);
    return !strcat(order, (char *)context);
}

static void done(TM_Time result, long number) { bound = result, finished = (int)number + 1; }

static long defer(long number, TM_Time *minimum, TM_LBTSDoneProc *handler) {
    (void)number, (void)minimum, (void)handler;
    return TM_DEFER;
}

static TM_Time lbts(TM_Time minimum) {
    long number;
    REQUIRE(TM_StartLBTS(minimum, done, &number) == TM_Success);
    while (finished <= number) OK(weft_wait_tick(WEFT_FOREVER));
    return bound;
}

static void groups(int me) {
    MCAST_Handle group;
    long id, copies, type;
    if (me == 1) OK(MCAST_Create("news", &group, MCAST_RELIABLE));
    MCAST_Barrier();
    OK(MCAST_GetHandle("news", &group));
    OK(MCAST_SetWhereProc(group, where, (MCAST_Addr *)place));
    OK(MCAST_SetEndProc(group, end, (MCAST_Addr *)"e"));
    OK(weft_on_discard(handler, (MCAST_Addr *)"x"));
    OK(MCAST_Subscribe(group, handler, (MCAST_Addr *)"a", &id));
    OK(MCAST_Subscribe(group, handler, (MCAST_Addr *)"b", &id));
    OK(MCAST_QSubscribe(&group, &id));
    MCAST_Barrier();
    if (me == 2) {
        MCAST_Send(group, (MCAST_Addr *)"hello", 6, -7, &copies);
        MCAST_Send(group, (MCAST_Addr *)"hello", 6, 1, NULL);
        REQUIRE(copies == 3);
    }
    while (!strchr(order, 'x')) OK(weft_wait_tick(WEFT_FOREVER));
    REQUIRE(strcmp(order, "w1/2a2/2bewx") == 0);
    REQUIRE(MCAST_GetMsg(&type) == place && type == -7 && MCAST_GetMsg(&type) == 0);
    OK(MCAST_UnSubscribe(&group, id));
    FAILS(MCAST_UnSubscribe(&group, id), WEFT_BAD_HANDLE, "no longer valid");
}

/* Process 0 feeds 1 with a lookahead of 4. Process 2 states no channel, so it keeps the global bound. */
static void channels(int me) {
    TM_ChannelID feed = 0;
    REQUIRE(lbts(me + 5) == 5);
    MCAST_Barrier();
    if (me == 0) {
        REQUIRE((feed = TM_Channel("feed")) != 0);
        OK(TM_Publish(feed, 0));
        OK(TM_SetLookahead(feed, 4));
    }
    MCAST_Barrier();
    if (me == 1) OK(TM_Subscribe(TM_GetChannel("feed")));
    FAILS(TM_GetChannel("other"), WEFT_NOT_FOUND, "no channel");
    TM_Time expected[] = {TM_IDENT, 14, 8}, minimum[] = {10, 20, 8};
    REQUIRE(lbts(minimum[me]) == expected[me]);
}

int main(void) {
    MCAST_RegisterHandler(&ask, on_ask);
    RTIKIT_UsingMCAST();
    TM_UsingTM();
    OK(TM_Parameter(TM_FanOut, 1));
    OK(TM_SetLBTSStartProc(defer));
    OK(RTIKIT_Init());
    MCAST_RegisterHandler(&answer, on_answer);
    int me = RTIKIT_nodeid;
    REQUIRE(ask == 0 && answer == 1 && RTIKIT_numnodes == 3);
    post((unsigned)(me + 1) % 3, ask, me + 2, 10);
    while (!answered) FM_extract();
    REQUIRE(answered == (me + 2) * 10);
    groups(me);
    channels(me);
    MCAST_Barrier();
    puts("checked");
    return 0;
}
