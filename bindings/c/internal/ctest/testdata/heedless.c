/* Like a program written from the manual, it looks at no outcome. */
#include <stdio.h>
#include <weft.h>

int main(void) {
    RTIKIT_UsingMCAST();
    RTIKIT_Init();
    printf("process %d\n", RTIKIT_nodeid);
    fflush(stdout);
    MCAST_Barrier();
    return 0;
}
