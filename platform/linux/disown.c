/* disown.c - leave a thread out of the count by which glibc ends the process with its last one.
 * musl has no such count. */
#include "platform/requests.h"

extern unsigned __nptl_nthreads __attribute__((weak));

void os_disown_thread(void)
{
    if (&__nptl_nthreads != NULL)
        AO_int_fetch_and_sub1(&__nptl_nthreads);
}
