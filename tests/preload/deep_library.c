/* deep_library.c - a library that frees what libc has allocated.  See contract.c. */
#include <stdlib.h>

void *swap_block(void *block)
{
    free(block);
    return malloc(100);
}
