/* Every call, type, constant and macro of the RTI-Kit manual, with the type that the manual gives it.
 * It is compiled as C99 and as C++, and linked. */
#include <weft.h>

#ifdef __cplusplus
#define NAME const char *
#else
#define NAME char *
#endif

MCAST_Addr *Appl_WhereProc(long MsgSize, MCAST_Addr *WContext, long MsgType) { return MsgSize + MsgType ? WContext : 0; }
int *Appl_MsgHandler(MCAST_Addr *Message, long MsgSize, MCAST_Addr *Context, long MsgType) {
    return (int *)(MsgSize + MsgType ? Message : Context);
}
int Appl_EndProc(MCAST_Addr *Message, long MsgSize, MCAST_Addr *EContext, long MsgType) {
    return Message == EContext && MsgSize == MsgType;
}
void DoneHandler(TM_Time Result, long TransactionID) { (void)Result, (void)TransactionID; }
long StartHandler(long TransactionID, TM_Time *MinTime, TM_LBTSDoneProc *Done) {
    *MinTime = TM_IDENT, *Done = DoneHandler;
    return TransactionID ? TM_ACCEPT : TM_DEFER;
}
FM_handler hfunction;
int hfunction(FM_stream *stream, unsigned int sender) {
    FM_receive(&sender, stream, sizeof sender);
    return FM_CONTINUE;
}

void (*no_arguments[])(void) = {RTIKIT_Init, RTIKit_Init, RTIKIT_Tick, RTIKIT_UsingMCAST, TM_UsingTM, MCAST_Barrier, FM_extract};
long (*counts[])(void) = {MCAST_HandlerNumber, MCAST_NumberOfHandlers};
long (*unsubscribe)(MCAST_Handle *Handle, long ID) = MCAST_UnSubscribe;
void (*send_to_group)(MCAST_Handle Handle, MCAST_Addr *Msg, long MsgSize, long MsgType, long *Count) = MCAST_Send;
int (*qsubscribe)(MCAST_Handle *Handle, long *ID) = MCAST_QSubscribe;
MCAST_Addr (*get_message)(long *MsgType) = MCAST_GetMsg;
long (*start_lbts)(TM_Time MinTime, TM_LBTSDoneProc LBTSDone, long *TransactionID) = TM_StartLBTS;
MB_BufferPool (*make_pool)(long NBuffers, long BufferSize) = MB_MakePool;
ADDR_TYPE (*get_buffer)(MB_BufferPool Pool) = MB_GetBuffer;
void (*free_buffer)(MB_BufferPool Pool, ADDR_TYPE Buffer) = MB_FreeBuffer;

long never_called(NAME Name, MCAST_Addr *Context, TM_TagType *Tag, TMTime Lookahead) {
    MCAST_Handle Handle;
    unsigned int HandleID;
    long ID;
    TM_LBTSStartedProc Started = StartHandler;
    TM_ChannelID Channel = TM_Channel(Name);
    TMChannelID Same = TM_GetChannel(Name);
    RTIKIT_MCASTParameter(MCAST_FanOut, 2);
    TM_Parameter(TM_FanOut, 2L);
    MCAST_RegisterHandler(&HandleID, hfunction);
    MCAST_SetWhereProc(Handle = 0, Appl_WhereProc, Context);
    MCAST_SetEndProc(Handle, Appl_EndProc, Context);
    TM_Publish(Channel, 0.0);
    TM_UnPublish(Channel);
    TM_Subscribe(Same);
    TM_UnSubscribe(Same);
    TM_SetLookahead(Channel, Lookahead);
    TM_SetConnectionLookahead(Channel, Lookahead);
    TM_PutTag(Tag);
    TM_Out(1L);
    TM_In(Lookahead, Tag);
    TM_SetLBTSStartProc(Started);
    switch (MCAST_Create(Name, &Handle, MCAST_RELIABLE) + MCAST_Create(Name, &Handle, MCAST_BEST_EFFORT) +
            MCAST_GetHandle(Name, &Handle) + MCAST_Subscribe(Handle, Appl_MsgHandler, Context, &ID)) {
    case 0: case MCAST_MemoryError: case MCAST_DuplicateName: case MCAST_NoGroup: case MCAST_CommError: case MCAST_GroupFull:
        return TM_StartLBTS(0.0, NULL, &ID) == TM_Success ? 0 : TM_Failed;
    }
    return RTIKIT_numnodes + RTIKIT_nodeid + MCAST_numnodes + MCAST_nodeid + TM_numnodes + TM_nodeid;
}

int main(void) {
    TM_Time a = 1, b = 2, same = 1;
    int order = TM_LT(a, b) && !TM_LT(a, same) && TM_LE(a, same) && !TM_LE(b, a) && TM_GT(b, a) && !TM_GT(a, same) &&
                TM_GE(a, same) && !TM_GE(a, b) && TM_EQ(a, same) == TRUE && TM_EQ(a, b) == FALSE;
    return !(order && TM_Add(a, b) == 3 && TM_Min(b, a) == a && TM_Min(a, b) == a && TM_Min(TM_IDENT, 1e308) == 1e308);
}
