/* Has MPI's entry point in itself, as a program does that was linked with a static library. */
int PMPI_Init(void) { return 0; }

int main(void) { return PMPI_Init(); }
