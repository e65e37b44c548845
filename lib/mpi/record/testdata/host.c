/* Loads a program as a private module, as Python loads its own, so that MPI is not among the global symbols. */
#include <dlfcn.h>

int main(int argc, char **argv) {
  int (*run)(int, char **);
  *(void **)&run = dlsym(dlopen(argv[1], RTLD_NOW | RTLD_LOCAL), "main");
  return run(argc - 1, argv + 1);
}
