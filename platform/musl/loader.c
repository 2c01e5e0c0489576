/* loader.c - where musl keeps its list of loaded objects.  Only a failed dlopen shortens it. */
#include "platform/linux/libc.h"

extern const struct r_debug *const _dl_debug_addr __attribute__((weak));

static int describe_program(struct dl_phdr_info *program, size_t bytes, void *entry)
{
    (void)bytes;
    ((struct link_map *)entry)->l_addr = program->dlpi_addr;
    return 1;
}

const struct r_debug *libc_first_namespace(void)
{
    static struct link_map program;
    static const struct r_debug static_link = {.r_map = &program};
    if (&_dl_debug_addr != NULL)
        return _dl_debug_addr;
    dl_iterate_phdr(describe_program, &program); /* without a loader, it takes no lock */
    return &static_link;
}

const struct r_debug *libc_next_namespace(const struct r_debug *space)
{
    (void)space;
    return NULL;
}

uintptr_t libc_object_start(uintptr_t entry, const struct link_map *copy, enum os_lifetime lifetime)
{
    /* The address of the program headers follows the public fields. */
    return align_down(peek_word(entry + sizeof *copy, lifetime), os_page_bytes());
}

size_t libc_tls_module(uintptr_t entry, size_t rank, enum os_lifetime lifetime)
{
    (void)entry, (void)lifetime;
    return rank;
}
