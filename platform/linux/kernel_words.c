/* kernel_words.c - the pointers that only the kernel has, as far as /proc shows them. */
#include "platform/linux/text_file.h"
#include "platform/mappings.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct search {
    const char *key; /* the word follows it, in hexadecimal */
    void (*visit)(uintptr_t word);
    size_t lines;
};

struct listing {
    int folder;
    void (*visit)(uintptr_t word);
    const char *doubt;
};

static bool read_word(char *line, void *context)
{
    struct search *search = context;
    const char *key = strstr(line, search->key);
    if (key != NULL)
        search->visit(strtoul(key + strlen(search->key), NULL, 16));
    search->lines++;
    return false;
}

static const char *visit_descriptor(int folder, const char *number, void (*visit)(uintptr_t))
{
    char target[32] = "", path[64];
    syscall(SYS_readlinkat, folder, number, target, sizeof target - 1);
    if (strcmp(target, "anon_inode:[io_uring]") == 0)
        return "the kernel may hold pointers for io_uring";
    if (strcmp(target, "anon_inode:[eventpoll]") != 0)
        return NULL;
    struct search search = {"data:", visit, 0};
    snprintf(path, sizeof path, "/proc/thread-self/fdinfo/%.16s", number);
    file_find_line(path, read_word, &search);
    return search.lines > 0 ? NULL : "the user data of epoll cannot be read";
}

static bool read_descriptor(char *number, void *context)
{
    struct listing *listing = context;
    listing->doubt = visit_descriptor(listing->folder, number, listing->visit);
    return listing->doubt != NULL;
}

static const char *visit_descriptors(void (*visit)(uintptr_t))
{
    struct listing listing = {file_open("/proc/thread-self/fd"), visit, NULL};
    bool listed = folder_read(listing.folder, read_descriptor, &listing);
    file_close(listing.folder);
    return listed ? listing.doubt : "the open descriptors cannot be listed";
}

const char *os_visit_kernel_words(void (*visit)(uintptr_t word))
{
    /* Other threads' signal stacks are named in the frames of the signal that stopped them. */
    stack_t signal_stack;
    if (sigaltstack(NULL, &signal_stack) == 0)
        visit((uintptr_t)signal_stack.ss_sp);
    file_find_line("/proc/self/timers", read_word, &(struct search){"/", visit, 0});
    return visit_descriptors(visit);
}
