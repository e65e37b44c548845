/* Finds the real MPI library, which lies behind the shim. */
#include "shim.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

static int name_library(struct dl_phdr_info *object, size_t size, void *name) {
  const char *file = strrchr(object->dlpi_name, '/');
  (void)size;
  if (!file || strncmp(file, "/libmpi", strlen("/libmpi")) != 0)
    return 0;
  *(const char **)name = object->dlpi_name;
  return 1;
}

void *find_symbol(const char *name) {
  /* The shim hides the library's functions. Its variables may have been copied into the program, which comes first. */
  void *found = dlsym(strncmp(name, "PMPI", 4) == 0 ? RTLD_NEXT : RTLD_DEFAULT, name);
  const char *path = NULL;
  if (!found && dl_iterate_phdr(name_library, &path)) { /* a module of the program loaded it privately, as in Python */
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    found = library ? dlsym(library, name) : NULL;
  }
  return found;
}

void *need_symbol(void **slot, const char *name) {
  void *found = find_symbol(name);
  if (!found) {
    complain("the program's MPI library has no %s, so it is not the library of the mpicc that built the shim", name);
    _exit(1);
  }
  __atomic_store_n(slot, found, __ATOMIC_RELAXED);
  return found;
}
