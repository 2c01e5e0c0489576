/* A client of libgc whose list grows while it makes garbage. */
#include <gc.h>

#include <stddef.h>

struct entry {
    struct entry *next;
    char text[1000];
};

struct entry *volatile history;

static __attribute__((noinline)) void remember(void)
{
    struct entry *entry = GC_malloc(sizeof *entry); /* entry */
    entry->next = history;
    history = entry;
}

int main(void)
{
    GC_init();
    for (int i = 0; i < 20000; i++) {
        remember();
        if (GC_malloc(2000) == NULL)
            return 1;
    }
    GC_gcollect();
    return 0;
}
