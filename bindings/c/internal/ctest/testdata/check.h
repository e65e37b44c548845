#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft.h>

#define REQUIRE(holds)                                                                                           \
    do {                                                                                                         \
        if (!(holds)) {                                                                                          \
            printf("%s:%d: not true: %s (code %d: %s)\n", __FILE__, __LINE__, #holds, weft_error(), weft_message()); \
            exit(99);                                                                                            \
        }                                                                                                        \
    } while (0)

#define OK(call) REQUIRE(((void)(call), weft_error() == WEFT_OK))
#define FAILS(call, code, words) REQUIRE(((void)(call), weft_error() == (code) && strstr(weft_message(), words)))
