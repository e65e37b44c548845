/* Process 1 ends in the way that the argument names, and process 0 prints what a barrier then says. */
#include <signal.h>

#include "check.h"

static int quit(FM_stream *stream, unsigned int sender) {
    (void)stream, (void)sender;
    exit(0);
}

static int tell(void) {
    printf("code %d: %s\n", weft_error(), weft_message());
    return 0;
}

int main(int argc, char **argv) {
    const char *how = argv[argc - 1];
    unsigned int id;
    if (strcmp(how, "unfinished") == 0) OK(weft_join());
    RTIKIT_UsingMCAST();
    RTIKIT_Init();
    if (weft_error() != WEFT_OK) return tell(); /* the other may end before this call has returned */
    MCAST_RegisterHandler(&id, quit);
    if (weft_rank() == 0) {
        if (strcmp(how, "handler") == 0) {
            FM_end_message(FM_begin_message(1, 0, id));
            return 0;
        }
        MCAST_Barrier();
        return tell();
    }
    if (strcmp(how, "handler") == 0) return weft_wait_tick(WEFT_FOREVER) + 50;
    if (strcmp(how, "killed") == 0) raise(SIGKILL);
    if (strcmp(how, "abort") == 0) OK(weft_abort("the mesh is tangled"));
    return strcmp(how, "status") == 0 ? 7 : 0;
}
