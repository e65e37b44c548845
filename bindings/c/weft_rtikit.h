/* The calls of the RTI-Kit manual: FM-Lib, MB-Lib, MCAST and TM-Kit. Include weft.h, which includes this.
 *
 * After any of them, weft_error and weft_message say how it went. One that the manual gives no
 * outcome also prints its failure on standard error. Handlers run on the thread whose call runs them. */
#ifndef WEFT_H
#error "include weft.h instead"
#endif

#ifdef __cplusplus
extern "C" {
#endif

#ifndef TRUE
#define TRUE 1
#endif
#ifndef FALSE
#define FALSE 0
#endif

/* ---- Starting and ticking ---- */

#define RTIKIT_nodeid (weft_rank())
#define RTIKIT_numnodes (weft_size())
#define MCAST_nodeid RTIKIT_nodeid
#define MCAST_numnodes RTIKIT_numnodes
#define TM_nodeid RTIKIT_nodeid
#define TM_numnodes RTIKIT_numnodes

/* The parameters. Every process must give the same values. */
enum {
    MCAST_FanOut = 1,     /* of the barrier's tree; 2 by default */
    MCAST_MaxHandles = 2, /* the most groups, and the most subscriptions, of one process */
    TM_FanOut = 3,        /* of the reduction's tree; 2 by default */
    TM_MaxPending = 4,    /* the most LBTS computations at once; 8 by default, and 16 at most */
    TM_Butterfly = 5,     /* TRUE to reduce by a butterfly, which allows no channels */
    TM_Topology = 6       /* as the option of that name in Lua and Go, to share a job with such programs */
};

/* These four come before RTIKIT_Init. */
void RTIKIT_UsingMCAST(void);
void RTIKIT_MCASTParameter(long parameter, long value);
void TM_UsingTM(void);
void TM_Parameter(long parameter, long value);

/* Sets up the chosen libraries. If it has to join the job itself, an exit with status 0 finishes it. */
void RTIKIT_Init(void);
#define RTIKit_Init RTIKIT_Init
/* Runs the handlers of what has arrived. */
void RTIKIT_Tick(void);
/* weft's own: ticks until a handler has run, and sleeps meanwhile. Unlike a loop of ticks, it finds a stall. */
int weft_wait_tick(double timeout);

/* ---- FM-Lib ---- */

typedef struct FM_stream FM_stream;
/* The stream is valid until the handler returns. What the handler returns is ignored. */
typedef int FM_handler(FM_stream *stream, unsigned int sender);
#define FM_CONTINUE 0

/* Numbers a handler, from 0. Every process registers the same ones in the same order, before it ticks. */
void MCAST_RegisterHandler(unsigned int *HandleID, FM_handler *hfunction);
/* The pieces must add up to the size. The message leaves when it ends. */
FM_stream *FM_begin_message(unsigned int destination, unsigned long size, unsigned int HandleID);
void FM_send_piece(FM_stream *stream, const void *piece, unsigned long size);
void FM_end_message(FM_stream *stream);
/* Takes the next bytes of the message in hand, however the sender divided them. */
void FM_receive(void *buffer, FM_stream *stream, unsigned long size);
/* The same as RTIKIT_Tick. */
void FM_extract(void);

/* ---- MB-Lib. It needs no job. ---- */

typedef void *ADDR_TYPE;
typedef struct MB_BufferPool_ *MB_BufferPool;

/* These two return 0 on failure. A buffer is aligned as by malloc. */
MB_BufferPool MB_MakePool(long NBuffers, long BufferSize);
ADDR_TYPE MB_GetBuffer(MB_BufferPool Pool);
void MB_FreeBuffer(MB_BufferPool Pool, ADDR_TYPE Buffer);

/* ---- MCAST ---- */

/* A handle may be given to free once it is no longer needed. */
typedef struct MCAST_Handle_ *MCAST_Handle;
typedef void *MCAST_Addr;

enum { MCAST_RELIABLE = 0, MCAST_BEST_EFFORT = 1 };

/* Outcomes besides 0. A mistake in the call gives one of the other WEFT_ codes. */
#define MCAST_MemoryError WEFT_NO_MEMORY
#define MCAST_DuplicateName WEFT_DUPLICATE
#define MCAST_NoGroup WEFT_NOT_FOUND
#define MCAST_CommError WEFT_PEER_FAILED
#define MCAST_GroupFull WEFT_FULL

/* A message meets these in turn: the where-procedure gives it a place, or 0 to drop it; each subscription's
 * handler sees it there; the end procedure comes last. What the last two return is ignored. */
typedef MCAST_Addr *(*MCAST_WhereProc)(long MsgSize, MCAST_Addr *WContext, long MsgType);
typedef int *(*MCAST_MsgHandler)(MCAST_Addr *Message, long MsgSize, MCAST_Addr *Context, long MsgType);
typedef int (*MCAST_EndProc)(MCAST_Addr *Message, long MsgSize, MCAST_Addr *EContext, long MsgType);

/* These six tick while they wait, so a handler cannot call them. */
int MCAST_Create(const char *Name, MCAST_Handle *Handle, long TransportType);
int MCAST_GetHandle(const char *Name, MCAST_Handle *Handle);
long MCAST_Subscribe(MCAST_Handle Handle, MCAST_MsgHandler MsgHandler, MCAST_Addr *Context, long *ID);
int MCAST_QSubscribe(MCAST_Handle *Handle, long *ID);
long MCAST_UnSubscribe(MCAST_Handle *Handle, long ID);
void MCAST_Barrier(void);

/* A group needs a where-procedure before its first subscription. */
int MCAST_SetWhereProc(MCAST_Handle Handle, MCAST_WhereProc WhereProc, MCAST_Addr *WContext);
int MCAST_SetEndProc(MCAST_Handle Handle, MCAST_EndProc EndProc, MCAST_Addr *EContext);
/* Count, unless it is NULL, gets the number of processes that were sent a copy. MsgType must fit 32 bits. */
void MCAST_Send(MCAST_Handle Handle, MCAST_Addr *Msg, long MsgSize, long MsgType, long *Count);
/* The oldest message that a tick has queued, or 0. */
MCAST_Addr MCAST_GetMsg(long *MsgType);
/* In a message handler: its number for this message, from 1, and how many there are. Elsewhere they are 0. */
long MCAST_HandlerNumber(void);
long MCAST_NumberOfHandlers(void);
/* weft's own: shows the handler each message that is dropped for want of a place or a subscription.
 * A time-stamped one must still be given to TM_In. */
int weft_on_discard(MCAST_MsgHandler handler, MCAST_Addr *context);

/* ---- TM-Kit ---- */

typedef double TM_Time;
typedef TM_Time TMTime;

#define TM_IDENT HUGE_VAL
#define TM_LT(A, B) ((A) < (B))
#define TM_LE(A, B) ((A) <= (B))
#define TM_GT(A, B) ((A) > (B))
#define TM_GE(A, B) ((A) >= (B))
#define TM_EQ(A, B) ((A) == (B))
#define TM_Add(A, B) ((A) + (B))
static inline TM_Time TM_Min(TM_Time A, TM_Time B) { return B < A ? B : A; }

typedef uint64_t TM_TagType;

/* Tag a time-stamped message, send it, and count its destinations. Each destination then calls TM_In once. */
int TM_PutTag(TM_TagType *Tag);
int TM_Out(long Count);
int TM_In(TM_Time TimeStamp, TM_TagType *Tag);

enum { TM_Success = 0, TM_Failed = 1 };
enum { TM_DEFER = 0, TM_ACCEPT = 1 };

typedef void (*TM_LBTSDoneProc)(TM_Time Result, long TransactionID);
/* Hears of another process's computation. To accept, it sets both results; if it defers, TM_StartLBTS answers later. */
typedef long (*TM_LBTSStartedProc)(long TransactionID, TM_Time *MinTime, TM_LBTSDoneProc *DoneHandler);

int TM_SetLBTSStartProc(TM_LBTSStartedProc StartHandler);
/* LBTSDone and TransactionID may be NULL. LBTSDone may run before this returns. */
long TM_StartLBTS(TM_Time MinTime, TM_LBTSDoneProc LBTSDone, long *TransactionID);

typedef struct TM_ChannelID_ *TM_ChannelID;
typedef TM_ChannelID TMChannelID;

/* These two return 0 on failure, and tick while they wait. */
TM_ChannelID TM_Channel(const char *Name);
TM_ChannelID TM_GetChannel(const char *Name);
/* From its first TM_Publish or TM_Subscribe on, a process is bounded only by the channels that it subscribes to. */
int TM_Publish(TM_ChannelID Channel, TM_Time AsOf);
int TM_UnPublish(TM_ChannelID Channel);
int TM_Subscribe(TM_ChannelID Channel);
int TM_UnSubscribe(TM_ChannelID Channel);
int TM_SetLookahead(TM_ChannelID Channel, TM_Time Lookahead);
int TM_SetConnectionLookahead(TM_ChannelID Channel, TM_Time Lookahead);

#ifdef __cplusplus
}
#endif
