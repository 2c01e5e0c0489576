/* main_stack.c - find the stack that the kernel made.  It grows on demand, with a gap below it. */
#include "platform/linux/libc.h"

#include <sys/auxv.h>

/* An emulator leaves a guard page in place of the gap. */
static bool reaches_below(uintptr_t low)
{
    return os_is_mapped(low - 1) && os_readable_end((struct range){low - 1, low}) == low;
}

struct range main_stack(uintptr_t sp)
{
    static volatile AO_t known_low; /* needs no ordering: every value that it has had stays true */
    uintptr_t top = align_down(getauxval(AT_RANDOM), WORD_BYTES); /* just above argv and environ */
    uintptr_t low = AO_load(&known_low) ? AO_load(&known_low) : align_down(top, os_page_bytes());
    while (!range_holds((struct range){low, top}, sp) && reaches_below(low))
        low -= os_page_bytes();
    AO_store(&known_low, low);
    return (struct range){low, top};
}
