/* MPI 4's second form of each call that has counts, such as MPI_Send_c. */
#define LARGE
#define SIZED(name) name##_c
#define COUNT MPI_Count
#define DISPLACEMENT MPI_Aint
#include "shim.h"

#if MPI_VERSION >= 4
#include "collectives.c"
#include "messages.c"
#endif
