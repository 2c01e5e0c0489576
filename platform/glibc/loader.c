/* loader.c - where glibc keeps its lists of loaded objects. */
#include "platform/glibc/internals.h"

#include <dlfcn.h>
#include <sys/auxv.h>

LIBC_FIELD(link_map_l_tls_modid);

/* A static program tells debuggers of its list only from its first dlopen on. */
static const struct r_debug *unannounced_namespace(void)
{
    static struct r_debug space;
    struct dl_find_object found;
    if (space.r_map == NULL && _dl_find_object((void *)getauxval(AT_ENTRY), &found) == 0)
        space.r_map = found.dlfo_link_map;
    return &space;
}

/* _r_debug may be a stale copy in the program; the loader leaves the real address in DT_DEBUG. */
const struct r_debug *libc_first_namespace(void)
{
    if (_r_debug.r_map == NULL)
        return unannounced_namespace();
    const ElfW(Dyn) *entry = _r_debug.r_map->l_ld;
    for (; entry != NULL && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr != 0)
            return (const struct r_debug *)entry->d_un.d_ptr;
    return &_r_debug;
}

const struct r_debug *libc_next_namespace(const struct r_debug *space)
{
    const struct r_debug_extended *extended = (const void *)space;
    return space->r_version >= 2 ? (const void *)extended->r_next : NULL;
}

uintptr_t libc_object_start(uintptr_t entry, const struct link_map *copy, enum os_lifetime lifetime)
{
    (void)entry, (void)lifetime;
    struct dl_find_object found;
    return _dl_find_object(copy->l_ld, &found) == 0 ? (uintptr_t)found.dlfo_map_start : 0;
}

size_t libc_tls_module(uintptr_t entry, size_t rank, enum os_lifetime lifetime)
{
    (void)rank;
    return peek_word(entry + LIBC_OFFSET(link_map_l_tls_modid), lifetime);
}
